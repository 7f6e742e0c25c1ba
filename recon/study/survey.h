/* Figures of mu-maps and images that show a mistake in the inputs. All arrays are on the host. */
#pragma once

#include "recon/corrections/attenuation.h"
#include "recon/model/system.h"

/* Refuses a CT that cannot be in Hounsfield units. */
int survey_check_hounsfield(const float *values, int64_t count, struct error *err);

/* Refuses a map that cannot be in 1/cm, and says how one is doubtful. A map of the bed or a coil
 * may hold almost anything. */
struct map_survey {
    double typical_per_cm; /* the mean, weighted by the values, so that air does not move it */
    enum {
        MAP_PLAUSIBLE,
        MAP_EMPTY,
        MAP_TOO_FAINT,
        MAP_TOO_DENSE,
        MAP_MOSTLY_FOAM
    } doubt;
};
int survey_map(const struct mu_map *map, bool shows_patient, struct map_survey *survey,
               struct error *err);

/* Whether there is matter at or beyond the circle that fits into the map's slices. */
bool survey_map_fills_rim(const struct mu_map *map);

/* That of the nearest voxel, or 0 outside the map. */
float survey_map_value(const struct mu_map *map, const float at_mm[3]);
/* Roughly, along the level line from (x1, y1) to (x2, y2). */
double survey_map_integral(const struct mu_map *map, const float xy_mm[4], float z_mm);

/* The share of the patient's tissue where a further map has tissue too. */
double survey_map_overlap(const struct mu_map *map, const struct mu_map *patient);
/* Overwrites `inside`, on the grid, with 1 where the maps add up to more than lung and 0 elsewhere.
 */
int survey_outline(const struct mu_map *maps, int map_count, const struct grid *grid, float *inside,
                   struct error *err);

/* Counts the planes of an image, z fastest, that are all zeros; and those that the scanner sees. */
void survey_empty_planes(const struct grid *grid, const float *image, const struct scanner *scanner,
                         int *empty, int *seen_and_empty);

/* Shares of an image's total, or 0 if that is not positive. The image has x fastest. */
struct activity_survey {
    double on_rim;     /* in the outermost columns of the field of view */
    bool rim_is_hot;   /* those hold more than their share; around a patient they are cold */
    double beyond_tof; /* further from the axis than the TOF bins hold all counts */
    double tof_reach_mm;
    double outside; /* beside the matter of `inside`, which may be NULL */
};
struct activity_survey survey_activity(const struct system_options *options, const struct tof *tof,
                                       const float *image, const uint8_t *inside);
