/* Sinogram bins in an order other than ours, and events as addresses of such bins. */
#pragma once

#include "core/pool.h"
#include "projectors/geometry/event.h"
#include "projectors/geometry/sinogram_shape.h"

enum {
    SCAN_MAX_TOF_BINS = 4096
};

/* The order in which bins are stored, or addressed in list mode. From slowest to fastest: TOF bin,
 * segment, plane and view (or view and plane), tangential bin. */
struct sinogram_storage {
    struct sinogram_shape shape;
    bool views_outside_planes;
    int planes_before[SINOGRAM_MAX_SEGMENTS]; /* in the file, for each of the shape's segments */
    int slices;
    int stored_slice[SCAN_MAX_TOF_BINS]; /* where each of our TOF slices is in the file */
};

/* Puts the segments in the order 0, -1, +1, ... and the TOF bins in 0, +1, -1, ..., planes outside
 * views. The shape and an odd number of slices must be set. */
void sinogram_storage_order_as_siemens(struct sinogram_storage *storage);

/* Addresses need span 1, unmashed views, and planes outside views. -1 for an event that has no bin.
 */
int64_t sinogram_storage_address(const struct sinogram_storage *storage, struct event event);

struct plane_rings {
    int32_t first_crystal[2]; /* of each ring */
};

struct address_decoder {
    uint32_t tangential_bins, views, planes;
    int crystals_per_ring;
    int (*positions)[2];       /* in view 0, by tangential bin */
    struct plane_rings *rings; /* by stored plane */
    int32_t *tof_bins;         /* by stored slice */
};

int address_decoder_init(const struct sinogram_storage *storage, bool keeps_tof, struct pool *pool,
                         struct address_decoder *decoder, struct error *err);

static inline struct event address_decode(const struct address_decoder *decoder, uint32_t address)
{
    const uint32_t row = address / decoder->tangential_bins, sinogram = row / decoder->views;
    const struct plane_rings rings = decoder->rings[sinogram % decoder->planes];
    int position[2];

    /* Each view turns both ends by one crystal. This is chord_positions without its divisions. */
    for (int end = 0; end < 2; end++) {
        position[end] = decoder->positions[address % decoder->tangential_bins][end] +
                        (int)(row % decoder->views);
        position[end] -=
            position[end] >= decoder->crystals_per_ring ? decoder->crystals_per_ring : 0;
    }
    return (struct event){
        {rings.first_crystal[0] + position[0], rings.first_crystal[1] + position[1]},
        decoder->tof_bins[sinogram / decoder->planes],
    };
}
