/* `petrecon info`: what a data file holds, or what this build and machine offer. */
#include "app/commands/commands.h"
#include "app/config/scanner_model.h"
#include "app/files/path.h"
#include "app/formats/format.h"

#include <stdio.h>

static void print_row(void *context, const char *key, const char *value)
{
    (void)context;
    printf("%-14s%s\n", key, value);
}

static const struct fact_sink printer = {.put = print_row};

static int describe_build(struct error *err)
{
    struct backend_info info;
    struct error why_none;
    const int devices = backend_cuda_device_count(&why_none);

    fact_put(&printer, "petrecon", "%s, built %s CUDA", PETRECON_VERSION,
             PETRECON_WITH_CUDA ? "with" : "without");
    if (backend_describe(BACKEND_CPU, 0, &info, err))
        return -1;
    fact_put(&printer, "cpu", "%s, %.1f GB", info.name, (double)info.memory_bytes / 1e9);
    if (devices == 0)
        fact_put(&printer, "cuda", "no device: %s", why_none.message);
    for (int n = 0; n < devices; n++) {
        char label[32];

        if (backend_describe(BACKEND_CUDA, n, &info, err))
            return -1;
        snprintf(label, sizeof label, "cuda:%d", n);
        fact_put(&printer, label, "%s, %d multiprocessors, %.1f GB", info.name, info.processors,
                 (double)info.memory_bytes / 1e9);
    }
    for (int n = 0; scanner_preset_name(n); n++)
        fact_put(&printer, n == 0 ? "scanners" : "", "%s", scanner_preset_name(n));
    return 0;
}

static int describe_file(const char *path, struct pool *pool, struct error *err)
{
    struct scanner_model preset = {0};

    if (path_ends_with(path, ".cfg"))
        return error_input(err, "%s is a config; petrecon run %s --dry-run describes it", path,
                           path);
    const struct dataset *dataset = dataset_open(path, CONTENT_ANY, pool, err);
    if (!dataset)
        return -1;
    const char *name = dataset->header.preset;
    if (*name && scanner_preset_load(name, pool, &preset, err))
        return -1;
    return dataset_describe(dataset, *name ? &preset.geometry : NULL, &printer, err);
}

int command_info(const struct arguments *arguments, struct error *err)
{
    struct pool pool = {0};
    const int status =
        arguments->operand ? describe_file(arguments->operand, &pool, err) : describe_build(err);

    pool_release(&pool);
    return status;
}
