/* Decides where each correction comes from, and what the image's units may then be called. */
#pragma once

#include "app/plan/plan.h"

/* Fills the scan's sources, and refuses a term that would count twice or cannot be estimated. */
int corrections_choose(const struct settings *settings, struct scan *scan, struct error *err);

/* Once all scans have their sources and frames: resolves "auto", and takes Bq/mL away from an image
 * that lacks attenuation or scatter correction. */
int corrections_resolve(struct plan *plan, struct settings *settings, struct error *err);

/* For the log and the sidecar: "randoms", and "estimated from the delayeds". */
const char *correction_name(enum correction correction);
const char *correction_describe(const struct plan *plan, enum correction correction);
