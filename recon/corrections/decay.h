/* Isotopes, their decay over a frame, and standardised uptake values. */
#pragma once

#include "core/error.h"

struct isotope {
    const char *symbol, *element; /* "F", "fluorine" */
    int mass_number;
    double half_life_s;
    double branching_ratio; /* positrons for each decay */
};

/* Takes "F-18", "F18", "18F", "[18F]", "^18^Fluorine" and the like, in any case and also with
 * superscript digits. Any other name is an input error that lists the known ones. */
const struct isotope *isotope_find(const char *name, struct error *err);

/* The mean activity during a frame, as a share of that at time 0. The frame starts at `start_s`,
 * which may be negative. Its inverse is the frame's decay correction factor. */
double decay_frame_mean(double half_life_s, double start_s, double duration_s);

/* Turns Bq/mL at time 0 into SUV in g/mL, for a dose measured at `injection_s`. */
double decay_suv_factor(double half_life_s, double injected_mbq, double injection_s,
                        double weight_kg);
