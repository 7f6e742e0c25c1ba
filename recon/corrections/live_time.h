/* Dead time as a scanner has measured it. The pattern over the detectors is that of the whole
 * scan, so that frames can share one sensitivity; each frame has its own overall level. */
#pragma once

#include "core/portable.h"

/* The mean live fractions during an interval. */
struct live_interval {
    int64_t start_ms, end_ms;
    double bin, module_pair;
};

struct live_time {
    const float *bin, *module_pair; /* over the scan, as in struct module_efficiencies */
    const struct live_interval *intervals;
    int64_t interval_count;
};

/* The correction factor that a frame needs beyond the scan's; 1 if no interval touches it. */
double live_time_frame_factor(const struct live_time *live, int64_t start_ms, int64_t end_ms);
