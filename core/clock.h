#pragma once

#include <time.h>

/* Seconds from an arbitrary start; never runs backwards. */
static inline double clock_now_s(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
