/* The volumes that settings name, as images in the scanner. `field` is the setting's address,
 * which messages are traced to; a NULL placement is explained in core/placement.h. */
#pragma once

#include "app/config/settings.h"
#include "app/formats/volume.h"
#include "core/diagnostics.h"
#include "core/placement.h"
#include "core/resample.h"

/* A 3D volume at its own spacing, with its axes in the scanner's order. Start it zeroed. */
struct read_volume {
    const char *path;
    struct volume header; /* without values */
    float *values;        /* z fastest */
    struct pool pool;
};

void read_volume_release(struct read_volume *read);

struct volume_input {
    const struct settings *settings;
    const void *field;
    const struct volume_setting *volume;
    const struct placement *placement;
    struct diagnostics *diagnostics;
    struct read_volume *kept; /* if set, it spares further frames and beds the reading */
};

static inline struct volume_input volume_input_of(const struct settings *settings,
                                                  const struct volume_setting *volume,
                                                  const struct placement *placement,
                                                  struct diagnostics *diagnostics)
{
    return (struct volume_input){settings, volume, volume, placement, diagnostics, NULL};
}

/* Checks the header and the file's length, and says where the volume lies. */
int volume_input_locate(const struct volume_input *input, struct placed_volume *placed,
                        struct error *err);

/* Does nothing if `read` holds that file already. */
int volume_input_read(const struct volume_input *input, struct read_volume *read,
                      struct error *err);
/* Where such values lie in the scanner. */
struct affine_image volume_input_affine(const struct volume_input *input,
                                        const struct volume *header, const float *values);

/* The file's own largest value, or 0 if none is positive. Unlike an image's, it depends on no grid.
 */
int volume_input_largest(const struct volume_input *input, double *largest, struct error *err);

/* The values on `grid`, in a host array from `pool`. It warns of a volume that covers the grid
 * badly, and refuses one that misses it. */
float *volume_input_on_grid(const struct volume_input *input, const struct grid *grid,
                            enum resample_method method, struct pool *pool, struct error *err);
/* The same for values as in struct read_volume, into the caller's array; no checks. */
int volume_input_resample(const struct volume_input *input, const struct volume *header,
                          const float *values, const struct grid *grid, enum resample_method method,
                          float *image, struct error *err);
/* As volume_input_on_grid by linear interpolation, for a quantity that cannot be negative. */
float *volume_input_not_negative(const struct volume_input *input, const struct grid *grid,
                                 struct pool *pool, struct error *err);

/* Warns if the volume's slices cover little of the grid's or it lacks its affine, and refuses it if
 * they cover none. */
int volume_input_check_cover(const struct volume_input *input, const struct grid *own,
                             const struct grid *grid, struct error *err);

/* How a volume lies whose file counts from its first voxel, and not from the scanner's centre. */
bool volume_has_corner_on_axis(const struct grid *grid);
bool volume_starts_in_middle(const struct grid *grid, double middle_mm);
void volume_input_doubt_origin(const struct volume_input *input, bool is_cornered);

/* Where a grid ends along an axis, at its lower (0) or its upper (1) side. */
static inline double grid_face_mm(const struct grid *grid, int axis, int side)
{
    return grid->origin_mm[axis] + (side * grid->size[axis] - 0.5) * grid->voxel_mm[axis];
}
