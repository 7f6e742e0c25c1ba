/* For --dry-run: reads the volumes that a plan names, to refuse what the run would. */
#pragma once

#include "app/plan/plan.h"

int plan_rehearse(const struct plan *plan, struct diagnostics *diagnostics, struct error *err);
