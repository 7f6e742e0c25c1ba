/* NEMA NU 2's figures, in a result's sidecar and in the log. */
#pragma once

#include "app/report/log.h"
#include "app/report/result.h"

/* Sets the member "NEMA" of each object in `frames`, and "NEMARegions" of `details`. */
int nema_report_add(const struct volume *image, double ratio, json_t *frames, json_t *details,
                    const struct log *log, struct diagnostics *diagnostics, struct error *err);
