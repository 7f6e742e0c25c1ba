#include "app/simulate/folder.h"

#include "app/ct/simulate.h"
#include "app/io/file.h"
#include "app/io/nifti.h"
#include "app/io/npy.h"
#include "app/study/provenance.h"
#include "app/study/term_output.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum {
    DURATION_MS = 60000
};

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

static bool has_stamp(const struct simulated_folder *folder)
{
    struct mapped_file file = {0};
    const bool found = file_map(folder->paths[SIMULATED_CONFIG], &file, &(struct error){0}) == 0 &&
                       memmem(file.bytes, (size_t)file.size, folder->stamp, strlen(folder->stamp));

    file_unmap(&file);
    return found;
}

int folder_check(const struct config *config, bool force, struct simulated_folder *folder,
                 bool *finished, struct error *err)
{
    static const char *const names[SIMULATED_FILES] = {
        "prompts.hs",  "prompts.s",       "randoms.hs", "randoms.s",      "events.npy",
        "randoms.npy", "truth.nii.gz",    "mu.nii.gz",  "regions.nii.gz", "ct-projections.nii",
        "ct.cfg",      "reconstruct.cfg", "image.nii"};
    const struct settings *settings = &config->points[0].settings;
    const char *const *field = &settings->simulate.folder;
    const char *in_the_way = NULL;

    for (int n = 0; n < SIMULATED_FILES; n++) {
        if (snprintf(folder->paths[n], PATH_MAX, "%s/%s", *field, names[n]) >= PATH_MAX)
            return settings_error(settings, field, err, "the path is too long");
        if (provenance_check_target(config, settings, folder->paths[n], err))
            return settings_context(settings, field, err);
        if (n != SIMULATED_IMAGE && file_exists(folder->paths[n]))
            in_the_way = folder->paths[n];
    }
    if (make_stamp(settings, folder, err))
        return -1;

    const bool same = has_stamp(folder), events = settings->simulate.format == SIMULATE_EVENTS;
    if (in_the_way && !same && !force)
        return settings_error(settings, field, err,
                              "%s exists, from other settings, inputs or "
                              "version; choose another folder, or add --force to replace it",
                              in_the_way);
    *finished = same && !force &&
                file_exists(folder->paths[events ? SIMULATED_EVENTS : SIMULATED_SINOGRAM_DATA]);
    return 0;
}

struct writing {
    const struct simulated_folder *folder;
    struct settings *settings;
    const struct scan *scan;
    const struct acquired *acquired;
    struct outputs outputs;
    struct pool pool;
};

static const char *name_file(struct writing *w, const char **field, enum simulated_file file)
{
    *field = w->folder->paths[file];
    settings_resolved(w->settings, field);
    return *field;
}

static int write_sinograms(struct writing *w, struct error *err)
{
    struct data_settings *data = &w->settings->data;
    const struct acquisition acquisition = {.position = w->scan->placement.position,
                                            .duration_s = DURATION_MS / 1e3};

    if (term_write(&w->outputs, name_file(w, &data->prompts, SIMULATED_SINOGRAM),
                   w->acquired->prompts, &acquisition, err))
        return -1;
    if (!w->acquired->randoms)
        return 0;
    return term_write(&w->outputs, name_file(w, &data->randoms, SIMULATED_RANDOMS),
                      w->acquired->randoms, &acquisition, err);
}

static int write_events(struct writing *w, struct error *err)
{
    struct data_settings *data = &w->settings->data;
    struct event *events = NULL;
    int64_t count = 0;

    if (term_list_events(w->acquired->prompts, (uint64_t)w->settings->simulate.seed, &w->pool,
                         &events, &count, err))
        return -1;

    int32_t *times_ms = pool_host(&w->pool, count, sizeof *times_ms, err);
    float *randoms = pool_host(&w->pool, w->acquired->randoms ? count : 0, sizeof *randoms, err);
    if (w->pool.failed)
        return -1;
    /* The first and the last event mark the duration. */
    for (int64_t i = 0; i < count; i++)
        times_ms[i] = i + 1 < count ? (int32_t)(i * DURATION_MS / count) : DURATION_MS - 1;
    data->mode = MODE_LISTMODE;
    settings_resolved(w->settings, &data->mode);
    if (npy_write_events(&w->outputs, name_file(w, &data->prompts, SIMULATED_EVENTS), events, count,
                         true, times_ms, err))
        return -1;
    if (!w->acquired->randoms)
        return 0;
    for (int64_t i = 0; i < count; i++)
        randoms[i] = (float)w->acquired->randoms_per_pair;
    return npy_write_vector(&w->outputs, name_file(w, &data->randoms, SIMULATED_EVENT_RANDOMS),
                            randoms, count, err);
}

