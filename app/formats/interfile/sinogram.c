/* STIR's sinograms and Siemens' uncompressed ones, in any storage order and number format. */
#include "app/formats/interfile/scan.h"
#include "app/formats/sinogram_file.h"

#include <float.h>
#include <stdlib.h>

/* A tile is read as long runs of tangential bins and written as runs of planes, within L2. */
enum {
    TILE_PLANES = 64,
    TILE_BINS = 512,
    TILE_PITCH = TILE_BINS + 16, /* not a power of two, or a column would share one cache set */
};

/* Where a plane's rows of tangential bins are in a TOF slice of the file, counted in rows. */
struct plane_rows {
    int64_t first, per_view;
};

struct stored_sinogram {
    struct sinogram_file base;
    struct sinogram_storage storage;
    struct interfile_data data;
    struct mapped_file mapping;
    struct plane_rows *planes;
    struct pool pool;
};

static double stored_bytes(const struct stored_sinogram *file)
{
    return (double)sinogram_shape_lines(&file->storage.shape) * file->storage.slices *
           file->data.format.bytes;
}

static int check_kind(struct interfile *text, const struct scan_header *header,
                      enum sinogram_block block)
{
    if (interfile_is(text, "compression", "on"))
        return interfile_refuse(text,
                                "the sinogram is compressed in Siemens' own way, which cannot "
                                "be read. Expand it with Siemens' e7 tools (intfcompr) and "
                                "name the new header, or use the scan's list mode");
    if (interfile_number(text, "number of time frames", 1) > 1)
        return interfile_refuse(text, "the sinogram has several time frames; save each on its own");
    if (block == SINOGRAM_RANDOMS && !header->has_randoms)
        return interfile_refuse(text, "this sinogram has no block of randoms");
    return 0;
}

static int check_length(const struct interfile *text, const struct stored_sinogram *file)
{
    if (text->failed)
        return -1;
    return file_check_length(file->data.path, file->mapping.size, file->data.offset,
                             stored_bytes(file), text->err);
}

/* The mCT gives each TOF bin's prompts an offset of their own. */
static int check_tof_offsets(struct interfile *text, const struct stored_sinogram *file)
{
    const int64_t slice_bytes = (int64_t)stored_bytes(file) / file->storage.slices;
    const int types = interfile_randoms_part(text) - 1;

    if (types > 1 && types != file->storage.slices)
        return interfile_refuse(text, "there are %d blocks of prompts for %d TOF bins", types,
                                file->storage.slices);
    for (int part = 2; part <= types; part++) {
        const int64_t expected = file->data.offset + (part - 1) * slice_bytes;

        if (interfile_data_offset(text, part, expected) != expected)
            return interfile_refuse(text,
                                    "the TOF bins must follow each other, so \"data offset in "
                                    "bytes [%d]\" must be %lld",
                                    part, (long long)expected);
    }
    return 0;
}

static int map_block(struct interfile *text, enum sinogram_block block,
                     struct stored_sinogram *file)
{
    struct interfile_data *data = &file->data;

    if (interfile_map_data(text, data->path, &file->mapping))
        return -1;
    interfile_data(text, 1, 0, data);
    if (check_length(text, file) || check_tof_offsets(text, file))
        return -1;
    if (block == SINOGRAM_PROMPTS)
        return 0;

    /* TOF scanners store their randoms without TOF bins; the header does not say so. */
    interfile_data(text, interfile_randoms_part(text), data->offset + (int64_t)stored_bytes(file),
                   data);
    if ((double)data->offset + stored_bytes(file) > (double)file->mapping.size) {
        file->storage.slices = 1;
        file->storage.stored_slice[0] = 0;
    }
    return check_length(text, file);
}

