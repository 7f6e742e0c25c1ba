#include "app/plan/volume_input.h"

#include "app/report/log.h"

#include <string.h>

static int place(const struct volume_input *input, const struct volume *volume,
                 struct placed_volume *placed, struct error *err)
{
    if (volume->frames > 1)
        return settings_error(input->settings, input->field, err,
                              "%s has %d frames; give a 3D volume", input->volume->file,
                              volume->frames);
    *placed = placement_locate(input->placement, volume, input->volume->align == ALIGN_CENTRE);
    return 0;
}

int volume_input_locate(const struct volume_input *input, struct placed_volume *placed,
                        struct error *err)
{
    struct volume volume;

    if (volume_probe(input->volume->file, &volume, err))
        return settings_context(input->settings, input->field, err);
    return place(input, &volume, placed, err);
}

static float *reorder_frame(const struct placed_volume *placed, const struct volume *volume,
                            int frame, struct pool *pool, struct affine_image *image,
                            struct error *err)
{
    float *values = pool_host(pool, volume_voxels(volume), sizeof *values, err);

    if (values) {
        placement_to_image(placed, volume, frame, values);
        memcpy(image->size, placed->grid.size, sizeof image->size);
        memcpy(image->to_scanner_mm, placed->to_scanner_mm, sizeof image->to_scanner_mm);
        image->values = values;
    }
    return values;
}

float *volume_input_read(const struct volume_input *input, struct pool *pool,
                         struct affine_image *image, struct error *err)
{
    struct volume volume;
    struct placed_volume placed;

    if (volume_read(input->volume->file, &volume, err)) {
        settings_add_context(input->settings, input->field, err);
        return NULL;
    }

    float *values = place(input, &volume, &placed, err)
                        ? NULL
                        : reorder_frame(&placed, &volume, 0, pool, image, err);
    volume_release(&volume);
    return values;
}

int volume_input_largest(const struct volume_input *input, double *largest, struct error *err)
{
    struct volume volume;
    float most = 0;

    if (volume_read(input->volume->file, &volume, err))
        return settings_context(input->settings, input->field, err);
    for (int64_t i = 0; i < volume_voxels(&volume); i++)
        most = volume.values[i] > most ? volume.values[i] : most;
    volume_release(&volume);
    *largest = most;
    return 0;
}

/* To a thousandth of a voxel, at both ends: headers round their numbers. */
static bool same_grid(const struct grid *a, const struct grid *b)
{
    for (int axis = 0; axis < 3; axis++) {
        const int last = a->size[axis] - 1;
        const float slack_mm = 1e-3f * a->voxel_mm[axis];

        if (a->size[axis] != b->size[axis] ||
            fabsf(a->origin_mm[axis] - b->origin_mm[axis]) > slack_mm ||
            fabsf(grid_position_mm(a, axis, last) - grid_position_mm(b, axis, last)) > slack_mm)
            return false;
    }
    return true;
}

/* The overlap along an axis, as a share of the shorter of the two. */
static double overlap(const struct grid *a, const struct grid *b, int axis)
{
    const double a_low = a->origin_mm[axis] - a->voxel_mm[axis] / 2.0,
                 a_mm = (double)a->size[axis] * a->voxel_mm[axis];
    const double b_low = b->origin_mm[axis] - b->voxel_mm[axis] / 2.0,
                 b_mm = (double)b->size[axis] * b->voxel_mm[axis];

    return fmax(0, fmin(a_low + a_mm, b_low + b_mm) - fmax(a_low, b_low)) / fmin(a_mm, b_mm);
}

/* As an array of the image is saved with an identity matrix. */
static bool lacks_affine(const struct grid *own, const struct grid *grid)
{
    bool differs = false;

    for (int axis = 0; axis < 3; axis++) {
        if (own->size[axis] != grid->size[axis] || own->voxel_mm[axis] != 1)
            return false;
        differs |= grid->voxel_mm[axis] != 1;
    }
    return differs;
}

int volume_input_check_cover(const struct volume_input *input, const struct grid *own,
                             const struct grid *grid, struct error *err)
{
    static const char cure[] = "if its z = 0 is its first plane, as in STIR's NIfTI files, write "
                               "{ file = \"...\"; align = \"centre\"; }; for a CT or MR in patient "
                               "coordinates, set image.scanner_centre_mm";
    const double share = overlap(own, grid, 0) * overlap(own, grid, 1) * overlap(own, grid, 2);

    if (share == 0)
        return settings_error(input->settings, input->field, err,
                              "%s lies wholly outside the image; %s", input->volume->file, cure);
    if (lacks_affine(own, grid))
        log_warning("%s has the image's shape but voxels of 1 mm, so it does not lie on the image; "
                    "save it with the image's affine",
                    input->volume->file);
    else if (share < 0.7)
        log_warning("%s and the image overlap by only %.0f %%; %s", input->volume->file,
                    100 * share, cure);
    return 0;
}

int volume_input_place_frame(const struct volume_input *input, const struct volume *volume,
                             int frame, const struct grid *grid, enum resample_method method,
                             float *image, struct error *err)
{
    const struct placed_volume placed =
        placement_locate(input->placement, volume, input->volume->align == ALIGN_CENTRE);
    struct pool pool = {0};
    struct affine_image own;

    if (!placed.oblique && same_grid(&placed.grid, grid)) {
        placement_to_image(&placed, volume, frame, image);
        return 0;
    }

    int rc = reorder_frame(&placed, volume, frame, &pool, &own, err) ? 0 : -1;
    if (rc == 0 && resample(&own, grid, method, image, NULL, err))
        rc = settings_context(input->settings, input->field, err);
    pool_release(&pool);
    return rc;
}

float *volume_input_on_grid(const struct volume_input *input, const struct grid *grid,
                            enum resample_method method, struct pool *pool, struct error *err)
{
    struct volume volume;
    struct placed_volume placed;
    float *image = NULL;

    if (volume_read(input->volume->file, &volume, err)) {
        settings_add_context(input->settings, input->field, err);
        return NULL;
    }
    if (place(input, &volume, &placed, err) == 0 &&
        volume_input_check_cover(input, &placed.grid, grid, err) == 0)
        image = pool_host(pool, grid_voxels(grid), sizeof *image, err);
    if (image && volume_input_place_frame(input, &volume, 0, grid, method, image, err))
        image = NULL;
    volume_release(&volume);
    return image;
}

float *volume_input_not_negative(const struct volume_input *input, const struct grid *grid,
                                 struct pool *pool, struct error *err)
{
    float *image = volume_input_on_grid(input, grid, RESAMPLE_LINEAR, pool, err);

    for (int64_t i = 0; image && i < grid_voxels(grid); i++)
        if (image[i] < 0) {
            (void)settings_error(input->settings, input->field, err,
                                 "%s has negative values, such as %g; set them to zero first",
                                 input->volume->file, image[i]);
            return NULL;
        }
    return image;
}
