#include "projectors/geometry/sinogram_storage.h"

/* 0, +1, -1, +2, ... */
static int from_the_middle(int place)
{
    return place % 2 ? (place + 1) / 2 : -place / 2;
}

void sinogram_storage_order_as_siemens(struct sinogram_storage *storage)
{
    const struct sinogram_shape *shape = &storage->shape;

    storage->views_outside_planes = false;
    for (int place = 0, before = 0; place < shape->segment_count; place++) {
        const int segment = shape->segment_count / 2 - from_the_middle(place);

        storage->planes_before[segment] = before;
        before += shape->segments[segment].planes;
    }
    for (int place = 0; place < storage->slices; place++)
        storage->stored_slice[storage->slices / 2 + from_the_middle(place)] = place;
}

int64_t sinogram_storage_address(const struct sinogram_storage *storage, struct event event)
{
    const struct sinogram_shape *shape = &storage->shape;
    const int n = shape->crystals_per_ring, slices = storage->slices;
    const struct chord chord =
        chord_of_positions(n, shape->tangential_bins, event.crystal[0] % n, event.crystal[1] % n);
    const int ring1 = event.crystal[chord.swapped] / n, ring2 = event.crystal[!chord.swapped] / n;
    const int segment = ring2 - ring1 + shape->segment_count / 2;
    const int slice =
        slices > 1 ? (chord.swapped ? -event.tof_bin : event.tof_bin) + slices / 2 : 0;

    if (chord.tangential < 0 || segment < 0 || segment >= shape->segment_count || slice < 0 ||
        slice >= slices)
        return -1;
    const int64_t sinogram = (int64_t)storage->stored_slice[slice] * shape->planes +
                             storage->planes_before[segment] + min_int(ring1, ring2);
    return (sinogram * shape->views + chord.view) * shape->tangential_bins + chord.tangential;
}

int address_decoder_init(const struct sinogram_storage *storage, bool keeps_tof, struct pool *pool,
                         struct address_decoder *decoder, struct error *err)
{
    const struct sinogram_shape *shape = &storage->shape;
    const int crystals = shape->crystals_per_ring;

    decoder->tangential_bins = (uint32_t)shape->tangential_bins;
    decoder->views = (uint32_t)shape->views;
    decoder->planes = (uint32_t)shape->planes;
    decoder->crystals_per_ring = crystals;
    decoder->positions = pool_host(pool, shape->tangential_bins, sizeof *decoder->positions, err);
    decoder->rings = pool_host(pool, shape->planes, sizeof *decoder->rings, err);
    decoder->tof_bins = pool_host(pool, storage->slices, sizeof *decoder->tof_bins, err);
    if (pool->failed)
        return -1;
    for (int bin = 0; bin < shape->tangential_bins; bin++)
        chord_positions(crystals, shape->tangential_bins, 0, bin, decoder->positions[bin]);
    for (int n = 0; n < shape->segment_count; n++) {
        const int difference = shape->segments[n].min_difference;

        for (int axial = 0; axial < shape->segments[n].planes; axial++) {
            const int ring = axial + max_int(-difference, 0);

            decoder->rings[storage->planes_before[n] + axial] =
                (struct plane_rings){{ring * crystals, (ring + difference) * crystals}};
        }
    }
    for (int slice = 0; slice < storage->slices && keeps_tof; slice++)
        decoder->tof_bins[storage->stored_slice[slice]] = slice - storage->slices / 2;
    return 0;
}
