/* Between volumes, which lie in the patient, and images, which lie in the scanner. */
#pragma once

#include "core/grid.h"
#include "core/pose.h"
#include "core/volume.h"

/* How the patient lies in the scanner. Zeroed, it is head first supine about the origin. */
struct placement {
    enum patient_position position;
    double scanner_centre_mm[3]; /* in the patient's RAS */
    double bed_shift_mm;         /* how far the bed has since carried all volumes into the gantry */
    bool as_is;                  /* for CT: the scanner's x, y and z are the world's */
};

/* Makes it the placement of the bed position at `offset_mm`. */
static inline void placement_move_origin(struct placement *placement, double offset_mm)
{
    placement->scanner_centre_mm[2] +=
        patient_is_feet_first(placement->position) ? offset_mm : -offset_mm;
}

/* From the patient's RAS to the scanner's frame, which mirrors. */
struct pose placement_axes(const struct placement *placement);

/* A volume with its axes reordered and flipped to follow the scanner's as closely as they can. */
struct placed_volume {
    /* Exact unless the volume is oblique; then it has the sizes, and the same middle. */
    struct grid grid;
    bool oblique;
    double to_scanner_mm[3][4]; /* from the indices (x, y, z) of `grid`; always exact */
    int source_axis[3];         /* which of the volume's axes became x, y and z */
    bool flipped[3];
};

enum volume_align {
    ALIGN_AFFINE,
    ALIGN_CENTRE,     /* moved along z to the middle of the scanner */
    ALIGN_CENTRE_XYZ, /* and along x and y to its axis */
};

/* Needs no values. With a NULL placement, as for CT, the world's x, y and z are the grid's own. */
struct placed_volume placement_locate(const struct placement *placement,
                                      const struct volume *volume, enum volume_align align);
/* Copies one frame to a host image on `placed->grid`, z fastest. */
void placement_to_image(const struct placed_volume *placed, const struct volume *volume, int frame,
                        float *image);

/* The grid in the order in which it is stored. For a patient on one side x and y change places, so
 * that a volume's axes always run along R, A and S. */
struct grid placement_stored_grid(const struct placement *placement, const struct grid *grid);
/* Describes, without values, the volume for images on `grid`: x fastest as in STIR, in RAS. The
 * placement may be NULL here too. */
struct volume placement_describe(const struct placement *placement, const struct grid *grid,
                                 int frames);
/* Copies a host image, z fastest, to one frame of such a volume. */
void placement_from_image(const float *image, struct volume *volume, int frame);
