#pragma once

#include "core/portable.h"

/* As struct coarse_shape, with its arrays on the device. */
struct coarse_map {
    int view_group, tangential_group, tangential_bins, planes;
    const int32_t *coarse_plane;
    /* Coarse plane p holds fine_planes[first_fine[p]] to fine_planes[first_fine[p + 1] - 1]. */
    const int32_t *first_fine, *fine_planes;
};
