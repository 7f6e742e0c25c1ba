/* Reads a point's row of the sweep's table from its sidecar and its table of iterations. */
#pragma once

#include "app/job/point.h"

/* Fills all but the slice. What the result points to belongs to the pool. */
int summary_read_point(const struct point *point, struct pool *pool, struct point_result *result,
                       struct error *err);
