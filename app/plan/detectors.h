/* What the data say about the detectors' response: their dead time and their calibration. */
#pragma once

#include "app/plan/scan.h"

/* Replaces corrections.calibration = "header" by the factor. */
int detectors_resolve_calibration(const struct planning *planning, struct scan *scan,
                                  struct error *err);

/* Gives frames that have their times a dead_time_factor and a live_pattern. */
int detectors_plan_dead_time(const struct planning *planning, struct scan *scan, struct error *err);
/* Resolves corrections.dead_time, once all beds are planned. */
void detectors_resolve_dead_time(struct settings *settings, const struct scan *scans, int count);
