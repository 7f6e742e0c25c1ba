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
    SCANNER_POLYGON,  /* flat blocks, each a side of a regular polygon */
    SCANNER_TABLE,    /* any positions; has no sinograms, and counts as one ring */
};

/* Crystal = ring * crystals_per_ring + position. Seen from the bed, positions grow clockwise from
 * the top, where a cylinder has position 0 and a polygon the middle of its first block. Counts
 * include virtual crystals, which stand in for gaps and record nothing. */
struct scanner {
    char name[64];
    enum scanner_shape shape;
    int rings, crystals_per_ring;
    double radius_mm; /* to the crystals' faces; of a polygon, to the middle of a block */
    double depth_mm;  /* the mean depth of interaction, added to the radius */
    double ring_pitch_mm;
    double view_offset_deg; /* turns all crystals clockwise */

    int block_crystals, block_rings; /* a block's size around and along the axis; 0: no blocks */
    int virtual_crystals;            /* the first ones of each block, around the ring */
    int virtual_rings;               /* the last ones of each block, along the axis */
    double crystal_pitch_mm;         /* within a polygon's block */
    double block_gap_mm;             /* added to the ring pitch between blocks */

    const float (*table_mm)[3]; /* SCANNER_TABLE's positions, on the host; borrowed */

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

/* These two are for cylinders and polygons. */
void scanner_position_mm(const struct scanner *scanner, int position, double xy_mm[2]);
double scanner_ring_z_mm(const struct scanner *scanner, int ring);

void scanner_crystal_mm(const struct scanner *scanner, int crystal, float xyz_mm[3]);

struct axial_extent {
    double low_mm, high_mm;
};

/* Of the crystals' centres, between which all lines run. */
struct axial_extent scanner_axial_extent(const struct scanner *scanner);

bool scanner_position_is_real(const struct scanner *scanner, int position);
bool scanner_ring_is_real(const struct scanner *scanner, int ring);

END_C_DECLS
