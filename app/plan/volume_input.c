#include "app/plan/volume_input.h"

#include "app/plan/rounding.h"
#include <string.h>

static int place(const struct volume_input *input, const struct volume *volume,
                 struct placed_volume *placed, struct error *err)
{
    if (volume->frames > 1)
        return settings_error(input->settings, input->field, err,
                              "%s has %d frames; give a 3D volume", input->volume->file,
                              volume->frames);
    *placed = placement_locate(input->placement, volume, input->volume->align);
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

struct affine_image volume_input_affine(const struct volume_input *input,
                                        const struct volume *header, const float *values)
{
    const struct placed_volume placed =
        placement_locate(input->placement, header, input->volume->align);
    struct affine_image image = {.values = values};

    memcpy(image.size, placed.grid.size, sizeof image.size);
    memcpy(image.to_scanner_mm, placed.to_scanner_mm, sizeof image.to_scanner_mm);
    return image;
}

void read_volume_release(struct read_volume *read)
{
    pool_release(&read->pool);
    *read = (struct read_volume){0};
}

int volume_input_read(const struct volume_input *input, struct read_volume *read, struct error *err)
{
    struct placed_volume placed;

    if (read->values && strcmp(read->path, input->volume->file) == 0)
        return 0;
    read_volume_release(read);
    read->path = input->volume->file;
    if (volume_read(read->path, &read->header, err))
        return settings_context(input->settings, input->field, err);
    if (place(input, &read->header, &placed, err) == 0)
        read->values = pool_host(&read->pool, volume_voxels(&read->header), sizeof(float), err);
    if (read->values)
        placement_to_image(&placed, &read->header, 0, read->values);
    volume_release(&read->header);
    return read->values ? 0 : -1;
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

bool volume_has_corner_on_axis(const struct grid *grid)
{
    for (int axis = 0; axis < 2; axis++)
        if (grid->size[axis] < 8 ||
            fmin(fabs(grid_face_mm(grid, axis, 0)), fabs(grid_face_mm(grid, axis, 1))) >
                1.01 * grid->voxel_mm[axis])
            return false;
    return true;
}

bool volume_starts_in_middle(const struct grid *grid, double middle_mm)
{
    return fmin(fabs(grid_face_mm(grid, 2, 0) - middle_mm),
                fabs(grid_face_mm(grid, 2, 1) - middle_mm)) <= 1.01 * grid->voxel_mm[2];
}

void volume_input_doubt_origin(const struct volume_input *input, bool is_cornered)
{
    diagnostics_doubt(
        input->diagnostics, "volume-origin", settings_key(input->settings, input->field),
        "%s %s; to put its middle at the scanner's, write { file = \"...\"; align = \"%s\"; }",
        input->volume->file,
        is_cornered ? "has a corner on the scanner's axis, as with offsets of 0"
                    : "begins in the scanner's middle plane, as STIR's NIfTI files do",
        is_cornered ? "centre-xyz" : "centre");
}

/* The patient's map has a setting of its own for its place. */
static bool has_false_origin(const struct volume_input *input, const struct grid *own)
{
    const struct data_settings *data = &input->settings->data;

    if (input->field == &data->mu_map || input->field == &data->ct || !input->placement ||
        input->placement->as_is)
        return false;
    return volume_has_corner_on_axis(own) ||
           volume_starts_in_middle(own, -input->placement->bed_shift_mm);
}

int volume_input_check_cover(const struct volume_input *input, const struct grid *own,
                             const struct grid *grid, struct error *err)
{
    const bool is_beside = overlap(own, grid, 0) * overlap(own, grid, 1) < 0.7;
    const char *cure =
        input->volume->align == ALIGN_CENTRE_XYZ ||
                (input->volume->align == ALIGN_CENTRE && !is_beside)
            ? "it is centred already, so check its voxel size and the image's place"
        : is_beside ? "if its origin is a corner, write { file = \"...\"; align = \"centre-xyz\"; "
                      "}; for a CT or MR in patient coordinates, set image.scanner_centre_from or "
                      "image.scanner_centre_mm"
                    : "if its z = 0 is its first plane, as in STIR's NIfTI files, write { file = "
                      "\"...\"; align = \"centre\"; }; for a CT or MR in patient coordinates, set "
                      "image.scanner_centre_from or image.scanner_centre_mm";
    const double share = overlap(own, grid, 0) * overlap(own, grid, 1) * overlap(own, grid, 2);

    if (share == 0)
        return settings_error(input->settings, input->field, err,
                              "%s lies wholly outside the image; %s", input->volume->file, cure);
    if (lacks_affine(own, grid))
        diagnostics_doubt(
            input->diagnostics, "volume-affine", settings_key(input->settings, input->field),
            "%s has the image's shape but voxels of 1 mm, so it does not lie on the image; "
            "save it with the image's affine",
            input->volume->file);
    else if (share < 0.7 && has_false_origin(input, own))
        volume_input_doubt_origin(input, volume_has_corner_on_axis(own));
    else if (share < 0.7)
        diagnostics_warn(
            input->diagnostics, "volume-overlap", settings_key(input->settings, input->field),
            "%s and the image overlap by only %.0f %%; %s", input->volume->file, 100 * share, cure);
    return 0;
}

int volume_input_resample(const struct volume_input *input, const struct volume *header,
                          const float *values, const struct grid *grid, enum resample_method method,
                          float *image, struct error *err)
{
    const struct placed_volume placed =
        placement_locate(input->placement, header, input->volume->align);
    const struct affine_image own = volume_input_affine(input, header, values);

    if (!placed.oblique && same_grid(&placed.grid, grid))
        memcpy(image, values, (size_t)grid_voxels(grid) * sizeof *image);
    else if (resample(&own, grid, method, image, NULL, err))
        return settings_context(input->settings, input->field, err);
    return 0;
}

float *volume_input_on_grid(const struct volume_input *input, const struct grid *grid,
                            enum resample_method method, struct pool *pool, struct error *err)
{
    struct read_volume once = {0}, *read = input->kept ? input->kept : &once;
    struct placed_volume placed;
    float *image = NULL;

    if (volume_input_read(input, read, err) || place(input, &read->header, &placed, err))
        goto done;
    if (volume_input_check_cover(input, &placed.grid, grid, err))
        goto done;
    image = pool_host(pool, grid_voxels(grid), sizeof *image, err);
    if (image &&
        volume_input_resample(input, &read->header, read->values, grid, method, image, err))
        image = NULL;
done:
    read_volume_release(&once);
    return image;
}

float *volume_input_not_negative(const struct volume_input *input, const struct grid *grid,
                                 struct pool *pool, struct error *err)
{
    float *image = volume_input_on_grid(input, grid, RESAMPLE_LINEAR, pool, err);
    float least = 0, largest = 0;

    for (int64_t i = 0; image && i < grid_voxels(grid); i++) {
        least = image[i] < least ? image[i] : least;
        largest = image[i] > largest ? image[i] : largest;
        image[i] = image[i] < 0 ? 0 : image[i];
    }
    if (negative_is_rounding(least, largest))
        return image;
    (void)settings_error(input->settings, input->field, err,
                         "%s has negative values, such as %g; set them to zero first",
                         input->volume->file, least);
    return NULL;
}
