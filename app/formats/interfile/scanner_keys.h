/* What the reader and the writer of a header's scanner share. */
#pragma once

#include "app/formats/interfile/interfile.h"

#define MM_PER_CM 10.0

/* Our own keys, for what STIR has none. It skips them, with a warning. */
#define KEY_VIRTUAL_CRYSTALS "%virtual crystals per block in transaxial direction"
#define KEY_VIRTUAL_RINGS "%virtual crystals per block in axial direction"
#define KEY_BLOCK_GAP "%axial gap between blocks (mm)"
#define KEY_RING_PITCH "%ring pitch within blocks (mm)"
#define KEY_CRYSTAL_PITCH "%crystal pitch in flat blocks (mm)"
#define KEY_SIDE_BLOCKS "%blocks per flat side"
#define KEY_SIDE_GAP "%transaxial gap between blocks (mm)"
#define KEY_SIDE_TURN "%first side from view offset (degrees)"
#define KEY_CRYSTAL_X "%crystal x (mm)"
#define KEY_CRYSTAL_Y "%crystal y (mm)"
#define KEY_RING_Z "%ring z (mm)"

/* How far STIR's BlocksOnCylindrical turns the middle of the first side beyond its view offset. */
static inline double stir_side_turn_deg(const struct scanner *s)
{
    const double block_mm = s->block_crystals * s->crystal_pitch_mm + s->side_gap_mm;
    const double half_side_deg = 180.0 * scanner_side_crystals(s) / s->crystals_per_ring;

    return half_side_deg * (1 - (s->crystal_pitch_mm + 2 * s->side_gap_mm) / block_mm);
}

/* Places a scanner's rings and crystals by the file of STIR's Generic geometry, or by our keys for
 * their coordinates. The table belongs to the pool, and a file is added to the dataset. */
void crystal_map_read(struct interfile *header, struct dataset *dataset, struct pool *pool);
