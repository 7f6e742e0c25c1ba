/* The files of a CT scan, as line integrals. */
#pragma once

#include "app/config/settings.h"
#include "app/formats/volume.h"
#include "core/diagnostics.h"
#include "recon/solvers/analytic/transmission.h"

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
