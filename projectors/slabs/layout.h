/* How slabs are cut into tiles, and the sort key that brings a tile's events together.
 *
 * A tile seldom holds a whole plane, so events are grouped in beams. Along each of u and v, a beam
 * is a band of positions around a line of one slope, narrow enough for one tile to cover it in each
 * slab. Short TOF windows need few beams; whole lines need many. */
#pragma once

#include "core/backend.h"
#include "core/grid.h"
#include "projectors/slabs/batch.h"
#include "projectors/slabs/weight.h"

BEGIN_C_DECLS

enum {
    /* A tile is wider than its events' positions, for the far voxel of a pair and for rounding. */
    SLAB_TILE_MARGIN = 5,
    SLAB_MAX_SLOPE = 31, /* the largest magnitudes of a beam's numbers */
    SLAB_MAX_BAND = 255,
};

/* CUDA's tiles are narrower than this power of two, and positions in them have 23 bits in all.
 * Whole lines gain more from a wide tile than TOF windows do. */
#define SLAB_TILE_LIMIT(form) ((form) == SLAB_WEIGHT_FLAT ? 256 : 128)

/* The u or the v of one dominant axis. */
struct slab_across {
    int size, stride;
    float voxel_mm;
    int tile;         /* a tile's even width, in voxels */
    float band;       /* between beams, in voxels; 0 if one tile covers the grid */
    float slope_step; /* between beams, in voxels per plane */
};

struct slab_axis {
    int planes, stride;
    float voxel_mm;
    struct slab_across across[2];
};

struct slab_layout {
    struct slab_axis axes[3];
    struct slab_weight weight;
    int tile_voxels; /* the most of any axis */
};

/* `axial_slope` is the z per transaxial distance of the scanner's steepest diameter. It only tunes
 * the beams. */
struct slab_layout slab_layout_of(const struct backend_info *device, const struct grid *grid,
                                  const struct tof *tof, float axial_slope);

/* The line's length from one plane to the next. */
SPECIALISED float slab_step_mm(const struct slab_axis *axis, struct slab_line line)
{
    const float u_mm = line.u_slope * axis->across[0].voxel_mm;
    const float v_mm = line.v_slope * axis->across[1].voxel_mm;

    return fast_sqrt(axis->voxel_mm * axis->voxel_mm + u_mm * u_mm + v_mm * v_mm);
}

/* From the most significant field to the least. Keys that differ only in `place` form a run. */
struct slab_key {
    int axis;              /* 3 for an event without samples */
    int loose;             /* 1 if no beam holds the event; its slopes and bands are then 0 */
    int slope[2], band[2]; /* its beam */
    int first_slab, last_slab;
    int place; /* where in the plane it passes, which helps the caches */
};

enum {
    SLAB_KEY_PLACE_BITS = 10,
    SLAB_KEY_SLAB_BITS = 9,
    SLAB_KEY_BAND_BITS = 9,
    SLAB_KEY_SLOPE_BITS = 6,
    SLAB_KEY_BEAM_SHIFT = SLAB_KEY_PLACE_BITS + 2 * SLAB_KEY_SLAB_BITS,
    SLAB_KEY_BITS = SLAB_KEY_BEAM_SHIFT + 2 * (SLAB_KEY_BAND_BITS + SLAB_KEY_SLOPE_BITS) + 3,
};

PORTABLE uint64_t slab_key_pack(struct slab_key key)
{
    uint64_t bits = (uint64_t)key.axis << 1 | (uint64_t)key.loose;

    for (int side = 0; side < 2; side++) {
        bits = bits << SLAB_KEY_SLOPE_BITS | (uint64_t)(key.slope[side] + SLAB_MAX_SLOPE);
        bits = bits << SLAB_KEY_BAND_BITS | (uint64_t)(key.band[side] + SLAB_MAX_BAND);
    }
    bits = bits << SLAB_KEY_SLAB_BITS | (uint64_t)key.first_slab;
    bits = bits << SLAB_KEY_SLAB_BITS | (uint64_t)key.last_slab;
    return bits << SLAB_KEY_PLACE_BITS | (uint64_t)key.place;
}

struct slab_key slab_key_unpack(uint64_t bits);

/* Finds the beam of a line along one side; false if a tile of that beam would not hold it. */
PORTABLE bool slab_find_beam(const struct slab_across *across, float at_zero, float slope,
                             struct slab_window window, int *beam_slope, int *beam_band)
{
    *beam_slope = *beam_band = 0;
    if (across->band == 0)
        return true;

    const float steps = rintf(slope / across->slope_step), shear = steps * across->slope_step;
    const float a = at_zero + (float)slab_first(window) * (slope - shear);
    const float b = at_zero + (float)slab_last(window) * (slope - shear);
    const float band = floorf(fminf(a, b) / across->band);
    const float width = fmaxf(a, b) - band * across->band + (SLAB_PLANES - 1) * fabsf(shear);
    if (!(fabsf(steps) <= (float)SLAB_MAX_SLOPE && fabsf(band) <= (float)SLAB_MAX_BAND &&
          width <= (float)(across->tile - SLAB_TILE_MARGIN)))
        return false;
    *beam_slope = (int)steps;
    *beam_band = (int)band;
    return true;
}

/* Where that beam's tile starts in a slab: its events pass from 1 to tile - 2 voxels beyond. */
int slab_tile_origin(const struct slab_across *across, int beam_slope, int beam_band, int slab);

END_C_DECLS
