/* What a header says about how a scan was taken. Nothing here identifies a person. */
#pragma once

#include "core/portable.h"

enum patient_position {
    POSITION_UNKNOWN, /* placed like POSITION_HFS */
    POSITION_HFS,
    POSITION_HFP,
    POSITION_FFS,
    POSITION_FFP,
};

/* "HFS" and so on; "" if unknown. */
const char *patient_position_name(enum patient_position position);
/* In any letter case; POSITION_UNKNOWN for any other text. */
enum patient_position patient_position_of_name(const char *name);

static inline bool patient_is_feet_first(enum patient_position position)
{
    return position == POSITION_FFS || position == POSITION_FFP;
}

static inline bool patient_is_prone(enum patient_position position)
{
    return position == POSITION_HFP || position == POSITION_FFP;
}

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
