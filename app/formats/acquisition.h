/* What a header says about how a scan was taken. Only the date could help to identify a person, and
 * it is never written. */
#pragma once

#include "core/volume.h"
#include "recon/corrections/singles.h"

/* Whatever the header leaves out is zero, empty or false. */
struct acquisition {
    enum patient_position position;
    bool position_is_partial;    /* it gives one half, and the other is head first or supine */
    bool position_is_unreadable; /* it gives one that is none of the eight */
    char isotope[32];            /* as "F-18", also where the header has "^18^Fluorine" */
    char tracer[64];
    double half_life_s, branching_ratio;
    double injected_bq; /* at the time of injection */

    bool has_scan_clock;
    double scan_clock_s; /* the time of day at which the study began, since midnight */
    double scan_zone_s;  /* of that clock, east of UTC */
    double scan_date_s;  /* the midnight before it, since 1970 */
    bool has_injection;
    double injection_s; /* since the study began: negative for an earlier injection */
    double start_s;     /* when these data begin, since the study began */
    double duration_s;  /* of list mode, only a claim: the time tags say what was recorded */

    double bed_position_mm; /* horizontal; it falls as the bed moves into the gantry */
    double energy_window_kev[2];

    float singles_per_s[MMR_BUCKETS]; /* the means over a sinogram's time */
    double loss_factor;               /* corrects for counts that the electronics dropped */
};
