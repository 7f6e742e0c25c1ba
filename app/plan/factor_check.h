/* Finds the patient's attenuation in a sinogram of factors, where a map would correct it again. */
#pragma once

#include "app/plan/plan.h"
#include "recon/corrections/attenuation.h"

/* Adds a doubt for each such file. The map is in the scanner's frame. */
int factor_check_attenuation(const struct plan *plan, const struct mu_map *map,
                             struct diagnostics *diagnostics, struct error *err);
