/* Refuses settings that these data cannot serve. */
#pragma once

#include "app/plan/plan.h"

/* For a bed that has its frames and its grid. */
int requirements_of_scan(const struct plan *plan, const struct scan *scan, struct error *err);
/* For the whole: what is to be saved, derived or written into the sidecar. */
int requirements_of_study(const struct plan *plan, struct error *err);
