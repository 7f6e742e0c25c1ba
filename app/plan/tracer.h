/* What is known of the tracer, from the `study` settings or else the scan's header. */
#pragma once

#include "app/config/settings.h"

#include <time.h>

/* Whatever is not known is zero, empty or false. */
struct tracer {
    char radionuclide[32]; /* as BIDS writes it: "F18" */
    double half_life_s, branching_ratio;
    double header_half_life_s; /* which study.isotope may have overruled */
    double injected_mbq;
    bool has_injection;
    double injection_s; /* after time zero */
};

int tracer_identify(const struct settings *settings, const struct acquisition *header,
                    struct tracer *tracer, struct error *err);

/* Whether the text is "hh:mm:ss". */
bool time_of_day_read(const char *text, struct tm *clock);