static int locate_planes(struct stored_sinogram *file, struct error *err)
{
    const struct sinogram_storage *storage = &file->storage;
    const struct sinogram_shape *shape = &storage->shape;

    file->planes = pool_host(&file->pool, shape->planes, sizeof *file->planes, err);
    if (!file->planes)
        return -1;
    for (int n = 0; n < shape->segment_count; n++) {
        const struct segment *segment = &shape->segments[n];
        const int64_t first = (int64_t)storage->planes_before[n] * shape->views;

        for (int64_t axial = 0; axial < segment->planes; axial++)
            file->planes[segment->first_plane + axial] =
                storage->views_outside_planes
                    ? (struct plane_rows){first + axial, segment->planes}
                    : (struct plane_rows){first + axial * shape->views, 1};
    }
    return 0;
}

/* NaN if any value is not finite. */
static float checked_minimum(const float *values, int count)
{
    float minimum = FLT_MAX, poison = 0;

#pragma omp simd reduction(min : minimum) reduction(+ : poison)
    for (int i = 0; i < count; i++) {
        minimum = values[i] < minimum ? values[i] : minimum;
        poison += values[i] * 0;
    }
    return minimum + poison;
}

/* Gathers some planes of one view and slice into that view's array. Returns their minimum, or
 * minus infinity if one value is not finite. */
static float read_tiles(const struct stored_sinogram *file, int view, int slice, int first_plane,
                        float *view_values)
{
    const struct sinogram_shape *shape = &file->storage.shape;
    const struct number_format *format = &file->data.format;
    const int planes = min_int(TILE_PLANES, shape->planes - first_plane);
    const int64_t slice_start = file->storage.stored_slice[slice] * sinogram_shape_lines(shape);
    const int64_t chord_values = (int64_t)file->storage.slices * shape->planes;
    float tile[TILE_PLANES][TILE_PITCH], minimum = FLT_MAX;

    for (int first_bin = 0; first_bin < shape->tangential_bins; first_bin += TILE_BINS) {
        const int bins = min_int(TILE_BINS, shape->tangential_bins - first_bin);

        for (int p = 0; p < planes; p++) {
            const struct plane_rows rows = file->planes[first_plane + p];
            const int64_t index = slice_start + first_bin +
                                  (rows.first + view * rows.per_view) * shape->tangential_bins;

            numbers_to_floats(format,
                              file->mapping.bytes + file->data.offset + index * format->bytes,
                              format->bytes, bins, tile[p]);
            const float least = checked_minimum(tile[p], bins);
            minimum = isnan(least) ? -INFINITY : fminf(minimum, least);
        }
        for (int b = 0; b < bins; b++) {
            float *run = view_values + (first_bin + b) * chord_values +
                         (int64_t)slice * shape->planes + first_plane;

            for (int p = 0; p < planes; p++)
                run[p] = tile[p][b];
        }
    }
    return minimum;
}

static int read_views(const struct sinogram_file *base, struct view_range views, float *host,
                      float *minimum, struct error *err)
{
    const struct stored_sinogram *file = (const struct stored_sinogram *)base;
    const struct sinogram_shape *shape = &file->storage.shape;
    const int slices = file->storage.slices;
    const int64_t view_values = (int64_t)shape->tangential_bins * slices * shape->planes;
    float least = FLT_MAX;

#pragma omp parallel for collapse(3) schedule(guided) reduction(min : least)
    for (int n = 0; n < views.count; n++)
        for (int slice = 0; slice < slices; slice++)
            for (int plane = 0; plane < shape->planes; plane += TILE_PLANES)
                least = fminf(least, read_tiles(file, views.first + n * views.stride, slice, plane,
                                                host + n * view_values));
    if (isinf(least)) {
        const int64_t bad = numbers_find_non_finite(host, views.count * view_values);
        return error_input(err, "%s holds NaN or infinity, first in view %d; replace such values",
                           file->data.path, views.first + (int)(bad / view_values) * views.stride);
    }
    if (minimum)
        *minimum = least;
    return 0;
}

