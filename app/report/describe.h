/* Tells the user a plan's geometry and units. */
#pragma once

#include "app/plan/plan.h"
#include "app/report/log.h"

void plan_describe(const struct plan *plan, const struct log *log);
