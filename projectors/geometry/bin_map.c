#include "projectors/geometry/bin_map.h"

/* A counting sort of the real ring pairs by plane; `first_pair` has two entries to spare. */
static void list_pairs(const struct scanner *scanner, const struct sinogram_shape *shape,
                       int32_t *plane_of_rings, int32_t *first_pair, struct ring_pair *pairs)
{
    const int rings = shape->rings;

    for (int pass = 0; pass < 2; pass++) {
        for (int n = 0; n < rings * rings; n++) {
            const int r1 = n / rings, r2 = n % rings, plane = sinogram_shape_plane(shape, r1, r2);

            plane_of_rings[n] = plane;
            if (plane < 0 || !scanner_ring_is_real(scanner, r1) ||
                !scanner_ring_is_real(scanner, r2))
                continue;
            if (pass == 0)
                first_pair[plane + 2]++;
            else
                pairs[first_pair[plane + 1]++] = (struct ring_pair){{(int16_t)r1, (int16_t)r2}};
        }
        for (int plane = 0; pass == 0 && plane < shape->planes; plane++)
            first_pair[plane + 2] += first_pair[plane + 1];
    }
}

int bin_map_build(const struct scanner *scanner, const struct sinogram_shape *shape,
                  struct pool *pool, struct bin_map *map, struct error *err)
{
    const int ring_pairs = shape->rings * shape->rings, positions = shape->crystals_per_ring;
    struct pool host = {0};
    int32_t *plane_of_rings = pool_host(&host, ring_pairs, sizeof *plane_of_rings, err);
    int32_t *first_pair = pool_host(&host, shape->planes + 2, sizeof *first_pair, err);
    struct ring_pair *pairs = pool_host(&host, ring_pairs, sizeof *pairs, err);
    uint8_t *is_real = pool_host(&host, positions + shape->rings, sizeof *is_real, err);
    int rc = -1;

    if (!host.failed) {
        list_pairs(scanner, shape, plane_of_rings, first_pair, pairs);
        for (int position = 0; position < positions; position++)
            is_real[position] =
                shape->arc_bin_mm > 0 || scanner_position_is_real(scanner, position);
        for (int ring = 0; ring < shape->rings; ring++)
            is_real[positions + ring] = scanner_ring_is_real(scanner, ring);
        *map = (struct bin_map){
            .rings = shape->rings,
            .crystals_per_ring = positions,
            .view_mashing = shape->view_mashing,
            .views = shape->views,
            .tangential_bins = shape->tangential_bins,
            .planes = shape->planes,
            .plane_of_rings = pool_upload(pool, plane_of_rings, ring_pairs, sizeof(int32_t), err),
            .first_pair = pool_upload(pool, first_pair, shape->planes + 1, sizeof(int32_t), err),
            .pairs = pool_upload(pool, pairs, ring_pairs, sizeof *pairs, err),
            .position_is_real = pool_upload(pool, is_real, positions, sizeof *is_real, err),
            .ring_is_real = pool_upload(pool, is_real + positions, shape->rings, 1, err),
        };
        rc = pool->failed ? -1 : 0;
    }
    pool_release(&host);
    return rc;
}
