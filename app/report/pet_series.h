/* What the DICOM series of a result says. */
#pragma once

#include "app/plan/plan.h"
#include "app/report/result.h"

/* Sets result->series, if output.dicom is set. The result needs its volume and its BIDS fields,
 * whose clock and tracer the series then shares. `provenance` has the inputs' checksums. */
int pet_series_describe(const struct plan *plan, const json_t *provenance, struct result *result,
                        struct error *err);
