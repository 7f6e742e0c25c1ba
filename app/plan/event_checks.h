/* Mistakes in a list of events that only a sample of them shows. */
#pragma once

#include "app/plan/scan.h"

/* The scan must have its events and its TOF bins. */
int event_checks_run(const struct planning *planning, const struct scan *scan, struct error *err);