static const uint8_t *find_bin(const struct stored_sinogram *file, int64_t bin)
{
    const struct sinogram_shape *shape = &file->storage.shape;
    const struct plane_rows rows = file->planes[bin % shape->planes];
    const int64_t row = bin / shape->planes, chord = row / file->storage.slices;
    const int64_t index =
        file->storage.stored_slice[row % file->storage.slices] * sinogram_shape_lines(shape) +
        (rows.first + chord / shape->tangential_bins * rows.per_view) * shape->tangential_bins +
        chord % shape->tangential_bins;

    return file->mapping.bytes + file->data.offset + index * file->data.format.bytes;
}

static int read_bins(const struct sinogram_file *base, const int64_t *bins, int64_t count,
                     float *host, float *minimum, struct error *err)
{
    enum {
        GROUP = 64 /* bins whose cache misses overlap */
    };
    const struct stored_sinogram *file = (const struct stored_sinogram *)base;
    const struct number_format *format = &file->data.format;
    float least = FLT_MAX;

#pragma omp parallel for schedule(guided) reduction(min : least)
    for (int64_t first = 0; first < count; first += GROUP) {
        const int some = (int)min_int64(GROUP, count - first);
        const uint8_t *places[GROUP];

        for (int n = 0; n < some; n++) {
            places[n] = bins[first + n] < 0 ? NULL : find_bin(file, bins[first + n]);
            __builtin_prefetch(places[n]);
        }
        for (int n = 0; n < some; n++)
            if (places[n])
                numbers_to_floats(format, places[n], format->bytes, 1, &host[first + n]);
            else
                host[first + n] = 0;

        const float smallest = checked_minimum(host + first, some);
        least = isnan(smallest) ? -INFINITY : fminf(least, smallest);
    }
    if (isinf(least))
        return error_input(err, "%s holds NaN or infinity; replace such values", file->data.path);
    if (minimum)
        *minimum = least;
    return 0;
}

static void close_sinogram(struct sinogram_file *base)
{
    struct stored_sinogram *file = (struct stored_sinogram *)base;

    file_unmap(&file->mapping);
    pool_release(&file->pool);
    free(file);
}

static int open_sinogram(const struct dataset *dataset, const struct scanner *scanner,
                         enum sinogram_block block, struct sinogram_file **out, struct error *err)
{
    struct interfile text = interfile_of(dataset, err);

    if (check_kind(&text, &dataset->header, block))
        return -1;
    struct stored_sinogram *file = calloc(1, sizeof *file);
    if (!file)
        return error_failure(err, "out of host memory for %s", dataset->path);
    if (sinogram_storage_parse(&text, &dataset->header, scanner, &file->storage) ||
        map_block(&text, block, file) || locate_planes(file, err)) {
        close_sinogram(&file->base);
        return -1;
    }

    const double bytes = (double)(file->mapping.size - file->data.offset);
    file->base = (struct sinogram_file){
        .shape = &file->storage.shape,
        .slices = file->storage.slices,
        .is_doubled = !dataset->header.has_randoms && bytes == 2 * stored_bytes(file),
        .read_views = read_views,
        .read_bins = read_bins,
        .close = close_sinogram,
    };
    *out = &file->base;
    return 0;
}

static bool recognises_stir(const struct probe *probe)
{
    return interfile_scan_kind(probe->interfile) == INTERFILE_STIR_SINOGRAM;
}

const struct format stir_sinogram_format = {
    .name = "Interfile sinogram",
    .content = CONTENT_SINOGRAM,
    .suffixes = {".hs"},
    .recognises = recognises_stir,
    .open = interfile_scan_open,
    .shape = interfile_scan_shape,
    .open_sinogram = open_sinogram,
};

static bool recognises_siemens(const struct probe *probe)
{
    return interfile_scan_kind(probe->interfile) == INTERFILE_SIEMENS_SINOGRAM;
}

const struct format siemens_sinogram_format = {
    .name = "Siemens sinogram",
    .content = CONTENT_SINOGRAM,
    .suffixes = {".s.hdr"},
    .recognises = recognises_siemens,
    .open = interfile_scan_open,
    .shape = interfile_scan_shape,
    .open_sinogram = open_sinogram,
};
