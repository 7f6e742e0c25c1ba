/* The scanners that a header may name instead of describing, with the values of STIR's table. */
#pragma once

#include "projectors/geometry/scanner.h"

struct known_system {
    const char *name, *aliases; /* the latter as a pattern for interfile_matches */
    int rings, crystals_per_ring;
    double radius_mm, depth_mm, ring_pitch_mm;
    double arc_bin_mm;
    int block_crystals, block_rings;

    const char *preset; /* or NULL */
    int virtual_crystals, virtual_rings;
    double energy_resolution;
    struct {
        int bins;
        double bin_ps, fwhm_ps;
    } tof; /* before mashing */
    /* Only where the preset is not a cylinder. STIR takes a header's offset from the header alone.
     */
    double view_offset_deg;
};

/* By its name, an alias or its preset. An unknown one has just that name, and no rings. */
struct known_system known_system_find(const char *name);
/* Sets the virtual crystals and rings that STIR infers from the name, if the blocks fit it. */
void known_system_imply_gaps(const struct known_system *system, struct scanner *scanner);
