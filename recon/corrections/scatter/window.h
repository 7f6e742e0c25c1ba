/* Which scattered photons the energy window lets in.
 *
 * A photon's loss is 511 keV over its energy, less 1. Each Compton scattering adds 1 - cosine of
 * its angle to the loss. The detector's error in a photon's energy is drawn before the photon sets
 * out, which turns the blurred window into sharp limits on its loss. */
#pragma once

#include "projectors/geometry/scanner.h"

enum {
    WINDOW_ERRORS = 256
};

struct loss_limits {
    float least, most;
};

struct energy_window {
    struct loss_limits limits[WINDOW_ERRORS]; /* for equally likely errors */
    float unscattered_share;                  /* that is counted */
};

BEGIN_C_DECLS

/* A scanner without an energy resolution, or a window around 511 keV, is an input error. */
int energy_window_build(const struct scanner *scanner, struct energy_window *window,
                        struct error *err);

END_C_DECLS
