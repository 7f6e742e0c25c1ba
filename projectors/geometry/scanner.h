/* Where a scanner's crystals are, in the frame of core/grid.h. */
#pragma once

#include "core/error.h"

BEGIN_C_DECLS

enum {
    SCANNER_MAX_RINGS = 1024,
    SCANNER_MAX_CRYSTALS_PER_RING = 8192,
    SCANNER_MAX_TABLE_CRYSTALS = 1 << 22,
    SCANNER_MAX_REACH_MM = 1000000, /* of a table's coordinates */
};

enum scanner_shape {
    SCANNER_CYLINDER, /* crystals evenly spaced on a circle */
    SCANNER_POLYGON,  /* flat sides of one or more blocks, in a regular polygon */
    SCANNER_TABLE,    /* any positions; has no sinograms, and counts as one ring */
    SCANNER_MAPPED,   /* flat rings that differ only in z, with their crystals anywhere */
};

/* Crystal = ring * crystals_per_ring + position. Seen from the bed, positions grow clockwise from
 * the top, where a cylinder has position 0 and a polygon the middle of its first side. Counts
 * include virtual crystals, which stand in for gaps and record nothing. */
struct scanner {
    char name[64];
    enum scanner_shape shape;
    int rings, crystals_per_ring;
    double radius_mm; /* to the crystals' faces; of a polygon, to the middle of a side */
    double depth_mm;  /* the mean depth of interaction, added to the radius */
    double ring_pitch_mm;
    double view_offset_deg; /* turns all crystals clockwise */

    int block_crystals, block_rings; /* a block's size around and along the axis; 0: no blocks */
    int virtual_crystals;            /* the first ones of each block, around the ring */
    int virtual_rings;               /* the last ones of each block, along the axis */
    double crystal_pitch_mm;         /* within a polygon's block */
    int side_blocks;                 /* in each side of a polygon; 0 counts as 1 */
    double side_gap_mm;              /* added to the crystal pitch between a side's blocks */
    double block_gap_mm;             /* added to the ring pitch between blocks */

    const float (*table_mm)[3]; /* of a table or a map, on the host; borrowed */

    double energy_window_kev[2]; /* zeros if unknown */
    double energy_resolution;    /* FWHM at 511 keV, as a fraction; 0 if unknown */
};

/* Refuses, as an input error, a description that cannot be built. */
int scanner_check(const struct scanner *scanner, struct error *err);

static inline int scanner_crystals(const struct scanner *scanner)
{
    return scanner->rings * scanner->crystals_per_ring;
}

/* It borrows the table. */
struct scanner scanner_of_table(const float (*table_mm)[3], int crystals);

/* The box around a table's crystals. */
struct table_box {
    double middle_mm[3], half_mm[3];
};
struct table_box scanner_table_box(const struct scanner *scanner);

static inline int scanner_side_crystals(const struct scanner *scanner)
{
    return scanner->block_crystals * max_int(scanner->side_blocks, 1);
}

/* These four are for any scanner but a table. */
void scanner_position_mm(const struct scanner *scanner, int position, double xy_mm[2]);
double scanner_ring_z_mm(const struct scanner *scanner, int ring);
/* The ring pitch and the view offset of the even cylinder that is nearest to the scanner. */
double scanner_mean_pitch_mm(const struct scanner *scanner);
double scanner_cylinder_offset_deg(const struct scanner *scanner);

void scanner_crystal_mm(const struct scanner *scanner, int crystal, float xyz_mm[3]);

struct axial_extent {
    double low_mm, high_mm;
};

/* Of the crystals' centres, between which all lines run. */
struct axial_extent scanner_axial_extent(const struct scanner *scanner);

bool scanner_position_is_real(const struct scanner *scanner, int position);
bool scanner_ring_is_real(const struct scanner *scanner, int ring);

END_C_DECLS
