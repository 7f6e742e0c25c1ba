/* The share of each given background that belongs to each frame of a scan. */
#pragma once

#include "app/plan/scan.h"

/* Fills scan->given_shares, once the files have been checked. Refuses a file that cannot be shared
 * rightly. */
int given_shares_plan(const struct planning *planning, struct scan *scan, struct error *err);
