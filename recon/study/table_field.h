/* The part of space that a table of crystals sees, from which its default grid follows. */
#pragma once

#include "projectors/geometry/scanner.h"
#include "recon/corrections/pair_efficiency.h"

struct table_field {
    /* The middle of the crystals. Across the axis it is 0 unless that lies well away. */
    double middle_mm[3];
    double half_mm[3]; /* of the box that holds the field */
    double radius_mm;  /* about the middle */
    double voxel_mm;   /* half the spacing of the crystals, rounded down */
};

/* Crystals that form a ring see as far as their pairs in coincidence reach, or `least_radius_mm`,
 * but stop short of the bore where it is widest. Any others see their whole box. */
struct table_field table_field_of(const struct scanner *scanner, const struct pair_model *pairs,
                                  double least_radius_mm);
