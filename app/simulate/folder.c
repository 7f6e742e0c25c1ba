#include "app/simulate/folder.h"

#include "app/files/file.h"
#include "app/files/path.h"
#include "app/files/text.h"
#include "app/job/provenance.h"
#include "app/job/targets.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#define FILE_LINE "# with %s\n"
#define CUT_OFF "# This simulation was cut off. Run petrecon simulate again.\n"

static int make_stamp(const struct settings *settings, struct simulated_folder *folder,
                      struct error *err)
{
    json_t *known = json_object(), *files = json_object();
    json_t *provenance = provenance_create(settings, known, files, err);
    char *text = provenance ? json_dumps(provenance, 0) : NULL;
    const int rc = text ? 0 : provenance ? error_failure(err, "out of memory") : -1;

    if (text)
        snprintf(folder->stamp, sizeof folder->stamp, "# simulation %016llx\n",
                 (unsigned long long)XXH3_64bits(text, strlen(text)));
    free(text);
    json_decref(provenance);
    json_decref(known);
    json_decref(files);
    return rc;
}

static const char *name_file(const struct simulate_settings *simulate, int bed,
                             enum simulated_file file, struct pool *pool, struct error *err)
{
    static const char *const names[SIMULATED_FILES] = {
        "prompts.hs",     "prompts.s",       "randoms.hs",     "randoms.s",
        "scatter.hs",     "scatter.s",       "events.npy",     "randoms.npy",
        "background.npy", "scan.l.hdr",      "scan.l",         "truth.nii.gz",
        "mu.nii.gz",      "regions.nii.gz",  "true-poses.tsv", "ct-projections.nii",
        "ct.cfg",         "reconstruct.cfg", "image.nii"};

    if (simulate->bed_offsets_mm.count > 0 && file < SIMULATED_TRUTH)
        return text_format(pool, err, "%s/bed%d-%s", simulate->folder, bed + 1, names[file]);
    return text_format(pool, err, "%s/%s", simulate->folder, names[file]);
}

/* The image is not the simulation's own. */
static const char *own_path(const struct simulated_folder *folder, int n)
{
    return folder->paths[n / SIMULATED_IMAGE][n % SIMULATED_IMAGE];
}

static bool config_has(const struct simulated_folder *folder, const char *line)
{
    return file_contains(folder->paths[0][SIMULATED_CONFIG], line, INT64_MAX);
}

static int refuse_other_simulation(const struct simulated_folder *folder, struct error *err)
{
    if (folder->force || config_has(folder, folder->stamp))
        return 0;
    for (int n = folder->simulation->protocol.beds * SIMULATED_IMAGE - 1; n >= 0; n--)
        if (file_exists(own_path(folder, n)))
            return settings_error(folder->settings, &folder->settings->simulate.folder, err,
                                  "%s exists, from other settings, inputs or version; choose "
                                  "another folder, or add --force to replace it",
                                  own_path(folder, n));
    return 0;
}

static bool is_whole(const struct simulated_folder *folder)
{
    static const enum simulated_file counts_of_format[] = {
        SIMULATED_SINOGRAM_DATA, SIMULATED_EVENTS, SIMULATED_PETLINK_DATA};
    const int counts = counts_of_format[folder->settings->simulate.format];

    for (int n = 0; n < folder->simulation->protocol.beds * SIMULATED_IMAGE; n++) {
        char line[64];

        snprintf(line, sizeof line, FILE_LINE, path_name(own_path(folder, n)));
        if (!file_exists(own_path(folder, n)) &&
            (n % SIMULATED_IMAGE == counts || config_has(folder, line)))
            return false;
    }
    return config_has(folder, folder->stamp) && !config_has(folder, CUT_OFF);
}

int folder_check(const struct config *config, const struct simulation *simulation, bool force,
                 struct pool *pool, struct simulated_folder *folder, bool *finished,
                 struct error *err)
{
    const struct settings *settings = simulation->settings;
    const char *const *field = &settings->simulate.folder;

    *folder =
        (struct simulated_folder){.simulation = simulation, .settings = settings, .force = force};
    folder->paths = pool_host(pool, simulation->protocol.beds, sizeof *folder->paths, err);
    if (!folder->paths)
        return -1;
    for (int n = 0; n < simulation->protocol.beds * SIMULATED_FILES; n++) {
        const enum simulated_file file = n % SIMULATED_FILES;
        const char *path = name_file(&settings->simulate, n / SIMULATED_FILES, file, pool, err);

        if (!path)
            return -1;
        if (strlen(path) >= PATH_MAX)
            return settings_error(settings, field, err, "the path is too long");
        if (targets_check_path(config, settings, path, err))
            return settings_context(settings, field, err);
        folder->paths[n / SIMULATED_FILES][file] = path;
    }
    if (make_stamp(settings, folder, err) || refuse_other_simulation(folder, err))
        return -1;
    *finished = !force && is_whole(folder);
    return 0;
}

void folder_sign(const struct simulated_folder *folder, const struct outputs *outputs, FILE *config)
{
    for (int n = 0; n < folder->simulation->protocol.beds * SIMULATED_IMAGE; n++) {
        const int file = n % SIMULATED_IMAGE;

        if ((file < SIMULATED_TRUTH || n == file) && file != SIMULATED_CONFIG &&
            outputs_hold(outputs, own_path(folder, n)))
            fprintf(config, FILE_LINE, path_name(own_path(folder, n)));
    }
    fputs(folder->stamp, config);
}

int folder_claim(const void *context, struct error *err)
{
    const struct simulated_folder *folder = context;
    struct outputs outputs = {0};

    if (refuse_other_simulation(folder, err))
        return -1;

    FILE *config = outputs_stream(&outputs, folder->paths[0][SIMULATED_CONFIG], err);
    if (!config)
        return -1;
    fprintf(config, CUT_OFF "%s", folder->stamp);
    return outputs_commit(&outputs, err);
}
