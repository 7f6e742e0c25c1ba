#include "app/simulate/folder.h"

#include "app/config/text.h"
#include "app/io/file.h"
#include "app/study/provenance.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

static int make_stamp(const struct settings *settings, struct simulated_folder *folder,
                      struct error *err)
{
    json_t *known = json_object(), *provenance = provenance_create(settings, known, err);
    char *text = provenance ? json_dumps(provenance, 0) : NULL;
    const int rc = text ? 0 : provenance ? error_failure(err, "out of memory") : -1;

    if (text)
        snprintf(folder->stamp, sizeof folder->stamp, "# simulation %016llx\n",
                 (unsigned long long)XXH3_64bits(text, strlen(text)));
    free(text);
    json_decref(provenance);
    json_decref(known);
    return rc;
}

static const char *name_file(const struct simulate_settings *simulate, int bed,
                             enum simulated_file file, struct pool *pool, struct error *err)
{
    static const char *const names[SIMULATED_FILES] = {
        "prompts.hs", "prompts.s",       "randoms.hs",  "randoms.s",      "scatter.hs",
        "scatter.s",  "events.npy",      "randoms.npy", "background.npy", "scan.l.hdr",
        "scan.l",     "truth.nii.gz",    "mu.nii.gz",   "regions.nii.gz", "ct-projections.nii",
        "ct.cfg",     "reconstruct.cfg", "image.nii"};

    if (simulate->bed_offsets_mm.count > 0 && file < SIMULATED_TRUTH)
        return text_format(pool, err, "%s/bed%d-%s", simulate->folder, bed + 1, names[file]);
    return text_format(pool, err, "%s/%s", simulate->folder, names[file]);
}

int folder_check(const struct config *config, const struct protocol *protocol, bool force,
                 struct pool *pool, struct simulated_folder *folder, bool *finished,
                 struct error *err)
{
    static const enum simulated_file counts_of_format[] = {
        SIMULATED_SINOGRAM_DATA, SIMULATED_EVENTS, SIMULATED_PETLINK_DATA};
    const struct settings *settings = protocol->settings;
    const char *const *field = &settings->simulate.folder;
    const char *in_the_way = NULL;
    bool whole = true;

    folder->paths = pool_host(pool, protocol->beds, sizeof *folder->paths, err);
    if (!folder->paths)
        return -1;
    for (int n = 0; n < protocol->beds * SIMULATED_FILES; n++) {
        const enum simulated_file file = n % SIMULATED_FILES;
        const char *path = name_file(&settings->simulate, n / SIMULATED_FILES, file, pool, err);

        if (!path)
            return -1;
        if (strlen(path) >= PATH_MAX)
            return settings_error(settings, field, err, "the path is too long");
        if (provenance_check_target(config, settings, path, err))
            return settings_context(settings, field, err);
        folder->paths[n / SIMULATED_FILES][file] = path;
        if (file != SIMULATED_IMAGE && file_exists(path))
            in_the_way = path;
        else if (file == counts_of_format[settings->simulate.format])
            whole = false;
    }
    if (make_stamp(settings, folder, err))
        return -1;

    const bool same = file_contains(folder->paths[0][SIMULATED_CONFIG], folder->stamp, INT64_MAX);
    if (in_the_way && !same && !force)
        return settings_error(settings, field, err,
                              "%s exists, from other settings, inputs or "
                              "version; choose another folder, or add --force to replace it",
                              in_the_way);
    *finished = same && whole && !force;
    return 0;
}
