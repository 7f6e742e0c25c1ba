/* The volumes that settings name, as images in the scanner. `field` is the setting's address,
 * which messages are traced to; a NULL placement is explained in app/formats/placement.h. */
#ifndef PETRECON_APP_PLAN_VOLUME_INPUT_H
#define PETRECON_APP_PLAN_VOLUME_INPUT_H

#include "app/config/settings.h"
#include "app/formats/placement.h"
#include "core/resample.h"

struct volume_input {
    const struct settings *settings;
    const void *field;
    const struct volume_setting *volume;
    const struct placement *placement;
};

static inline struct volume_input volume_input_of(const struct settings *settings,
                                                  const struct volume_setting *volume,
                                                  const struct placement *placement)
{
    return (struct volume_input){settings, volume, volume, placement};
}

/* Checks the header and the file's length, and says where the volume lies. */
int volume_input_locate(const struct volume_input *input, struct placed_volume *placed,
                        struct error *err);

/* The values at their own spacing and orientation, in a host array from `pool`. */
float *volume_input_read(const struct volume_input *input, struct pool *pool,
                         struct affine_image *image, struct error *err);

/* The file's own largest value, or 0 if none is positive. Unlike an image's, it depends on no grid.
 */
int volume_input_largest(const struct volume_input *input, double *largest, struct error *err);

/* The values on `grid`, in a host array from `pool`. It warns of a volume that covers the grid
 * badly, and refuses one that misses it. */
float *volume_input_on_grid(const struct volume_input *input, const struct grid *grid,
                            enum resample_method method, struct pool *pool, struct error *err);
/* The same for a frame of the volume, which has been read, into the caller's array; no checks. */
int volume_input_place_frame(const struct volume_input *input, const struct volume *volume,
                             int frame, const struct grid *grid, enum resample_method method,
                             float *image, struct error *err);
/* As volume_input_on_grid by linear interpolation, for a quantity that cannot be negative. */
float *volume_input_not_negative(const struct volume_input *input, const struct grid *grid,
                                 struct pool *pool, struct error *err);

/* Warns if the volume's slices cover little of the grid's or it lacks its affine, and refuses it if
 * they cover none. */
int volume_input_check_cover(const struct volume_input *input, const struct grid *own,
                             const struct grid *grid, struct error *err);

#endif
