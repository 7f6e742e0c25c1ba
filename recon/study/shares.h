/* How a background that was made for one stretch of a scan divides among the frames. Scatter
 * follows the trues, and randoms follow the square of their rate. */
#pragma once

#include "core/portable.h"

/* A stretch of time, in pieces that are short enough to have a steady rate. */
struct stretch {
    struct piece {
        double duration_s, prompts, delayeds;
    } pieces[64];
    int count;
};

/* The sums of the pieces. */
struct piece stretch_total(const struct stretch *stretch);

/* The k of randoms rate = k * (trues rate)^2, at which a stretch has so many randoms. */
double randoms_constant_fit(const struct stretch *stretch, double randoms);
double stretch_randoms(const struct stretch *stretch, double constant);
