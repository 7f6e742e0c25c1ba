/* The slices of a sweep's page. Points that reconstruct one scan show the same part of the same
 * plane, whatever their grids: what is bright in the preview of the first of them. */
#pragma once

#include "app/job/point.h"

/* Adds them to `results`, the report's points. An image that cannot be read has none. */
int summary_read_slices(const struct log *log, const struct point *points,
                        const struct sweep_report *report, struct point_result *results,
                        struct pool *pool, struct error *err);
