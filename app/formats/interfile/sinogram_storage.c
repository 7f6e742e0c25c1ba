/* The order of the bins in STIR's and Siemens' files. */
#include "app/formats/interfile/scan.h"

#include <string.h>

static int read_views(struct interfile *header, const struct scanner *scanner, const char *key)
{
    const int views = interfile_size(header, key);

    if (views > scanner->crystals_per_ring / 2)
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

static int read_stir_segments(struct interfile *header, const struct scanner *scanner,
                              struct sinogram_storage *storage)
{
    struct sinogram_shape *shape = &storage->shape;
    const int count =
        (int)interfile_integer(header, "matrix size [4]", 1, SINOGRAM_MAX_SEGMENTS, 0);
    int low[SINOGRAM_MAX_SEGMENTS], high[SINOGRAM_MAX_SEGMENTS], planes[SINOGRAM_MAX_SEGMENTS];
    int segment_at[SINOGRAM_MAX_SEGMENTS];

    interfile_list(header, "minimum ring difference per segment", count, low);
    interfile_list(header, "maximum ring difference per segment", count, high);
    interfile_list(header, storage->views_outside_planes ? "matrix size [2]" : "matrix size [3]",
                   count, planes);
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
        interfile_list(header, "TOF bin order", slices, bins);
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
    if (!interfile_has(header, "applied corrections"))
        return interfile_refuse(header, "without the key \"applied corrections\" STIR takes data "
                                        "as arc-corrected; if these are not, add \"applied "
                                        "corrections := {None}\"");
    if (read_stir_axes(header, storage))
        return -1;
    storage->shape.tangential_bins = interfile_size(header, "matrix size [1]");
    storage->shape.view_mashing = 1;
    const int views = read_views(
        header, scanner, storage->views_outside_planes ? "matrix size [3]" : "matrix size [2]");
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
    const int views = read_views(header, scanner, listmode ? "number of views" : "matrix size [2]");
    binning.tangential_bins =
        interfile_size(header, listmode ? "number of projections" : "matrix size [1]");
    const int planes = listmode ? 0 : interfile_size(header, "matrix size [3]");
    if (header->failed)
        return -1;
    if (sinogram_shape_from_binning(scanner, &binning, &storage->shape, header->err))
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
    if (strcasestr(interfile_text(header, "applied corrections"), "arc"))
        return interfile_refuse(header, "arc-corrected data are not supported; use the sinogram "
                                        "from before arc correction");
    interfile_check_scanner(header, scanner);
    if (header->failed)
        return -1;
    memset(storage, 0, sizeof *storage);
    storage->slices = tof_slices(&scan->tof);
    if (interfile_scan_kind(header) == INTERFILE_STIR_SINOGRAM)
        return parse_stir(header, scanner, storage);
    return parse_siemens(header, scan->has_events, scanner, storage);
}
