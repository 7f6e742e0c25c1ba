#include "app/simulate/write_outputs.h"

#include "app/formats/nifti/nifti.h"
#include "app/job/provenance.h"
#include "app/simulate/ct_scan.h"
#include "app/simulate/recording.h"

struct delivery {
    const struct simulated_folder *folder;
    const char *const *paths; /* of the files for all beds */
    const struct acquired *acquired;
    const struct protocol *protocol;
    const struct subject *subject;
    struct bed_settings *beds;
    struct outputs outputs;
    struct pool pool;
};

static int write_volume(struct delivery *d, enum simulated_file file, const float *image,
                        struct error *err)
{
    struct volume volume = placement_describe(&d->protocol->scan.placement, &d->subject->grid, 1);

    if (!image)
        return 0;
    if (volume_allocate(&volume, err))
        return -1;
    placement_from_image(image, &volume, 0);

    const int rc = nifti_write(&d->outputs, d->paths[file], &volume, err);
    volume_release(&volume);
    return rc;
}

static int write_truth(struct delivery *d, struct error *err)
{
    const struct grid *grid = &d->subject->grid;
    struct volume volume =
        placement_describe(&d->protocol->scan.placement, grid, d->protocol->frames.count);
    float *image = pool_host(&d->pool, grid_voxels(grid), sizeof *image, err);

    if (!image || volume_allocate(&volume, err))
        return -1;
    for (int frame = 0; frame < volume.frames; frame++) {
        double weights[SUBJECT_MAX_SOURCES];

        acquired_truth(d->acquired, frame, weights);
        subject_mix(d->subject, weights, image);
        placement_from_image(image, &volume, frame);
    }

    const int rc = nifti_write(&d->outputs, d->paths[SIMULATED_TRUTH], &volume, err);
    volume_release(&volume);
    return rc;
}

static int write_ct(struct delivery *d, struct error *err)
{
    const struct ct_simulation ct = {&d->protocol->scan.placement, &d->subject->grid,
                                     d->subject->mu_per_cm, d->paths[SIMULATED_CT_PROJECTIONS],
                                     d->paths[SIMULATED_CT_CONFIG]};

    return ct_simulate(d->acquired->layout->backend, &ct, &d->outputs, err);
}

#define RESOLVE(settings, field, value)                                                            \
    ((settings)->field = (value), settings_resolved(settings, &(settings)->field))

static void name_data(const struct delivery *d, struct settings *s)
{
    const struct simulate_settings *simulate = &s->simulate;

    if (simulate->bed_offsets_mm.count > 0) {
        RESOLVE(s, beds, ((struct bed_list){d->beds, d->protocol->beds}));
    } else {
        RESOLVE(s, data.prompts, d->beds->prompts);
        RESOLVE(s, data.randoms, d->beds->randoms);
        RESOLVE(s, data.background, d->beds->background);
    }
    if (simulate->format == SIMULATE_EVENTS && !settings_given(s, &s->data.mode))
        RESOLVE(s, data.mode, MODE_LISTMODE);
    /* The data hold the mashed bins. */
    s->tof.bins = d->protocol->scan.tof.bins;
    s->tof.bin_ps *= s->tof.mashing;
    s->tof.mashing = 1;
}

static void name_corrections(const struct delivery *d, struct settings *s)
{
    const struct simulate_settings *simulate = &s->simulate;

    RESOLVE(s, corrections.calibration, d->acquired->calibration);
    RESOLVE(s, corrections.randoms,
            simulate->format == SIMULATE_PETLINK && simulate->randoms_fraction > 0
                ? RANDOMS_DELAYEDS
                : RANDOMS_NONE);
    RESOLVE(s, corrections.scatter,
            simulate->scatter && simulate->format != SIMULATE_EVENTS ? SCATTER_SSS : SCATTER_NONE);
}

/* Turns the settings into those that reconstruct the scan. */
static int write_config(struct delivery *d, struct error *err)
{
    struct settings settings = *d->protocol->settings, *s = &settings;
    const struct volume_setting map = {.file = d->paths[SIMULATED_MU_MAP]};
    const char *path = d->paths[SIMULATED_CONFIG];

    name_data(d, s);
    name_corrections(d, s);
    if (d->subject->mu_per_cm)
        RESOLVE(s, data.mu_map, ((struct volume_list){&map, 1}));
    /* The truth is in Bq/mL, and one of several frames would bar cutting the events anew. */
    if (d->protocol->frames.count == 1 && !s->output.suv)
        RESOLVE(s, metrics.reference, ((struct volume_setting){.file = d->paths[SIMULATED_TRUTH]}));
    if (d->subject->regions)
        RESOLVE(s, metrics.regions, ((struct volume_setting){.file = d->paths[SIMULATED_REGIONS]}));
    if (!s->output.image)
        RESOLVE(s, output.image, d->paths[SIMULATED_IMAGE]);

    const char *record = provenance_record(s, path, &d->pool, err);
    FILE *stream = record ? outputs_stream(&d->outputs, path, err) : NULL;
    if (!stream)
        return -1;
    fputs(record, stream);
    folder_sign(d->folder, &d->outputs, stream);
    return 0;
}

static int write_counts(struct delivery *d, struct error *err)
{
    struct step step;

    step_begin(&step, &(struct timings){0}, "data");
    for (int bed = 0; bed < d->protocol->beds; bed++)
        if (recording_write(d->acquired, bed, d->folder, &d->outputs, &d->beds[bed], err))
            return -1;
    return step_end(&step, NULL, err);
}

static int write_subject(struct delivery *d, struct error *err)
{
    struct step step;

    step_begin(&step, &(struct timings){0}, "truth");
    if (write_truth(d, err) || write_volume(d, SIMULATED_MU_MAP, d->subject->mu_per_cm, err) ||
        write_volume(d, SIMULATED_REGIONS, d->subject->regions, err) ||
        (d->protocol->settings->simulate.ct && write_ct(d, err)))
        return -1;
    return step_end(&step, NULL, err);
}

int delivery_write(const struct simulated_folder *folder, const struct acquired *acquired,
                   struct error *err)
{
    struct delivery d = {.folder = folder,
                         .paths = folder->paths[0],
                         .acquired = acquired,
                         .protocol = acquired->protocol,
                         .subject = acquired->subject,
                         .outputs = {.approve = folder_claim, .context = folder}};

    d.beds = pool_host(&d.pool, d.protocol->beds, sizeof *d.beds, err);

    const bool failed = !d.beds || write_counts(&d, err) || write_subject(&d, err) ||
                        write_config(&d, err) || outputs_commit(&d.outputs, err);
    outputs_discard(&d.outputs);
    pool_release(&d.pool);
    return failed ? -1 : 0;
}
