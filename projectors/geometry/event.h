#pragma once

#include "core/portable.h"

#include <stdint.h>

/* One coincidence. Swapping the crystals and negating the bin gives the same event. */
struct event {
    int32_t crystal[2];
    int32_t tof_bin; /* signed, positive towards crystal[0]; 0 without time of flight */
};

enum {
    EVENT_BIN_VALUES = 1 << 12, /* TOF bins lie within half of this from 0 */
    EVENT_MAX_POSES = 1 << 19,
};

/* An event of a body that moves carries the number of its pose above its TOF bin, so that the two
 * stay together however events are dealt and sorted. */
PORTABLE struct event event_with_pose(struct event event, int pose)
{
    event.tof_bin += pose * EVENT_BIN_VALUES;
    return event;
}

PORTABLE int event_pose(struct event event)
{
    return (event.tof_bin + EVENT_BIN_VALUES / 2) / EVENT_BIN_VALUES;
}

PORTABLE int64_t crystal_pair_count(int64_t crystals)
{
    return crystals * (crystals - 1) / 2;
}

/* Pair k of n crystals joins crystal k mod n to the one k / n + 1 further on. Those below
 * crystal_pair_count all differ. */
PORTABLE struct event event_of_crystal_pair(int64_t n, int64_t k, int tof_bin)
{
    const struct event event = {{(int32_t)(k % n), (int32_t)((k % n + k / n + 1) % n)}, tof_bin};

    return event;
}
