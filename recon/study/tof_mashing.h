/* Summing neighbouring TOF bins into wider ones. */
#pragma once

#include "projectors/geometry/event.h"
#include "projectors/geometry/tof.h"

/* How many bins are left. Those of events run from -n to n, so an even number loses one. */
int tof_mashed_bins(int bins, int mashing, bool events);

/* The mashing must be odd. */
void tof_mash_events(struct event *events, int64_t count, int mashing);

/* Sums each `mashing` rows of `planes` values in `fine` into one of the `rows` in `mashed`. */
void tof_mash_rows(const float *fine, int64_t rows, int64_t planes, int mashing, float *mashed);
