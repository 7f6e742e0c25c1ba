#include "recon/corrections/live_time.h"

double live_time_frame_factor(const struct live_time *live, int64_t start_ms, int64_t end_ms)
{
    double scan_ms = 0, bin_ms = 0, pair_ms = 0, frame_ms = 0, frame_live_ms = 0;

    for (int64_t n = 0; n < live->interval_count; n++) {
        const struct live_interval *in = &live->intervals[n];
        const double length_ms = (double)(in->end_ms - in->start_ms);
        const double shared_ms =
            (double)max_int64(0, min_int64(end_ms, in->end_ms) - max_int64(start_ms, in->start_ms));

        scan_ms += length_ms;
        bin_ms += length_ms * in->bin;
        pair_ms += length_ms * in->module_pair;
        frame_ms += shared_ms;
        frame_live_ms += shared_ms * in->bin * in->bin * in->module_pair;
    }
    if (!(frame_live_ms > 0))
        return 1;
    return pow(bin_ms / scan_ms, 2) * (pair_ms / scan_ms) / (frame_live_ms / frame_ms);
}
