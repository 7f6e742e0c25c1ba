/* What a file says about a table of crystals, besides their places. */
#pragma once

#include <stdbool.h>

/* The axes of a table. Seen from the bed, x points right in all. */
enum table_frame {
    FRAME_PETRECON,     /* y down and z out of the gantry, as in core/grid.h */
    FRAME_RIGHT_HANDED, /* y down and z into the gantry */
    FRAME_CASTOR,       /* y up and z into the gantry */
};

/* Whatever the file leaves out is zero. */
struct crystal_details {
    enum table_frame frame;
    const float (*normal)[3];      /* outward, for each crystal */
    double min_angle_deg;          /* as in struct coincidence_rule */
    double voxel_mm[3], radius_mm; /* of the image that the file suggests */
    bool tof_is_unusable; /* the file has TOF bins, but no one model fits all its crystals */
};
