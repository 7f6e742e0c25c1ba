/* Which crystal pairs each sinogram bin holds.
 *
 * In memory a sinogram is [view][tangential][TOF bin][plane], planes fastest: the values of one
 * chord (a view and a tangential bin) are contiguous. Planes run through the segments, in order of
 * rising ring difference. The ring difference is that of the second crystal minus the first's. */
#pragma once

#include "projectors/geometry/scanner.h"

BEGIN_C_DECLS

enum {
    SINOGRAM_MAX_SEGMENTS = 2 * SCANNER_MAX_RINGS - 1
};

struct segment {
    int min_difference, max_difference;
    int first_plane, planes;
};

struct sinogram_shape {
    int rings, crystals_per_ring;
    int view_mashing, views, tangential_bins, planes;
    /* If positive, the data are arc-corrected: a view's bins are evenly spaced, this far apart, and
     * belong to no particular crystals. */
    float arc_bin_mm;
    int segment_count;
    struct segment segments[SINOGRAM_MAX_SEGMENTS];
};

/* An odd span n gives segments of n ring differences. An even one gives n + 1 to the middle
 * segment and n to the others, as GE's span 2 does. */
struct sinogram_binning {
    int span, max_ring_difference, view_mashing, tangential_bins;
};

int sinogram_shape_from_binning(const struct scanner *scanner,
                                const struct sinogram_binning *binning,
                                struct sinogram_shape *shape, struct error *err);

/* Completes a shape in which the caller has set view_mashing, tangential_bins, arc_bin_mm,
 * segment_count and each segment's two differences, in rising order. Failures are input errors. */
int sinogram_shape_complete(const struct scanner *scanner, struct sinogram_shape *shape,
                            struct error *err);

/* Gives a complete shape any number of views. If they do not divide the scanner's, they
 * are resampled: as in STIR, view v lies at v * 180 / views degrees from the view offset.
 * `view_mashing` is then rounded up, so a bin's crystal pairs are only roughly known. */
void sinogram_shape_set_views(struct sinogram_shape *shape, int views);

/* How many unmashed views that rounding adds: 0 unless the views are resampled. */
static inline int sinogram_shape_excess_views(const struct sinogram_shape *shape)
{
    return shape->views * shape->view_mashing - shape->crystals_per_ring / 2;
}

/* Whether the bins were interpolated, so that they no longer stand for whole crystal pairs. */
static inline bool sinogram_shape_is_resampled(const struct sinogram_shape *shape)
{
    return shape->arc_bin_mm > 0 || sinogram_shape_excess_views(shape) > 0;
}

/* How far from the axis the line is that lies `steps` tangential bins from the middle one. */
double sinogram_offset_mm(const struct scanner *scanner, const struct sinogram_shape *shape,
                          double steps);

bool sinogram_shape_equal(const struct sinogram_shape *a, const struct sinogram_shape *b);
/* Whether some bin holds more than one crystal pair. */
bool sinogram_shape_is_compressed(const struct sinogram_shape *shape);
/* For messages: "252 views, 344 tangential bins, 837 planes in 11 segments (...)". */
void sinogram_shape_describe(const struct sinogram_shape *shape, char *text, size_t size);

/* The plane of a ring pair, or -1 if no segment holds it. */
int sinogram_shape_plane(const struct sinogram_shape *shape, int ring1, int ring2);

/* Without TOF bins. */
static inline int64_t sinogram_shape_lines(const struct sinogram_shape *shape)
{
    return (int64_t)shape->views * shape->tangential_bins * shape->planes;
}

/* Views first, first + stride, ... An array for them holds only those, one after the other. */
struct view_range {
    int first, stride, count;
};

/* The place among all chords of chord n in such an array. */
PORTABLE int view_range_chord(struct view_range views, int tangential_bins, int n)
{
    return (views.first + n / tangential_bins * views.stride) * tangential_bins +
           n % tangential_bins;
}

/* The positions of a chord's two crystals, for an unmashed view. `tangential` counts from 0. */
PORTABLE void chord_positions(int crystals_per_ring, int tangential_bins, int view, int tangential,
                              int position[2])
{
    const int t = tangential - tangential_bins / 2, n = crystals_per_ring;

    /* The shifts round down, also for negative t. */
    position[0] = (view + (t >> 1) + n) % n;
    position[1] = (view - ((t + 1) >> 1) + n / 2 + n) % n;
}

struct chord {
    int view;       /* unmashed */
    int tangential; /* from 0; -1 if the pair lies outside the sinogram */
    bool swapped;   /* the chord runs from the second crystal to the first */
};

/* The inverse of chord_positions. */
PORTABLE struct chord chord_of_positions(int crystals_per_ring, int tangential_bins, int first,
                                         int second)
{
    const int n = crystals_per_ring, t = (first - second + n) % n - n / 2;
    const int turn = (first - (t >> 1) + n) % n;
    const bool swapped = turn >= n / 2;
    const int tangential = (swapped ? -t : t) + tangential_bins / 2;
    const bool inside = first != second && tangential >= 0 && tangential < tangential_bins;
    const struct chord chord = {swapped ? turn - n / 2 : turn, inside ? tangential : -1, swapped};

    return chord;
}

END_C_DECLS
