/* The attenuation maps that the settings name. They are read once, and serve every bed. */
#pragma once

#include "app/plan/plan.h"
#include "app/plan/volume_input.h"
#include "recon/corrections/attenuation.h"

/* Start it zeroed. */
struct maps_input {
    struct mu_map *maps; /* where maps_input_place last put them; a CT comes last */
    float *origins_mm;   /* along z, in the whole image's frame */
    int count;
    int patient;                  /* the others show the bed and coils */
    struct axial_extent measured; /* beyond which the patient's map was carried on */
    struct pool pool;
};

/* Refuses values that are clearly not in 1/cm, and warns of doubtful ones. */
int map_check_values(const struct volume_input *input, const struct mu_map *map, bool shows_patient,
                     struct error *err);

/* From the headers alone. Adds what the maps will need to `workload`. */
int maps_input_check(const struct plan *plan, const struct scan *scan, struct workload *workload,
                     struct error *err);

/* Does nothing if the maps are loaded. Release the input in any case. */
int maps_input_load(struct maps_input *input, const struct plan *plan,
                    struct diagnostics *diagnostics, struct error *err);
/* Moves the maps into the scanner of a bed position, or of the whole image. */
void maps_input_place(struct maps_input *input, const struct placement *placement);
/* Compares the patient's map with what a bed sees, and with the image. */
int maps_input_check_cover(const struct maps_input *input, const struct plan *plan,
                           const struct scan *scan, struct diagnostics *diagnostics,
                           struct error *err);
void maps_input_release(struct maps_input *input);
