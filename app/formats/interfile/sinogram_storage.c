/* The order of the bins in STIR's and Siemens' files. */
#include "app/formats/interfile/scan.h"

#include <stdlib.h>
#include <string.h>

static int read_views(struct interfile *header, const struct scanner *scanner,
                      const struct sinogram_shape *shape, const char *key)
{
    const int views = interfile_size(header, key);
    const int unmashed = scanner->crystals_per_ring / 2;
    const bool is_resampled = shape->arc_bin_mm > 0 || unmashed % views != 0;

    /* Simulators bin their even lines as finely as they like. */
    if (views > (shape->arc_bin_mm > 0 ? SCANNER_MAX_CRYSTALS_PER_RING : unmashed) ||
        (is_resampled && scanner->shape == SCANNER_MAPPED))
        interfile_set_error(header, "%d views do not fit the %d crystals per ring of \"%s\"", views,
                            scanner->crystals_per_ring, scanner->name);
    return views;
}

static int read_stir_axes(struct interfile *header, struct sinogram_storage *storage)
{
    const bool view_third = interfile_is(header, "matrix axis label [3]", "view");
    const char *const labels[][2] = {
        {"matrix axis label [2]", view_third ? "axial coordinate" : "view"},
        {"matrix axis label [3]", view_third ? "view" : "axial coordinate"},
        {"matrix axis label [4]", "segment"},
        {"matrix axis label [5]", "timing positions|"},
    };

    storage->views_outside_planes = view_third;
    for (int n = 0; n < COUNT_OF(labels); n++)
        if (!interfile_is(header, labels[n][0], labels[n][1]))
            return interfile_refuse(header,
                                    "the matrix axis labels must be tangential coordinate, then "
                                    "view and axial coordinate in either order, segment and "
                                    "timing positions");
    return 0;
}

/* In the order of the file. */
struct stored_segments {
    int count;
    int low[SINOGRAM_MAX_SEGMENTS], high[SINOGRAM_MAX_SEGMENTS], planes[SINOGRAM_MAX_SEGMENTS];
};

static void list_segments(struct interfile *header, struct stored_segments *s)
{
    const bool view_third = interfile_is(header, "matrix axis label [3]", "view");

    s->count = (int)interfile_integer(header, "matrix size [4]", 1, SINOGRAM_MAX_SEGMENTS, 0);
    interfile_integers(header, "minimum ring difference per segment", s->count, s->low);
    interfile_integers(header, "maximum ring difference per segment", s->count, s->high);
    interfile_integers(header, view_third ? "matrix size [2]" : "matrix size [3]", s->count,
                       s->planes);
    /* A single slice is one level plane, whichever ring differences went into it. */
    if (s->count == 1 && s->planes[0] == 1 && s->low[0] == -s->high[0])
        s->low[0] = s->high[0] = 0;
}

int sinogram_storage_rings(const struct interfile *header)
{
    struct interfile quiet = *header;
    struct stored_segments s;

    quiet.err = &(struct error){0};
    list_segments(&quiet, &s);

    const int64_t rings = (int64_t)s.planes[0] + abs(s.low[0]);
    for (int n = 0; n < s.count; n++)
        if (s.low[n] != s.high[n] || (int64_t)s.planes[n] + abs(s.low[n]) != rings)
            return 0;
    return quiet.failed || rings > SCANNER_MAX_RINGS ? 0 : (int)rings;
}

static int read_stir_segments(struct interfile *header, const struct scanner *scanner,
                              struct sinogram_storage *storage)
{
    struct sinogram_shape *shape = &storage->shape;
    struct stored_segments stored;
    int segment_at[SINOGRAM_MAX_SEGMENTS];

    list_segments(header, &stored);

    const int count = stored.count, *low = stored.low, *high = stored.high, *planes = stored.planes;
    if (header->failed)
        return -1;
    shape->segment_count = count;
    for (int place = 0; place < count; place++) {
        int rank = 0; /* by ring difference */

        for (int n = 0; n < count; n++)
            rank += low[n] < low[place] || (low[n] == low[place] && n < place);
        segment_at[place] = rank;
        shape->segments[rank] =
            (struct segment){.min_difference = low[place], .max_difference = high[place]};
    }
    if (sinogram_shape_complete(scanner, shape, header->err))
        return error_context(header->err, "%s", header->path);

