#include "app/plan/metrics_input.h"

#include "app/plan/volume_input.h"
#include "recon/study/region_shapes.h"

#include <string.h>

int metrics_input_check(const struct plan *plan, struct error *err)
{
    const struct settings *settings = plan->settings;
    const struct volume_setting *reference = &settings->metrics.reference;
    const struct volume_input regions =
        volume_input_of(settings, &settings->metrics.regions, &plan->placement, NULL);
    struct volume volume = {.frames = 1};

    if (regions.volume->file && volume_input_locate(&regions, &(struct placed_volume){0}, err))
        return -1;
    if (reference->file && volume_probe(reference->file, &volume, err))
        return settings_context(settings, reference, err);
    if (volume.frames != 1 && volume.frames != plan->frames.count)
        return settings_error(settings, reference, err,
                              "%s has %d frames, and the image %d; give a 3D volume, or one with "
                              "the image's frames",
                              reference->file, volume.frames, plan->frames.count);
    return 0;
}

/* Overwrites `out` frame by frame, with NaN where the file does not reach. */
static int place_reference(const struct volume_input *input, const struct volume *read,
                           const struct placed_volume *placed, const struct grid *grid,
                           struct volume *out, struct error *err)
{
    const int64_t voxels = grid_voxels(grid);
    struct pool pool = {0};
    float *own = pool_host(&pool, volume_voxels(read), sizeof *own, err);
    float *image = pool_host(&pool, voxels, sizeof *image, err);
    float *reach = pool_host(&pool, voxels, sizeof *reach, err);
    int rc = pool.failed ? -1 : 0;

    for (int64_t i = 0; i < volume_voxels(read) && rc == 0; i++)
        own[i] = 1;
    if (rc == 0)
        rc = volume_input_resample(input, read, own, grid, RESAMPLE_LINEAR, reach, err);
    for (int n = 0; n < read->frames && rc == 0; n++) {
        placement_to_image(placed, read, n, own);
        rc = volume_input_resample(input, read, own, grid, RESAMPLE_LINEAR, image, err);
        for (int64_t i = 0; i < voxels; i++)
            image[i] = reach[i] < 0.999f ? NAN : image[i];
        placement_from_image(image, out, n);
    }
    pool_release(&pool);
    return rc;
}

static int load_reference(struct metrics_input *loaded, const struct plan *plan, struct error *err)
{
    const struct grid *grid = &plan->system.grid;
    const struct volume_input input = volume_input_of(
        plan->settings, &plan->settings->metrics.reference, &plan->placement, &loaded->diagnostics);
    struct volume read;

    if (volume_read(input.volume->file, &read, err))
        return settings_context(input.settings, input.field, err);

    const struct placed_volume placed =
        placement_locate(input.placement, &read, input.volume->align);
    loaded->reference = placement_describe(input.placement, grid, read.frames);
    int rc = volume_input_check_cover(&input, &placed.grid, grid, err);
    if (rc == 0)
        rc = volume_allocate(&loaded->reference, err);
    if (rc == 0)
        rc = place_reference(&input, &read, &placed, grid, &loaded->reference, err);
    volume_release(&read);
    return rc;
}

static int load_regions(struct metrics_input *loaded, const struct plan *plan, struct error *err)
{
    const struct grid *grid = &plan->system.grid;
    const struct volume_input input = volume_input_of(
        plan->settings, &plan->settings->metrics.regions, &plan->placement, &loaded->diagnostics);
    struct volume labels = placement_describe(input.placement, grid, 1);
    struct pool scratch = {0};
    const float *image = volume_input_on_grid(&input, grid, RESAMPLE_NEAREST, &scratch, err);
    int rc = -1;

    labels.values = image ? pool_host(&scratch, grid_voxels(grid), sizeof *image, err) : NULL;
    if (labels.values) {
        placement_from_image(image, &labels, 0);
        rc = region_map_build(labels.values, grid_voxels(grid), &loaded->pool, &loaded->regions,
                              err);
        if (rc != 0) {
            error_add_context(err, "%s", input.volume->file);
            settings_add_context(input.settings, input.field, err);
        }
    }
    pool_release(&scratch);
    if (rc == 0)
        loaded->inside = region_inside(&labels, &loaded->regions,
                                       plan->settings->metrics.background, &loaded->pool, err);
    return loaded->inside ? 0 : -1;
}

static bool same_setting(const struct volume_setting *a, const struct volume_setting *b)
{
    return a->file && b->file ? strcmp(a->file, b->file) == 0 && a->align == b->align
                              : a->file == b->file;
}

static int load(struct metrics_input *input, const struct plan *plan, struct error *err)
{
    const struct metrics_settings *wanted = &plan->settings->metrics;

    if (input->grid_key == plan->fingerprints[STAGE_IMAGE] &&
        input->from.background == wanted->background &&
        same_setting(&input->from.reference, &wanted->reference) &&
        same_setting(&input->from.regions, &wanted->regions))
        return 0;
    metrics_input_release(input);
    if (wanted->reference.file && load_reference(input, plan, err))
        return -1;
    if (wanted->regions.file && load_regions(input, plan, err))
        return -1;
    input->grid_key = plan->fingerprints[STAGE_IMAGE];
    input->from = *wanted;
    return 0;
}

int metrics_input_load(struct metrics_input *input, const struct plan *plan, struct error *err)
{
    const struct metrics_settings *wanted = &plan->settings->metrics;

    if (load(input, plan, err))
        return -1;
    /* An atlas need not have the usual label, but a label that was asked for must be there. */
    if (wanted->regions.file && wanted->background != 1 &&
        region_map_find(&input->regions, wanted->background) < 0)
        return settings_error(plan->settings, &wanted->background, err,
                              "no voxel of the image has the label %d in %s; choose one from %d to "
                              "%d that it has",
                              wanted->background, wanted->regions.file, input->regions.labels[0],
                              input->regions.labels[input->regions.count - 1]);
    return 0;
}

void metrics_input_release(struct metrics_input *input)
{
    diagnostics_release(&input->diagnostics);
    volume_release(&input->reference);
    pool_release(&input->pool);
    *input = (struct metrics_input){0};
}
