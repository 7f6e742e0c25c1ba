/* Where a scan's activity lies, from a sample of its prompts alone. In any direction, randoms and
 * scatter change slowly from one line to the next, while the trues set in with a step at the skin.
 * Where the counts leave doubt, the answer is the larger extent. All is on the host. */
#pragma once

#include "projectors/geometry/event.h"
#include "projectors/geometry/sinogram_shape.h"

enum {
    EXTENT_MOST_SLABS = 128,
    EXTENT_CELLS = 128,
};

struct activity_extent {
    /* Infinite where the activity may go on to the end of the field of view. */
    double low_mm[3], high_mm[3];
    double radius_mm;
    /* The counts of a line through the body, less those of one beside it, along the axis. */
    int slabs;
    double first_slab_mm, slab_mm; /* the first one's middle */
    float slab_counts[EXTENT_MOST_SLABS];
    bool slabs_are_known;
    /* The counts of a line less the randoms, across x and y; NaN in cells without lines. The
     * scanner's axis lies between the two middle cells. */
    double cell_mm;
    float cell_counts[2][EXTENT_CELLS];
};

/* The shape is that of the sinogram, or holds the events' pairs; NULL for a table of crystals. */
struct extent_source {
    const struct scanner *scanner;
    const struct sinogram_shape *shape;
    bool has_scatter; /* in the model; if not, the solver takes scatter for activity too */

    const struct event *events;
    int64_t event_count;

    /* For a sinogram. It fills an array with one view that has `slices` values for each line. */
    int (*read_view)(void *context, int view, float *values, struct error *err);
    void *context;
    int slices;
};

int activity_extent_find(const struct extent_source *source, struct activity_extent *extent,
                         struct error *err);

/* The activity just beyond `z_mm`, towards the lower (0) or the upper (1) end, over that just
 * before it. NaN if the counts cannot tell. */
double activity_share_beyond(const struct activity_extent *extent, int end, double z_mm);

/* Over what width, between `at_mm` and the activity's end on that side of x or y, lines count
 * nearly as much as in the `depth_mm` before it. A body that goes on fills that room; a small
 * source and scatter do not. */
double activity_width_beyond_mm(const struct activity_extent *extent, int axis, int side,
                                double at_mm, double depth_mm);

/* What lines count in the `width_mm` beyond `at_mm` on that side of x or y, over what they count in
 * as much before it. NaN if the counts cannot tell. */
double activity_share_beside(const struct activity_extent *extent, int axis, int side, double at_mm,
                             double width_mm);
