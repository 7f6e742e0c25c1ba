/* The figures that the `metrics` settings ask for, in a result's sidecar and in the log. */
#pragma once

#include "app/plan/metrics_input.h"
#include "app/report/log.h"
#include "app/report/result.h"

/* Sets the member "Metrics" of `details`: an object for each of the image's frames, as
 * docs/metrics.md describes it. Adds the regions' curves to the result's files. */
int metrics_add(const struct metrics_input *input, const struct plan *plan, struct result *result,
                json_t *details, const struct log *log, struct diagnostics *diagnostics,
                struct error *err);
