/* What a plan holds for CT data. */
#pragma once

#include "app/plan/planning.h"
#include "recon/solvers/analytic/fbp.h"

/* Checks the settings and headers, resolves the defaults, and fills all but the projections. */
int ct_plan_fill(const struct planning *planning, struct ct_problem *problem, struct error *err);
