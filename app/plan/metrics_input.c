#include "app/plan/metrics_input.h"

#include "app/files/text.h"
#include "app/plan/volume_input.h"

#include <string.h>

int metrics_input_check(const struct plan *plan, struct error *err)
{
    const struct settings *settings = plan->settings;
    const struct volume_setting *reference = &settings->metrics.reference;
    const struct volume_input regions =
        volume_input_of(settings, &settings->metrics.regions, &plan->scan.placement);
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

/* Overwrites `out` frame by frame. `read` is spoilt. */
static int place_reference(const struct volume_input *input, struct volume *read,
                           const struct grid *grid, struct volume *out, struct error *err)
{
    const int64_t voxels = grid_voxels(grid);
    struct pool pool = {0};
    float *image = pool_host(&pool, voxels, sizeof *image, err);
    int rc = image ? 0 : -1;

    for (int n = 0; n < read->frames && rc == 0; n++) {
        rc = volume_input_place_frame(input, read, n, grid, RESAMPLE_LINEAR, image, err);
        placement_from_image(image, out, n);
    }

    /* A volume of ones shows how far the file reaches. */
    struct volume reach = *out;
    for (int64_t i = 0; i < volume_voxels(read); i++)
        read->values[i] = 1;
    reach.values = rc == 0 ? pool_host(&pool, voxels, sizeof *image, err) : NULL;
    rc = reach.values ? volume_input_place_frame(input, read, 0, grid, RESAMPLE_LINEAR, image, err)
                      : -1;
    if (rc == 0)
        placement_from_image(image, &reach, 0);
    for (int n = 0; n < out->frames && rc == 0; n++)
        for (int64_t i = 0; i < voxels; i++)
            if (reach.values[i] < 0.999f)
                out->values[n * voxels + i] = NAN;
    pool_release(&pool);
    return rc;
}

static int load_reference(struct metrics_input *loaded, const struct plan *plan, struct error *err)
{
    const struct grid *grid = &plan->system.grid;
    const struct volume_input input =
        volume_input_of(plan->settings, &plan->settings->metrics.reference, &plan->scan.placement);
    struct volume read;

    if (volume_read(input.volume->file, &read, err))
        return settings_context(input.settings, input.field, err);

    const struct placed_volume placed =
        placement_locate(input.placement, &read, input.volume->align == ALIGN_CENTRE);
    loaded->reference = placement_describe(input.placement, grid, read.frames);
    const bool failed = volume_input_check_cover(&input, &placed.grid, grid, err) ||
                        volume_allocate(&loaded->reference, err) ||
                        place_reference(&input, &read, grid, &loaded->reference, err);
    volume_release(&read);
    return failed ? -1 : 0;
}

static int load_regions(struct metrics_input *loaded, const struct plan *plan, struct error *err)
{
    const struct grid *grid = &plan->system.grid;
    const struct volume_input input =
        volume_input_of(plan->settings, &plan->settings->metrics.regions, &plan->scan.placement);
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
    return rc;
}

static bool same_setting(const struct volume_setting *a, const struct volume_setting *b)
{
    return a->file && b->file ? strcmp(a->file, b->file) == 0 && a->align == b->align
                              : a->file == b->file;
}

static int keep_setting(const struct volume_setting *setting, struct pool *pool,
                        struct volume_setting *kept, struct error *err)
{
    *kept = *setting;
    kept->file = text_format(pool, err, "%s", setting->file);
    return kept->file ? 0 : -1;
}

int metrics_input_load(struct metrics_input *input, const struct plan *plan, struct error *err)
{
    const struct metrics_settings *wanted = &plan->settings->metrics;

    if (!same_setting(&input->reference_from, &wanted->reference) ||
        !same_setting(&input->regions_from, &wanted->regions)) {
        metrics_input_release(input);
        if ((wanted->reference.file &&
             (load_reference(input, plan, err) ||
              keep_setting(&wanted->reference, &input->pool, &input->reference_from, err))) ||
            (wanted->regions.file &&
             (load_regions(input, plan, err) ||
              keep_setting(&wanted->regions, &input->pool, &input->regions_from, err)))) {
            metrics_input_release(input);
            return -1;
        }
    }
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
    volume_release(&input->reference);
    pool_release(&input->pool);
    *input = (struct metrics_input){0};
}
