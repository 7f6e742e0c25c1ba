#include "app/simulate/folder.h"

#include "app/files/path.h"
#include "app/formats/nifti/nifti.h"
#include "app/job/provenance.h"

struct writer {
    const struct simulated_folder *folder;
    const char *const *paths; /* of the files for all beds */
    const struct acquired *acquired;
    const struct protocol *protocol;
    const struct subject *subject;
    const struct placement *placement;
    struct bed_settings *beds;
    struct outputs outputs;
    struct pool pool;
};

static int write_volume(struct writer *w, enum simulated_file file, const float *image,
                        struct error *err)
{
    struct volume volume = placement_describe(w->placement, &w->subject->grid, 1);

    if (!image)
        return 0;
    if (volume_allocate(&volume, err))
        return -1;
    placement_from_image(image, &volume, 0);

    const int rc = nifti_write(&w->outputs, w->paths[file], &volume, err);
    volume_release(&volume);
    return rc;
}

static int write_truth(struct writer *w, struct error *err)
{
    const struct grid *grid = &w->subject->grid;
    struct volume volume = placement_describe(w->placement, grid, w->protocol->frames);
    float *image = pool_host(&w->pool, grid_voxels(grid), sizeof *image, err);

    volume.frame_step_s =
        frames_even_step_s(w->folder->simulation->scan.frames.items, volume.frames);
    if (!image || volume_allocate(&volume, err))
        return -1;
    for (int frame = 0; frame < volume.frames; frame++) {
        acquired_truth(w->acquired, frame, image);
        placement_from_image(image, &volume, frame);
    }

    const int rc = nifti_write(&w->outputs, w->paths[SIMULATED_TRUTH], &volume, err);
    volume_release(&volume);
    return rc;
}

/* The CT's x, y and z are the patient's R, A and S. Its config lies beside its projections. */
static int write_ct(struct writer *w, struct error *err)
{
    const char *path = w->paths[SIMULATED_CT_PROJECTIONS];
    const int64_t voxels = grid_voxels(&w->subject->grid);
    struct volume volume = placement_describe(w->placement, &w->subject->grid, 1);
    const struct placed_volume placed = placement_locate(NULL, &volume, false);
    float *mu_per_cm = pool_host(&w->pool, voxels, sizeof *mu_per_cm, err);
    struct simulated_ct ct;

    volume.values = pool_host(&w->pool, voxels, sizeof *volume.values, err);
    if (w->pool.failed)
        return -1;
    placement_from_image(w->subject->mu_per_cm, &volume, 0);
    placement_to_image(&placed, &volume, 0, mu_per_cm);
    if (subject_scan_ct(&placed.grid, mu_per_cm, &w->pool, &ct, err))
        return -1;

    const struct volume stack = {
        .size = {ct.geometry.columns, ct.geometry.rows, ct.geometry.view_count},
        .frames = 1,
        .affine = {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}},
        .values = ct.projections};
    if (nifti_write(&w->outputs, path, &stack, err))
        return -1;

    FILE *stream = outputs_stream(&w->outputs, w->paths[SIMULATED_CT_CONFIG], err);
    if (!stream)
        return -1;
    fprintf(stream,
            "# The simulated CT scan, reconstructed in HU.\n"
            "ct = {\n    beam = \"cone\";\n    projections = \"%s\";\n    arc_deg = 360;\n"
            "    pixel_mm = (%.8g, %.8g);\n    source_axis_mm = %.8g;\n"
            "    source_detector_mm = %.8g;\n    water_per_mm = %g;\n};\n"
            "output = { image = \"ct-image.nii\"; };\n",
            path_name(path), ct.orbit.pixel_mm[0], ct.orbit.pixel_mm[1], ct.orbit.source_axis_mm,
            ct.orbit.source_detector_mm, ct.water_per_mm);
    return 0;
}

#define RESOLVE(settings, field, value)                                                            \
    ((settings)->field = (value), settings_resolved(settings, &(settings)->field))

static void name_data(const struct writer *w, struct settings *s)
{
    const struct simulate_settings *simulate = &s->simulate;

    if (simulate->bed_offsets_mm.count > 0) {
        RESOLVE(s, beds, ((struct bed_list){w->beds, w->protocol->beds}));
    } else {
        RESOLVE(s, data.prompts, w->beds->prompts);
        RESOLVE(s, data.randoms, w->beds->randoms);
        RESOLVE(s, data.background, w->beds->background);
    }
    if (simulate->format == SIMULATE_EVENTS && !settings_given(s, &s->data.mode))
        RESOLVE(s, data.mode, MODE_LISTMODE);
    /* An event's background is that of its frame. */
    if (simulate->format == SIMULATE_EVENTS && w->protocol->frames > 1 &&
        (w->beds->randoms || w->beds->background))
        RESOLVE(s, data.background_frames_s, s->frames.durations_s);
    s->prompts_are_sinogram = simulate->format == SIMULATE_SINOGRAM;
    /* The data hold the mashed bins. */
    s->tof.bins = w->folder->simulation->scan.tof.bins;
    s->tof.bin_ps *= s->tof.mashing;
    s->tof.mashing = 1;
}

