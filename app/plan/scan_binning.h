/* The bins into which a scan's events are counted. */
#pragma once

#include "app/plan/scan.h"

/* Sets scan->shape from the settings, else from a sinogram of corrections, else from the scanner.
 * Needs the scan's header, model and mode. */
int scan_choose_binning(struct settings *settings, struct scan *scan, struct error *err);

/* Sets scan->tof for data that have `data_bins` TOF bins: -1 for as many as the scanner. */
int scan_choose_tof(const struct planning *planning, struct scan *scan, int data_bins,
                    struct error *err);
