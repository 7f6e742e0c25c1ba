/* What the headers of DICOM series decide in a plan. */
#pragma once

#include "app/plan/plan.h"

/* Places the scan's scanner by image.scanner_centre_from, if that is set. The scan must have its
 * scanner and the rest of its placement. */
int series_place_scanner(const struct planning *planning, struct scan *scan, struct error *err);

/* Resolves data.ct_kvp, and checks that the maps, the scanner and output.dicom_like share their
 * coordinates. The plan's first scan must be placed at the bed offset 0. */
int series_check_inputs(const struct planning *planning, struct plan *plan, struct error *err);

/* Refuses an image that output.dicom cannot hold. */
int series_check_output(const struct plan *plan, struct error *err);
