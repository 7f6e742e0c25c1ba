/* The poses that a simulated subject goes through. */
#pragma once

#include "app/simulate/plan.h"

/* Fills the simulation's table and its protocol's poses, if motion.rigid is a file. Each pose costs
 * a projection, so neighbouring rows that differ little are joined. */
int simulation_plan_poses(const struct planning *planning, struct simulation *simulation,
                          struct error *err);
