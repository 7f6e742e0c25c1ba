/* What a result says of the head's motion: the table of poses, the sidecar's figures and the curves
 * for the preview. */
#pragma once

#include "app/plan/plan.h"
#include "app/report/log.h"
#include "app/report/result.h"

/* The result must have its volume, in which the head is looked for. */
int motion_report_add(const struct plan *plan, const struct pose_table *table,
                      struct result *result, json_t *details, const struct log *log,
                      struct error *err);
