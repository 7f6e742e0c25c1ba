/* `petrecon info`: what a data file holds, or what this build and machine offer. */
#include "app/commands/commands.h"
#include "app/config/scanner_model.h"
#include "app/files/path.h"
#include "app/files/text.h"
#include "app/formats/format.h"
#include "app/report/result.h"

#include <stdio.h>

static void print_row(void *context, const char *key, const char *value)
{
    (void)context;
    printf("%-14s%s\n", key, value);
}

/* The rows by their keys, as text or a list of texts. */
struct document {
    json_t *rows, *numbers;
    char last_key[64];
    int status;
};

/* JSON is UTF-8, and a path need not be. */
static json_t *text_of(const char *value)
{
    char printable[PATH_MAX + 256];
    json_t *text = json_string(value);

    text_copy_printable(printable, sizeof printable, value);
    return text ? text : json_string(printable);
}

static void add_row(void *context, const char *key, const char *value)
{
    struct document *document = context;

    if (*key)
        text_copy_printable(document->last_key, sizeof document->last_key, key);

    json_t *before = json_object_get(document->rows, document->last_key);
    if (json_is_array(before))
        document->status |= json_array_append_new(before, text_of(value));
    else
        document->status |= json_object_set_new(document->rows, document->last_key,
                                                before ? json_pack("[Oo]", before, text_of(value))
                                                       : text_of(value));
}

static json_t *number_of(double value)
{
    return fabs(value) < 0x1p53 && value == floor(value) ? json_integer((json_int_t)value)
                                                         : result_number(value);
}

static void add_numbers(void *context, const char *name, const double *values, int count)
{
    struct document *document = context;
    json_t *numbers = count == 1 ? number_of(*values) : json_array();

    for (int n = 0; n < count && count > 1; n++)
        document->status |= json_array_append_new(numbers, number_of(values[n]));
    document->status |= json_object_set_new(document->numbers, name, numbers);
}

static int describe_build(const struct fact_sink *sink, struct error *err)
{
    struct backend_info info;
    struct error why_none;
    const int devices = backend_cuda_device_count(&why_none);

    fact_put(sink, "petrecon", "%s, built %s CUDA", PETRECON_VERSION,
             PETRECON_WITH_CUDA ? "with" : "without");
    if (backend_describe(BACKEND_CPU, 0, &info, err))
        return -1;
    fact_put(sink, "cpu", "%s, %.1f GB", info.name, (double)info.memory_bytes / 1e9);
    fact_number(sink, "cuda_devices", devices);
    if (devices == 0)
        fact_put(sink, "cuda", "no device: %s", why_none.message);
    for (int n = 0; n < devices; n++) {
        char label[32];

        if (backend_describe(BACKEND_CUDA, n, &info, err))
            return -1;
        snprintf(label, sizeof label, "cuda:%d", n);
        fact_put(sink, label, "%s, %d multiprocessors, %.1f GB", info.name, info.processors,
                 (double)info.memory_bytes / 1e9);
    }
    for (int n = 0; scanner_preset_name(n); n++)
        fact_put(sink, n == 0 ? "scanners" : "", "%s", scanner_preset_name(n));
    return 0;
}

static int describe_file(const char *path, const struct fact_sink *sink, struct pool *pool,
                         struct error *err)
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
    return dataset_describe(dataset, *name ? &preset.geometry : NULL, sink, err);
}

int command_info(const struct arguments *arguments, struct error *err)
{
    struct document document = {.rows = json_object(), .numbers = json_object()};
    const struct fact_sink sink = arguments->json
                                      ? (struct fact_sink){add_row, &document, add_numbers}
                                      : (struct fact_sink){.put = print_row};
    struct pool pool = {0};
    int status = arguments->operand ? describe_file(arguments->operand, &sink, &pool, err)
                                    : describe_build(&sink, err);

    document.status |= json_object_set_new(document.rows, "numbers", document.numbers);
    if (status == 0 && document.status != 0)
        status = error_failure(err, "out of memory");
    if (status == 0 && arguments->json) {
        json_dumpf(document.rows, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(12));
        putchar('\n');
    }
    json_decref(document.rows);
    pool_release(&pool);
    return status;
}
