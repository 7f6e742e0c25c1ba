/* What a header says about how a scan was taken. Nothing here identifies a person. */
#pragma once

#include "core/volume.h"

/* Whatever the header leaves out is zero, empty or false. */
struct acquisition {
    enum patient_position position;
    char isotope[32]; /* as "F-18", also where the header has "^18^Fluorine" */
    char tracer[64];
    double half_life_s, branching_ratio;
    double injected_bq; /* at the time of injection */

    bool has_scan_clock;
    double scan_clock_s; /* the time of day at which the study began, since midnight */
    bool has_injection;
    double injection_s; /* since the study began: negative for an earlier injection */
    double start_s;     /* when these data begin, since the study began */
    double duration_s;  /* of list mode, only a claim: the time tags say what was recorded */

    double bed_position_mm; /* horizontal */
    double energy_window_kev[2];
};
