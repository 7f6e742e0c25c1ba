/* The sheet method's view of a sinogram, on both backends.
 *
 * All lines of a chord lie in one vertical plane and, unless z dominates, cross the same planes of
 * voxels at the same x and y. The chord's sheet holds the image interpolated there: a sample for
 * each crossing, and in it a row for each z. Joseph's method is then linear interpolation between
 * two rows. Samples run towards a line's first end, as TOF bins do. */
#pragma once

#include "projectors/geometry/line_gains.h"
#include "projectors/geometry/sinogram_options.h"
#include "projectors/geometry/tof_moments.h"

BEGIN_C_DECLS

struct sheet_chord {
    int axis, samples;    /* x or y, whichever dominates */
    int first, direction; /* sample s lies in plane first + s * direction of that axis */
    float at_zero, slope; /* and at voxel at_zero + plane * slope of the other */
    float start, step;    /* and start + s * step of the length beyond the middle */
    float length_mm;
    float steep_rise_mm; /* z dominates a line that rises this much or more */
};

struct sheet_plane {
    float middle_row; /* the voxel coordinate in z */
    float rise_mm;    /* from the second end to the first */
};

/* Small enough to pass to a kernel by value; the arrays are on the device. */
struct sheet_geometry {
    struct grid grid;
    int tangential_bins, plane_count;
    int most_samples; /* of any chord */
    int slices;       /* values for each line */
    float rows_per_mm, bins_per_mm;
    float largest_rise_mm;
    const struct sheet_chord *chords; /* [view][tangential] */
    const struct sheet_plane *planes;
    struct tof_moments moments;
};

/* Sets all but the arrays. Returns false if sheets cannot stand in for rays. */
bool sheet_geometry_describe(const struct sinogram_projector_options *options,
                             struct sheet_geometry *geometry);
/* Adds the arrays, which belong to `pool`. */
int sheet_geometry_build(const struct sinogram_projector_options *options, struct pool *pool,
                         struct sheet_geometry *geometry, struct error *err);
int64_t sheet_geometry_bytes(const struct sinogram_lines *lines);

/* Whether some line of the view that matters is left out of the sheets, because z dominates. */
bool sheet_view_has_steep_lines(const struct sinogram_projector_options *options,
                                const struct sheet_geometry *geometry, int view);

/* The planes in order of two keys, in a device array from `pool`; NULL on failure. */
typedef void sheet_plane_keys(const struct sheet_geometry *geometry, struct sheet_plane plane,
                              float keys[2]);
const int32_t *sheet_plane_order(const struct sinogram_lines *lines,
                                 const struct sheet_geometry *geometry, sheet_plane_keys *keys_of,
                                 struct pool *pool, struct error *err);

/* Chord n of an array for `views`, and where its values begin. */
PORTABLE struct sheet_chord sheet_chord_of(const struct sheet_geometry *geometry,
                                           struct view_range views, int n)
{
    return geometry->chords[view_range_chord(views, geometry->tangential_bins, n)];
}

PORTABLE int64_t sheet_first_value(const struct sheet_geometry *geometry,
                                   const struct line_gains *gains, int n)
{
    return (int64_t)n * geometry->slices * geometry->plane_count +
           n / geometry->tangential_bins * gains->view_gap;
}

/* The two columns of voxels that a sample lies between. One outside the grid has no weight, and the
 * index of another. */
struct sheet_columns {
    int index[2]; /* x * size[1] + y */
    float weight[2];
};

PORTABLE struct sheet_columns sheet_columns_of(const struct grid *grid,
                                               const struct sheet_chord *chord, int sample)
{
    const int plane = chord->first + sample * chord->direction;
    const int size = chord->axis == 0 ? grid->size[1] : grid->size[0];
    const float across = fmaf((float)plane, chord->slope, chord->at_zero), below = floorf(across);
    struct sheet_columns columns;

    for (int side = 0; side < 2; side++) {
        const int voxel = (int)below + side, inside = max_int(0, min_int(voxel, size - 1));
        const float weight = side ? across - below : 1 - (across - below);

        columns.weight[side] = voxel == inside ? weight : 0;
        columns.index[side] =
            chord->axis == 0 ? plane * grid->size[1] + inside : inside * grid->size[1] + plane;
    }
    return columns;
}

/* Sample s of a line lies at row + s * row_step. Samples begin to end - 1 are those within a row of
 * the grid, give or take rounding; there are none if z dominates. */
struct sheet_line {
    int begin, end;
    float row, row_step;
    float length_mm, step_mm;
};

PORTABLE float sheet_length_mm(const struct sheet_chord *chord, float rise_mm)
{
    return sqrtf(fmaf(rise_mm, rise_mm, chord->length_mm * chord->length_mm));
}

/* The first sample at or beyond `position`, held within `begin` and `end`. */
PORTABLE int sheet_sample_from(float position, int begin, int end)
{
    return position > (float)begin ? (position < (float)end ? (int)ceilf(position) : end) : begin;
}

/* The part of a line in samples `begin` to `end` - 1. */
PORTABLE struct sheet_line sheet_line_of(const struct sheet_geometry *geometry,
                                         const struct sheet_chord *chord, struct sheet_plane plane,
                                         int begin, int end)
{
    const float rise = plane.rise_mm * geometry->rows_per_mm, top = (float)geometry->grid.size[2];
    /* With a stop radius, a sample may lie one step beyond an end. */
    const float reach = (0.5f + chord->step) * fabsf(rise);
    struct sheet_line line;

    line.begin = begin;
    line.end = end;
    line.row = fmaf(chord->start, rise, plane.middle_row);
    line.row_step = chord->step * rise;
    line.length_mm = sheet_length_mm(chord, plane.rise_mm);
    line.step_mm = chord->step * line.length_mm;
    if (fabsf(plane.rise_mm) >= chord->steep_rise_mm) {
        line.end = begin;
    } else if (plane.middle_row - reach <= -1 || plane.middle_row + reach >= top) {
        const float low = (-1 - line.row) / line.row_step, high = (top - line.row) / line.row_step;

        line.begin = sheet_sample_from(line.row_step > 0 ? low : high, begin, end);
        line.end = line.row_step == 0
                       ? line.begin
                       : sheet_sample_from(line.row_step > 0 ? high : low, line.begin, end);
    }
    return line;
}

/* Sample s lies at bin + s * bin_step, where whole numbers are the centres of the TOF bins. */
struct sheet_times {
    float bin, bin_step;
};

PORTABLE struct sheet_times sheet_times_of(const struct sheet_geometry *geometry,
                                           const struct sheet_chord *chord, float length_mm)
{
    const float bins = length_mm * geometry->bins_per_mm;
    const struct sheet_times times = {
        fmaf(chord->start, bins, 0.5f * (float)(geometry->slices - 1)), chord->step * bins};

    return times;
}

END_C_DECLS
