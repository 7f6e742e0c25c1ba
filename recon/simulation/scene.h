/* What an ideal scanner sees of some sources in attenuating matter, at one bed position.
 *
 * True and scattered counts are linear in the activity. So each source's scatter is simulated once,
 * and any moment or frame is a weighted sum of the sources. */
#pragma once

#include "recon/corrections/pair_efficiency.h"
#include "recon/model/system.h"
#include "recon/model/term.h"

/* The same sources and their matter on the host, on a grid that may reach beyond the system's. */
struct scene_scatter {
    struct grid grid;
    float *const *sources;
    const float *mu_per_cm;
    double counts; /* about as many as the scan will have; they set the precision */
};

struct scene_options {
    struct system_options system;
    const float *const *sources; /* images on the device; borrowed */
    int source_count;
    const float *mu_per_cm;              /* on the host and on the same grid; NULL for none */
    const struct scene_scatter *scatter; /* NULL for none */
    /* On the host, a relative singles rate for each crystal of a layout with sinograms; NULL for
     * equal ones. */
    const float *singles;
    const struct pair_model *pairs; /* of a table of crystals; NULL for equal ones */
    bool solid_angle;               /* pairs count by it */
};

struct scene;

int scene_create(const struct layout *layout, const struct scene_options *options,
                 struct scene **out, struct error *err);
void scene_destroy(struct scene *scene);

/* Expected counts. The terms belong to the scene, and last until it is next exposed. */
struct scene_counts {
    struct term *randoms;    /* without TOF bins; NULL if there are none */
    struct term *scatter;    /* or NULL */
    struct term *background; /* their sum, or NULL */
    struct term *prompts;
};

/* With a weight for each source, which turns its projection in mm into counts, and the number of
 * randoms in all. With NULL weights there are only randoms. */
int scene_expose(struct scene *scene, const double *weights, double randoms,
                 struct scene_counts *counts, struct error *err);
