#include "projectors/geometry/sinogram_shape.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int smallest_difference(const struct segment *segment)
{
    if (segment->min_difference <= 0 && segment->max_difference >= 0)
        return 0;
    return min_int(abs(segment->min_difference), abs(segment->max_difference));
}

static int place_segments(struct sinogram_shape *shape, struct error *err)
{
    shape->planes = 0;
    for (int n = 0; n < shape->segment_count; n++) {
        struct segment *s = &shape->segments[n];

        if (s->min_difference > s->max_difference || s->min_difference <= -shape->rings ||
            s->max_difference >= shape->rings ||
            (n > 0 && s->min_difference <= s[-1].max_difference))
            return error_input(err,
                               "a segment with ring differences %d to %d overlaps another or "
                               "does not fit %d rings",
                               s->min_difference, s->max_difference, shape->rings);
        const int direct_planes = shape->rings - smallest_difference(s);
        s->first_plane = shape->planes;
        s->planes = s->min_difference == s->max_difference ? direct_planes : 2 * direct_planes - 1;
        shape->planes += s->planes;
    }
    return 0;
}

double sinogram_offset_mm(const struct scanner *scanner, const struct sinogram_shape *shape,
                          double steps)
{
    return shape->arc_bin_mm > 0 ? steps * shape->arc_bin_mm
                                 : (scanner->radius_mm + scanner->depth_mm) *
                                       sin(M_PI * steps / scanner->crystals_per_ring);
}

static int check_tangential_bins(const struct scanner *scanner, const struct sinogram_shape *shape,
                                 struct error *err)
{
    const int bins = shape->tangential_bins, crystals = scanner->crystals_per_ring;
    /* chord_positions bears this many. */
    const int most = shape->arc_bin_mm > 0 ? 4 * crystals : crystals - 1, outermost = bins / 2;
    const double radius_mm = scanner->radius_mm + scanner->depth_mm;

    if (bins < 1 || bins > most)
        return error_input(err,
                           "there are %d tangential bins; a ring of %d crystals allows 1 to %d",
                           bins, crystals, most);
    if (shape->arc_bin_mm > 0 && !(sinogram_offset_mm(scanner, shape, outermost) < radius_mm))
        return error_input(
            err,
            "%d arc-corrected bins of %g mm reach beyond the ring, whose diameter is "
            "%g mm",
            bins, shape->arc_bin_mm, 2 * radius_mm);
    return 0;
}

int sinogram_shape_complete(const struct scanner *scanner, struct sinogram_shape *shape,
                            struct error *err)
{
    const int unmashed_views = scanner->crystals_per_ring / 2;

    if (scanner->shape == SCANNER_TABLE)
        return error_input(err, "a scanner given as a table of crystals has no sinograms; use list "
                                "mode");
    if (shape->view_mashing < 1 || unmashed_views % shape->view_mashing != 0)
        return error_input(err, "a view mashing of %d does not divide the scanner's %d views",
                           shape->view_mashing, unmashed_views);
    if (check_tangential_bins(scanner, shape, err))
        return -1;
    if (shape->segment_count < 1 || shape->segment_count > SINOGRAM_MAX_SEGMENTS)
        return error_input(err, "there are %d segments; the limit is 1 to %d", shape->segment_count,
                           SINOGRAM_MAX_SEGMENTS);
    shape->rings = scanner->rings;
    shape->crystals_per_ring = scanner->crystals_per_ring;
    shape->views = unmashed_views / shape->view_mashing;
    return place_segments(shape, err);
}

int sinogram_shape_from_binning(const struct scanner *scanner,
                                const struct sinogram_binning *binning,
                                struct sinogram_shape *shape, struct error *err)
{
    const int span = binning->span, limit = binning->max_ring_difference;

    if (span < 1 || span > SINOGRAM_MAX_SEGMENTS)
        return error_input(err, "the span is %d; it must be 1 to %d", span, SINOGRAM_MAX_SEGMENTS);
    if (limit < 0 || limit >= scanner->rings)
        return error_input(err, "the maximum ring difference is %d; %d rings allow 0 to %d", limit,
                           scanner->rings, scanner->rings - 1);

    const int half = min_int(span / 2, limit), side = (int)divide_up(limit - half, span);
    *shape = (struct sinogram_shape){
        .view_mashing = binning->view_mashing,
        .tangential_bins = binning->tangential_bins,
        .segment_count = 2 * side + 1,
    };
    shape->segments[side] = (struct segment){.min_difference = -half, .max_difference = half};
    for (int n = 1; n <= side; n++) {
        const int low = half + (n - 1) * span + 1, high = min_int(low + span - 1, limit);

        shape->segments[side + n] = (struct segment){.min_difference = low, .max_difference = high};
        shape->segments[side - n] =
            (struct segment){.min_difference = -high, .max_difference = -low};
    }
    return sinogram_shape_complete(scanner, shape, err);
}

void sinogram_shape_set_views(struct sinogram_shape *shape, int views)
{
    shape->views = views;
    shape->view_mashing = (int)divide_up(shape->crystals_per_ring / 2, views);
}

bool sinogram_shape_equal(const struct sinogram_shape *a, const struct sinogram_shape *b)
{
    /* Headers round it to six digits. */
    if (fabsf(a->arc_bin_mm - b->arc_bin_mm) > 1e-4f * a->arc_bin_mm)
        return false;
    return a->rings == b->rings && a->crystals_per_ring == b->crystals_per_ring &&
           a->views == b->views && a->tangential_bins == b->tangential_bins &&
           a->segment_count == b->segment_count &&
           memcmp(a->segments, b->segments, (size_t)a->segment_count * sizeof *a->segments) == 0;
}

bool sinogram_shape_is_compressed(const struct sinogram_shape *shape)
{
    for (int n = 0; n < shape->segment_count; n++)
        if (shape->segments[n].min_difference != shape->segments[n].max_difference)
            return true;
    return shape->view_mashing > 1;
}

void sinogram_shape_describe(const struct sinogram_shape *shape, char *text, size_t size)
{
    char arc[48] = "";

    if (shape->arc_bin_mm > 0)
        snprintf(arc, sizeof arc, " (arc-corrected to %g mm)", shape->arc_bin_mm);
    snprintf(text, size,
             "%d views, %d tangential bins%s, %d planes in %d segment%s (ring "
             "differences %d to %d)",
             shape->views, shape->tangential_bins, arc, shape->planes, shape->segment_count,
             shape->segment_count == 1 ? "" : "s", shape->segments[0].min_difference,
             shape->segments[shape->segment_count - 1].max_difference);
}

int sinogram_shape_plane(const struct sinogram_shape *shape, int ring1, int ring2)
{
    const int difference = ring2 - ring1;
    int low = 0, high = shape->segment_count - 1;

    while (low < high) {
        const int middle = (low + high) / 2;
        if (difference > shape->segments[middle].max_difference)
            low = middle + 1;
        else
            high = middle;
    }
    const struct segment *s = &shape->segments[low];
    if (difference < s->min_difference || difference > s->max_difference)
        return -1;
    if (s->min_difference == s->max_difference)
        return s->first_plane + min_int(ring1, ring2);
    return s->first_plane + ring1 + ring2 - smallest_difference(s);
}
