/* Singles rates, which the mMR counts in buckets of two blocks. */
#pragma once

#include <stdint.h>

enum {
    MMR_BUCKETS = 224
};

/* One bucket's rate at one moment, on the clock of the events. */
struct singles_report {
    int32_t time_ms, bucket;
    float per_s;
};
