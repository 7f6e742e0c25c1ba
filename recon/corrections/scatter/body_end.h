/* Guesses the activity beyond the last plane that is known. The usual level goes on through all
 * matter. What is much hotter is an organ, which soon ends: a bladder at the last ring does not
 * reach to the knees. */
#pragma once

#include "core/grid.h"

/* On the host. */
struct known_planes {
    struct grid grid;
    const float *activity, *matter; /* the latter as a share of water's density */
    const bool *is_known;           /* for each plane */
};

struct body_end {
    float *even, *hot; /* planes of the caller's, with the activity for a density of 1 */
    /* Like the section of an ellipsoid, the hot part follows a parabola along the axis. Lengths are
     * in planes. */
    float level, slope, reach;
};

/* From the planes that end at `last`, in a direction along z. `scratch` holds two planes. */
void body_end_describe(const struct known_planes *known, int last, int direction, float *scratch,
                       struct body_end *end);

/* What multiplies the hot part so many planes beyond the last. */
float body_end_hot_gain(const struct body_end *end, int planes);
