/* Every way in which STIR's model differs from the physical one. All zeros is the physical one. */
#pragma once

#include "projectors/geometry/sinogram_lines.h"

struct convention {
    enum line_convention lines;
    bool length_in_voxels;        /* line integrals count in x voxel sizes, not in mm */
    bool unit_efficiency;         /* a bin without a normalisation counts 1, not its pairs */
    bool shares_planes_evenly;    /* a normalisation's axial factor is alike for its ring pairs */
    bool ignores_time;            /* no duration or branching ratio, and no decay by default */
    bool additive_in_counts;      /* the frame's scale does not multiply the additive term */
    bool sensitivity_ignores_tof; /* as if the TOF bins covered every line from end to end */
    bool whole_tof_groups;        /* mashing leaves out the outer TOF bins that fill no group */
    bool axis_through_voxel;      /* even when the grid's size is even */
    bool disc_from_grid;          /* the field of view is the grid's disc, not what data cover */
    bool starts_from_ones;
    bool zero_unseen_voxels; /* a subset that misses a voxel sets it to zero for good */
    bool penalises_outside;  /* the penalty pulls the rim towards the zeros beyond it */
    bool undamped_osl;       /* its steps are only clamped */
    double tof_sigmas;       /* the default cut-off of the TOF weight; 0 for the usual one */
};

static inline struct convention convention_of(enum line_convention lines)
{
    if (lines == LINES_PHYSICAL)
        return (struct convention){0};
    return (struct convention){.lines = lines,
                               .length_in_voxels = true,
                               .unit_efficiency = true,
                               .shares_planes_evenly = true,
                               .ignores_time = true,
                               .additive_in_counts = true,
                               .sensitivity_ignores_tof = true,
                               .whole_tof_groups = true,
                               .axis_through_voxel = true,
                               .disc_from_grid = true,
                               .starts_from_ones = true,
                               .zero_unseen_voxels = true,
                               .penalises_outside = true,
                               .undamped_osl = true,
                               .tof_sigmas = 4};
}