static void name_corrections(const struct writer *w, struct settings *s)
{
    const struct simulate_settings *simulate = &s->simulate;

    RESOLVE(s, corrections.calibration, w->acquired->calibration);
    if (!w->subject->mu_per_cm)
        RESOLVE(s, corrections.attenuation, ATTENUATION_NONE);
    RESOLVE(s, corrections.randoms,
            simulate->format == SIMULATE_PETLINK && simulate->randoms_fraction > 0
                ? RANDOMS_DELAYEDS
                : RANDOMS_NONE);
    RESOLVE(s, corrections.scatter,
            simulate->scatter && simulate->format != SIMULATE_EVENTS ? SCATTER_MC : SCATTER_NONE);
}

/* Turns the settings into those that reconstruct the scan. */
static int write_config(struct writer *w, struct error *err)
{
    struct settings settings = *w->folder->settings, *s = &settings;
    const struct volume_setting map = {.file = w->paths[SIMULATED_MU_MAP]};
    const char *path = w->paths[SIMULATED_CONFIG];

    name_data(w, s);
    name_corrections(w, s);
    if (w->subject->mu_per_cm)
        RESOLVE(s, data.mu_map, ((struct volume_list){&map, 1}));
    /* The truth is in Bq/mL, and one of several frames would bar cutting the events anew. */
    if (w->protocol->frames == 1 && !s->output.suv)
        RESOLVE(s, metrics.reference, ((struct volume_setting){.file = w->paths[SIMULATED_TRUTH]}));
    if (w->subject->regions)
        RESOLVE(s, metrics.regions, ((struct volume_setting){.file = w->paths[SIMULATED_REGIONS]}));
    if (w->protocol->pose_count > 0) {
        settings_set_aside(s, &s->motion.length_unit);
        settings_set_aside(s, &s->motion.angle_unit);
        RESOLVE(s, motion.rigid, w->paths[SIMULATED_POSES]);
    }
    /* The subject ends where its volumes do, wherever it is moved. */
    if (w->protocol->pose_count > 0 && w->subject->mu_per_cm)
        RESOLVE(s, data.mu_map_ends, MAP_ENDS_AIR);
    if (!s->output.image)
        RESOLVE(s, output.image, w->paths[SIMULATED_IMAGE]);

    /* The headers have the position, and so has any other scan that this config is used for. */
    if (!settings_given(s, &s->study.position))
        settings_set_aside(s, &s->study.position);
    /* Each method has its own number of iterations. */
    if (!settings_given(s, &s->recon.iterations))
        settings_set_aside(s, &s->recon.iterations);
    settings_pin(s);

    const char *record = provenance_record(s, path, &w->pool, err);
    FILE *stream = record ? outputs_stream(&w->outputs, path, err) : NULL;
    if (!stream)
        return -1;
    fputs(record, stream);
    folder_sign(w->folder, &w->outputs, stream);
    return 0;
}

static int write_all(struct writer *w, const struct steps *steps, struct error *err)
{
    steps_begin(steps, "data");
    for (int bed = 0; bed < w->protocol->beds; bed++)
        if (folder_write_bed(w->acquired, bed, w->folder, &w->outputs, &w->beds[bed], err))
            return -1;
    if (steps_end(steps, err))
        return -1;
    steps_begin(steps, "truth");
    if (write_truth(w, err) || write_volume(w, SIMULATED_MU_MAP, w->subject->mu_per_cm, err))
        return -1;
    if (write_volume(w, SIMULATED_REGIONS, w->subject->regions, err))
        return -1;
    if (w->protocol->pose_count > 0 &&
        poses_write(&w->outputs, w->paths[SIMULATED_POSES], &w->folder->simulation->poses,
                    w->placement->scanner_centre_mm, err))
        return -1;
    if (w->folder->settings->simulate.ct && write_ct(w, err))
        return -1;
    if (steps_end(steps, err) || write_config(w, err))
        return -1;
    return outputs_commit(&w->outputs, err);
}

int folder_write(const struct simulated_folder *folder, const struct acquired *acquired,
                 const struct steps *steps, struct error *err)
{
    struct writer w = {.folder = folder,
                       .paths = folder->paths[0],
                       .acquired = acquired,
                       .protocol = acquired->protocol,
                       .subject = acquired->subject,
                       .outputs = {.approve = folder_claim, .context = folder},
                       .placement = &folder->simulation->scan.placement,
                       .pool.backend = acquired->layout->backend};

    w.beds = pool_host(&w.pool, w.protocol->beds, sizeof *w.beds, err);

    const int rc = w.beds ? write_all(&w, steps, err) : -1;
    outputs_discard(&w.outputs);
    pool_release(&w.pool);
    return rc;
}
