/* What a sinogram projector is made for: the image, the lines and the TOF kernel. */
#pragma once

#include "core/grid.h"
#include "projectors/geometry/sinogram_lines.h"
#include "projectors/geometry/tof.h"

struct sinogram_projector_options {
    struct grid grid;
    const struct sinogram_lines *lines; /* copied */
    struct tof tof;
    /* If positive, the caller cares only for voxels whose centre lies within this distance of the
     * axis: the image is zero beyond it, and what a back projection puts there is unspecified. */
    float support_radius_mm;
    bool plain_rays; /* trace each line on its own: slow, and the reference for the sheets */
    /* If positive, these let a test imitate a smaller machine. They limit a CUDA block's shared
     * memory, the floats in a CPU's vector, and the sheets that a back projection holds at a time.
     */
    int max_shared_bytes, max_lanes, max_batch_chords;
};
