/* A frame's counts, summed over neighbouring lines and over the TOF bins. Scatter is smooth, so the
 * estimate needs no more, and its turns cost the same for any scanner and any number of events. */
#pragma once

#include "recon/corrections/scatter/table.h"
#include "recon/data/measurement.h"

/* Which of a sinogram's lines are summed. The arrays are on the host. */
struct coarse_shape {
    struct sinogram_lines lines; /* the means of the summed ones */
    struct grid grid;            /* which they resolve; it covers the field of view */
    double fov_radius_mm;
    int view_group, tangential_group;
    int32_t *coarse_plane; /* of each fine one */
};

/* The arrays belong to `pool`. */
int coarse_shape_build(const struct scanner *scanner, const struct sinogram_shape *bins,
                       const struct sinogram_lines *fine, struct pool *pool,
                       struct coarse_shape *shape, struct error *err);

static inline int64_t coarse_shape_lines(const struct coarse_shape *shape)
{
    return (int64_t)shape->lines.views * shape->lines.tangential_bins * shape->lines.planes;
}

/* Sinograms of the coarse lines, on the device. All leave out the fine lines without efficiency. */
struct coarse_sums {
    float *efficiency, *factor, *prompts, *background;
};

/* The prompts are a sinogram, or else events. */
struct coarse_frame {
    struct term *prompts;
    struct event_list events;
    struct term *background;      /* or NULL */
    bool background_is_per_event; /* it has no values for other pairs */
};

struct coarse_bins;

/* All is borrowed. `rings` is the terms' layout, or the stand-in for their table of crystals.
 * `factor` is the efficiency times the attenuation. */
int coarse_bins_create(const struct coarse_shape *shape, const struct layout *rings,
                       struct term *efficiency, struct term *factor, struct coarse_bins **out,
                       struct error *err);
void coarse_bins_destroy(struct coarse_bins *bins);

/* The sums last until the next frame. Those of the factors are made once. */
int coarse_bins_sum(struct coarse_bins *bins, const struct coarse_frame *frame,
                    struct coarse_sums *sums, struct error *err);

/* What they hold on the device, and what summing views takes beside that. */
int64_t coarse_bins_bytes(const struct coarse_shape *shape, const struct sinogram_shape *fine);
int64_t coarse_bins_walk_bytes(const struct sinogram_shape *fine, int slices);
