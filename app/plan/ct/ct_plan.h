/* A CT scan's geometry, grid and projections, from the settings and their files. */
#pragma once

#include "app/formats/volume.h"
#include "app/plan/planning.h"
#include "recon/solvers/analytic/transmission.h"

/* Checks the settings and headers, resolves the defaults, and fills all but the projections. */
int ct_plan_fill(const struct planning *planning, struct ct_problem *problem, struct error *err);

/* Resolves the defaults in the settings. The geometry has only the views that ct.views keeps, and
 * they belong to the pool. */
int ct_geometry_read(const struct planning *planning, struct ct_geometry *geometry,
                     struct error *err);

/* The key that the views' angles come from, for messages. */
const void *ct_geometry_source(const struct settings *settings);

struct ct_projections {
    const float *integrals; /* of the geometry's views; within `file` */
    struct transmission_faults faults;
    struct volume file;
};

/* Checks the headers of the flats and darks. */
int ct_projections_check(const struct settings *settings, const struct ct_geometry *geometry,
                         struct error *err);

/* Release `projections` in any case. */
int ct_projections_read(const struct settings *settings, const struct ct_geometry *geometry,
                        struct ct_projections *projections, struct diagnostics *diagnostics,
                        struct error *err);
/* Accepts a zeroed struct, and leaves one. */
void ct_projections_release(struct ct_projections *projections);
