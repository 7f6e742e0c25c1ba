/* The Siemens mMR, for tests and benchmarks that read no preset. */
#pragma once

#include "projectors/geometry/scanner.h"

static inline struct scanner mmr_scanner(void)
{
    return (struct scanner){
        .rings = 64,
        .crystals_per_ring = 504,
        .radius_mm = 328,
        .depth_mm = 7,
        .ring_pitch_mm = 4.0625,
        .block_crystals = 9,
        .block_rings = 8,
        .virtual_crystals = 1,
    };
}
