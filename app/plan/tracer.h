/* What is known of the tracer, from the `study` settings or else the scans' headers. */
#pragma once

#include "app/config/settings.h"

/* Whatever is not known is zero, empty or false. */
struct tracer {
    char radionuclide[32]; /* as BIDS writes it: "F18" */
    double half_life_s, branching_ratio;
    double injected_mbq;
    bool has_injection;
    double injection_s; /* after time zero */
};

/* Adds the isotope and the dose of one more header to a tracer, which starts zeroed. Refuses a
 * header that contradicts itself, the settings or the headers before. */
int tracer_identify(const struct settings *settings, const struct acquisition *header,
                    struct tracer *tracer, struct error *err);
