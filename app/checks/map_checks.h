/* Mistakes in attenuation maps that would otherwise give a plausible but wrong image. */
#ifndef PETRECON_APP_CHECKS_MAP_CHECKS_H
#define PETRECON_APP_CHECKS_MAP_CHECKS_H

#include "recon/corrections/attenuation.h"

/* Refuses a CT that cannot be in Hounsfield units. */
int map_check_hounsfield(const float *values, int64_t count, struct error *err);

/* Refuses a map that is clearly in another unit than 1/cm, and warns of a doubtful one. A map of
 * the bed or a coil may hold almost anything. */
int map_check_unit(const char *path, const struct mu_map *map, bool shows_patient,
                   struct error *err);

/* Warns if the patient's map is cut off where the scanner's lines go on. */
void map_check_length(const char *path, const struct mu_map *map, const struct scanner *scanner);

/* Warns if a further map shows the patient again. */
void map_check_overlap(const char *path, const struct mu_map *map, const struct mu_map *patient);

/* Warns if the activity lies where there is no tissue. `inside` is 1 where there is. */
void map_check_activity(const float *image, const uint8_t *inside, int64_t voxels);

#endif