static int write_volume(struct writing *w, enum simulated_file file, const float *image,
                        struct volume_setting *setting, const void *field, struct error *err)
{
    struct volume volume =
        placement_describe(&w->scan->placement, &w->acquired->system->options.grid, 1);

    if (!image)
        return 0;
    if (volume_allocate(&volume, err))
        return -1;
    placement_from_image(image, &volume, 0);
    *setting = (struct volume_setting){.file = w->folder->paths[file]};
    settings_resolved(w->settings, field);

    const int rc = nifti_write(&w->outputs, setting->file, &volume, err);
    volume_release(&volume);
    return rc;
}

static int write_ct(struct writing *w, const struct subject *subject, struct error *err)
{
    const struct system *system = w->acquired->system;
    const struct ct_simulation ct = {&w->scan->placement, &system->options.grid, subject->mu_per_cm,
                                     w->folder->paths[SIMULATED_CT_PROJECTIONS],
                                     w->folder->paths[SIMULATED_CT_CONFIG]};

    return w->settings->simulate.ct ? ct_simulate(system->backend, &ct, &w->outputs, err) : 0;
}

static int write_config(struct writing *w, struct error *err)
{
    struct settings *settings = w->settings;
    const char *path = w->folder->paths[SIMULATED_CONFIG];
    const double duration_s = w->scan->convention == LINES_STIR ? 1 : DURATION_MS / 1e3;

    settings->corrections.calibration = duration_s / w->acquired->scale;
    settings_resolved(settings, &settings->corrections.calibration);
    if (!settings->output.image)
        name_file(w, &settings->output.image, SIMULATED_IMAGE);
    /* The data hold the mashed bins. */
    settings->tof.bins = w->scan->tof.bins;
    settings->tof.bin_ps *= settings->tof.mashing;
    settings->tof.mashing = 1;
    settings->command = SETTINGS_FOR_RUN;

    const char *record = provenance_record(settings, path, &w->pool, err);
    FILE *stream = record ? outputs_stream(&w->outputs, path, err) : NULL;
    if (!stream)
        return -1;
    fprintf(stream, "%s%s", record, w->folder->stamp);
    return 0;
}

int folder_write(const struct simulated_folder *folder, struct settings *settings,
                 const struct scan *scan, const struct subject *subject,
                 const struct acquired *acquired, struct error *err)
{
    struct writing w = {.folder = folder, .settings = settings, .scan = scan, .acquired = acquired};
    struct metrics_settings *metrics = &settings->metrics;
    struct volume_setting map = {0};
    int rc = 0;

    settings->data.mu_map = (struct volume_list){&map, subject->mu_per_cm != NULL};
    if ((scan->listmode ? write_events(&w, err) : write_sinograms(&w, err)) ||
        write_volume(&w, SIMULATED_TRUTH, subject->activity_bq_per_ml, &metrics->reference,
                     &metrics->reference, err) ||
        write_volume(&w, SIMULATED_MU_MAP, subject->mu_per_cm, &map, &settings->data.mu_map, err) ||
        write_volume(&w, SIMULATED_REGIONS, subject->regions, &metrics->regions, &metrics->regions,
                     err) ||
        write_ct(&w, subject, err) || write_config(&w, err) || outputs_commit(&w.outputs, err))
        rc = -1;
    settings->data.mu_map = (struct volume_list){0};
    outputs_discard(&w.outputs);
    pool_release(&w.pool);
    return rc;
}
