/* The calibration factor that a scan of a uniform cylinder of known activity implies. */
#ifndef PETRECON_APP_JOB_CALIBRATION_H
#define PETRECON_APP_JOB_CALIBRATION_H

#include "app/formats/volume.h"
#include "app/plan/plan.h"

#include <jansson.h>

/* Refuses settings whose image could not give the factor. */
int calibration_check(const struct plan *plan, struct error *err);

/* From the plan's finished image, adds to the sidecar's `details` the corrections.calibration at
 * which the middle of the cylinder would hold corrections.cylinder.bq_per_ml, if that is set. */
int calibration_derive(const struct plan *plan, const struct volume *image, json_t *details,
                       struct error *err);

#endif
