/* A subject in another pose. */
#pragma once

#include "core/pose.h"
#include "recon/simulation/subject.h"

/* Resamples the sources, their matter and their surroundings onto grids that hold them whole.
 * `system` is the subject's, and becomes that of the moved one. The arrays belong to `pool`. */
int subject_move(const struct subject *subject, const struct pose *pose, double detector_radius_mm,
                 struct pool *pool, struct system_options *system, struct subject *moved,
                 struct error *err);