    for (int place = 0, before = 0; place < count; before += planes[place++]) {
        const int expected = shape->segments[segment_at[place]].planes;

        if (planes[place] != expected && planes[place] == 2 * expected - 1 &&
            low[place] == high[place])
            return interfile_refuse(
                header,
                "the maximum ring difference leaves only the difference %d in a "
                "segment, whose planes STIR then spreads beyond the scanner; "
                "make the sinogram with a maximum that is one smaller or larger",
                low[place]);
        if (planes[place] != expected)
            return interfile_refuse(header,
                                    "the segment with ring differences %d to %d has %d axial "
                                    "positions, where %d rings give %d",
                                    low[place], high[place], planes[place], shape->rings, expected);
        storage->planes_before[segment_at[place]] = before;
    }
    return 0;
}

static int read_stir_tof_order(struct interfile *header, struct sinogram_storage *storage)
{
    const int slices = storage->slices, lowest = -(slices / 2), highest = lowest + slices - 1;
    int bins[SCAN_MAX_TOF_BINS];

    for (int place = 0; place < slices; place++) {
        bins[place] = lowest + place;
        storage->stored_slice[place] = -1;
    }
    if (slices > 1 && interfile_has(header, "TOF bin order"))
        interfile_integers(header, "TOF bin order", slices, bins);
    for (int place = 0; place < slices; place++) {
        const int bin = bins[place];

        if (bin < lowest || bin > highest || storage->stored_slice[bin - lowest] >= 0)
            return interfile_refuse(header, "\"TOF bin order\" must list each of %d to %d once",
                                    lowest, highest);
        storage->stored_slice[bin - lowest] = place;
    }
    return header->failed ? -1 : 0;
}

static int parse_stir(struct interfile *header, const struct scanner *scanner,
                      struct sinogram_storage *storage)
{
    if (read_stir_axes(header, storage))
        return -1;
    storage->shape.tangential_bins = interfile_size(header, "matrix size [1]");
    storage->shape.view_mashing = 1;
    const int views =
        read_views(header, scanner, &storage->shape,
                   storage->views_outside_planes ? "matrix size [3]" : "matrix size [2]");
    if (read_stir_segments(header, scanner, storage))
        return -1;
    sinogram_shape_set_views(&storage->shape, views);
    return read_stir_tof_order(header, storage);
}

/* The segment table is not read: list-mode headers have one of another span than their own. */
static int parse_siemens(struct interfile *header, bool listmode, const struct scanner *scanner,
                         struct sinogram_storage *storage)
{
    struct sinogram_binning binning;

    if (!listmode && interfile_is(header, "matrix axis label [2]", "plane|sinogram planes|z"))
        return interfile_refuse(header,
                                "the axes must be bin, projection and plane, in that order");
    binning.span = interfile_size(header, "axial compression");
    binning.max_ring_difference =
        (int)interfile_integer(header, "maximum ring difference", 0, INT16_MAX, -1);
    binning.view_mashing = 1;
    const int views = read_views(header, scanner, &storage->shape,
                                 listmode ? "number of views" : "matrix size [2]");
    binning.tangential_bins =
        interfile_size(header, listmode ? "number of projections" : "matrix size [1]");
    const int planes = listmode ? 0 : interfile_size(header, "matrix size [3]");
    if (header->failed)
        return -1;
    const float arc_bin_mm = storage->shape.arc_bin_mm;
    if (sinogram_shape_from_binning(scanner, &binning, &storage->shape, header->err))
        return error_context(header->err, "%s", header->path);
    storage->shape.arc_bin_mm = arc_bin_mm;
    if (sinogram_shape_complete(scanner, &storage->shape, header->err))
        return error_context(header->err, "%s", header->path);
    if (!listmode && planes != storage->shape.planes)
        return interfile_refuse(header,
                                "there are %d planes, where %d rings at span %d and ring "
                                "differences up to %d give %d",
                                planes, scanner->rings, binning.span, binning.max_ring_difference,
                                storage->shape.planes);
    sinogram_shape_set_views(&storage->shape, views);
    sinogram_storage_order_as_siemens(storage);
    return 0;
}

int sinogram_storage_parse(struct interfile *header, const struct scan_header *scan,
                           const struct scanner *scanner, struct sinogram_storage *storage)
{
    if (scan->arc_bin_mm < 0)
        return interfile_refuse(
            header, "arc-corrected data need \"effective central bin size (cm)\"; if "
                    "these are not arc-corrected, add \"applied corrections := {None}\"");
    interfile_check_scanner(header, scan, scanner);
    if (header->failed)
        return -1;
    memset(storage, 0, sizeof *storage);
    storage->slices = tof_slices(&scan->tof);
    storage->shape.arc_bin_mm = (float)scan->arc_bin_mm;
    if (interfile_scan_kind(header) == INTERFILE_STIR_SINOGRAM)
        return parse_stir(header, scanner, storage);
    return parse_siemens(header, scan->has_events, scanner, storage);
}
