#include "projectors/slabs/layout.h"

enum {
    OTHER_SHARED_BYTES = 256, /* what a kernel needs besides its tile */
    NARROWEST_TILE = 16,
};

static int take_bits(uint64_t *bits, int count)
{
    const int field = (int)(*bits & ((1U << count) - 1));

    *bits >>= count;
    return field;
}

struct slab_key slab_key_unpack(uint64_t bits)
{
    struct slab_key key;

    key.place = take_bits(&bits, SLAB_KEY_PLACE_BITS);
    key.last_slab = take_bits(&bits, SLAB_KEY_SLAB_BITS);
    key.first_slab = take_bits(&bits, SLAB_KEY_SLAB_BITS);
    for (int side = 1; side >= 0; side--) {
        key.band[side] = take_bits(&bits, SLAB_KEY_BAND_BITS) - SLAB_MAX_BAND;
        key.slope[side] = take_bits(&bits, SLAB_KEY_SLOPE_BITS) - SLAB_MAX_SLOPE;
    }
    key.loose = take_bits(&bits, 1);
    key.axis = (int)bits;
    return key;
}

int slab_tile_origin(const struct slab_across *across, int beam_slope, int beam_band, int slab)
{
    const double shear = (float)beam_slope * across->slope_step;
    const int lowest_plane = slab * SLAB_PLANES + (shear < 0 ? SLAB_PLANES - 1 : 0);

    return (int)floor(beam_band * (double)across->band + shear * lowest_plane - 1.25);
}

/* What limits how far an event moves along one side. */
struct travel {
    double slope; /* the steepest that is common, in voxels per plane */
    double window_mm;
};

/* Chooses the beams for a tile of this width, and returns about how many tiles span a slab. */
static double choose_beams(const struct slab_axis *axis, struct travel travel, int tile,
                           struct slab_across *across)
{
    double fewest = 1e9;

    across->tile = tile;
    across->band = tile >= across->size + SLAB_TILE_MARGIN - 1 ? 0 : 1;
    across->slope_step = 1;
    if (across->band == 0)
        return 1;
    for (int steps = 0; steps < SLAB_MAX_SLOPE; steps++) {
        const double drift = travel.slope / (2 * steps + 1); /* from the beam's own slope */
        const double planes = fmin(
            axis->planes - 1, travel.window_mm / hypot(axis->voxel_mm, drift * across->voxel_mm));
        const double band =
            tile - SLAB_TILE_MARGIN - drift * (planes + 2 * steps * (SLAB_PLANES - 1));
        const double tiles = (2 * steps + 1) * ((across->size + drift * planes) / band + 0.5);

        if (band >= 1 && tiles < fewest) {
            fewest = tiles;
            across->band = (float)band;
            across->slope_step = (float)(2 * drift);
        }
    }
    return fewest;
}

/* Tries every shape of a tile with so many voxels in a plane. */
static void choose_tile(struct slab_axis *axis, const struct travel travel[2], int area, int widest)
{
    double fewest = INFINITY;
    const int widest_u = min_int(widest, axis->across[0].size + SLAB_TILE_MARGIN);
    const int widest_v = min_int(widest, area / NARROWEST_TILE);

    for (int v_tile = NARROWEST_TILE; v_tile <= widest_v; v_tile += 2) {
        struct slab_axis trial = *axis;
        const int u_tile = min_int(area / v_tile, widest_u) / 2 * 2;
        const double tiles = choose_beams(axis, travel[0], u_tile, &trial.across[0]) *
                             choose_beams(axis, travel[1], v_tile, &trial.across[1]);
        if (tiles < fewest) {
            fewest = tiles;
            *axis = trial;
        }
    }
}

static struct slab_axis axis_of(const struct grid *grid, int dominant)
{
    const int stride[3] = {grid->size[1] * grid->size[2], grid->size[2], 1};
    const int sides[2] = {dominant == 0 ? 1 : 0, dominant == 2 ? 1 : 2};
    struct slab_axis axis = {.planes = grid->size[dominant],
                             .stride = stride[dominant],
                             .voxel_mm = grid->voxel_mm[dominant]};

    for (int side = 0; side < 2; side++) {
        const int size = grid->size[sides[side]];
        axis.across[side] = (struct slab_across){.size = size,
                                                 .stride = stride[sides[side]],
                                                 .voxel_mm = grid->voxel_mm[sides[side]],
                                                 .tile = (size + SLAB_TILE_MARGIN) / 2 * 2};
    }
    return axis;
}

struct slab_layout slab_layout_of(const struct backend_info *device, const struct grid *grid,
                                  const struct tof *tof, float axial_slope)
{
    const int area = (int)((device->shared_bytes_per_block - OTHER_SHARED_BYTES) /
                           (int64_t)sizeof(float[SLAB_PLANES]));
    struct slab_layout layout = {.weight = slab_weight_of(tof)};

    for (int dominant = 0; dominant < 3; dominant++) {
        struct slab_axis *axis = &layout.axes[dominant];
        struct travel travel[2];

        *axis = axis_of(grid, dominant);
        for (int side = 0; side < 2; side++) {
            const bool is_z = side == 1 && dominant != 2;
            const double slope_mm = is_z ? fmin(1, fmax(0.01, axial_slope)) : 1;
            travel[side].slope = 1.001 * slope_mm * axis->voxel_mm / axis->across[side].voxel_mm;
            travel[side].window_mm = tof->bins > 0 ? 2 * layout.weight.kernel.reach_mm : INFINITY;
        }
        /* On the CPU, a tile is a whole slab. */
        if (device->kind == BACKEND_CUDA)
            choose_tile(axis, travel, area, SLAB_TILE_LIMIT(layout.weight.form) - 2);
        layout.tile_voxels =
            max_int(layout.tile_voxels, SLAB_PLANES * axis->across[0].tile * axis->across[1].tile);
    }
    return layout;
}
