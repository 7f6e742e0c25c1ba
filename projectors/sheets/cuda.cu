/* Fits the sheet method to a card. */
#include "projectors/sheets/cuda.cuh"

#include <float.h>

enum {
    MOST_BLOCKS = 3,       /* on a multiprocessor: one computes while another moves its sheet */
    RESERVED_BYTES = 1280, /* of each block, for the driver and our reductions */
    ENOUGH_SAMPLES = 96,   /* to outweigh the setting up of a line */
    MOST_SAMPLES = 1024,   /* limits the drift of a TOF offset */
    MEMORY_SHARE = 64,     /* a batch takes at most this part of the card's memory */
    STRIP_ROWS = 24,
};

/* Makes room for as many blocks as leave a piece enough samples. */
static sheet_pieces cut(const sheets *sheets, bool forward, bool tiled)
{
    const sheet_geometry &geometry = sheets->geometry;
    const int rows = geometry.grid.size[2], multiple = tiled ? WARP : 1;
    const int whole =
        (int)divide_up(min_int(geometry.most_samples, MOST_SAMPLES), multiple) * multiple;
    /* Plainly stored, two samples share the margin between them. */
    const int stride = tiled ? rows + 2 * SHEET_MARGIN_ROWS : (rows + SHEET_MARGIN_ROWS) | 1;
    int blocks = MOST_BLOCKS + 1, samples = 0;

    while (blocks > 1 && samples < min_int(whole, tiled ? multiple : ENOUGH_SAMPLES)) {
        const int words = (sheets->shared_bytes / --blocks - RESERVED_BYTES) / (int)sizeof(float);
        samples = min_int(whole,
                          max_int(0, words - 2 * SHEET_MARGIN_ROWS) / stride / multiple * multiple);
    }

    /* Each warp gets the same number of turns. */
    const int most_warps =
        sheet_resident_warps(forward, geometry.moments.taps) / max_int(blocks, 2);
    const int64_t turns = divide_up(geometry.plane_count, WARP);
    const int warps = max_int((int)divide_up(turns, divide_up(turns, most_warps)), most_warps / 2);
    return {samples, tiled, stride, (samples * stride + SHEET_MARGIN_ROWS + 3) / 4 * 4,
            warps * WARP};
}

sheet_pieces sheet_forward_pieces(const sheets *sheets)
{
    return cut(sheets, true, false);
}

sheet_pieces sheet_back_pieces(const sheets *sheets)
{
    const sheet_pieces tiles = cut(sheets, false, true);

    return sheets->geometry.moments.taps == 0 && tiles.samples > 0 ? tiles
                                                                   : cut(sheets, false, false);
}

/* Samples begin at whole 32-byte sectors. */
static int quads_per_sample(const sheet_geometry *geometry)
{
    return 2 * (int)divide_up(geometry->grid.size[2], 8);
}

static int64_t quads_per_sheet(const sheet_geometry *geometry)
{
    return (int64_t)geometry->most_samples * quads_per_sample(geometry);
}

static int64_t touched_bytes(const sheet_geometry *geometry, int views)
{
    return (int64_t)views * geometry->grid.size[0] * geometry->grid.size[1] * sizeof(int2);
}

/* A TOF offset must tell a sample from the next, after the roundings of a whole piece. */
static bool offsets_resolve_samples(const sheet_geometry *geometry)
{
    const float *voxel_mm = geometry->grid.voxel_mm;

    return geometry->moments.taps == 0 || fminf(voxel_mm[0], voxel_mm[1]) * geometry->bins_per_mm >
                                              4 * FLT_EPSILON * (MOST_SAMPLES + geometry->slices);
}

static bool plan(const struct backend_info *device, sheets *sheets)
{
    const sheet_geometry *geometry = &sheets->geometry;
    const int bins = geometry->tangential_bins;
    const int64_t sheet_bytes = quads_per_sheet(geometry) * sizeof(float4);
    const int64_t affordable = device->memory_bytes / MEMORY_SHARE / sheet_bytes;
    const int chords = (int)max_int64(1, min_int64(affordable, sheets->batch_chords));

    /* Whole views if one fits; a smaller batch may straddle two. */
    const int batch_views = min_int(chords / bins, SHEET_BATCH_VIEWS);
    sheets->batch_chords = batch_views > 0 ? batch_views * bins : chords;
    sheets->batch_bytes = sheets->batch_chords * sheet_bytes +
                          touched_bytes(geometry, batch_views > 0 ? batch_views : 2);
    return sheet_forward_pieces(sheets).samples > 0 && offsets_resolve_samples(geometry);
}

/* Any 32 lines in a row then stay within about 32 rows of each other, so that a warp reads them
 * without bank conflicts. With TOF, scattering the many values would cost more. The order snakes
 * through strips of the second end's row. */
static void plane_keys(const sheet_geometry *geometry, sheet_plane plane, float keys[2])
{
    const float half_rise = 0.5f * plane.rise_mm * geometry->rows_per_mm;
    const int strip = (int)floorf((plane.middle_row - half_rise) / (float)STRIP_ROWS);

    keys[0] = (float)strip;
    keys[1] = (strip & 1 ? -1 : 1) * (plane.middle_row + half_rise);
}

static int back(const sheets *sheets, sheet_batch batch, line_gains gains, const float *values,
                float *image, error *err)
{
    const sheet_geometry *geometry = &sheets->geometry;
    const int bins = geometry->tangential_bins;
    const int views = (batch.end - 1) / bins - batch.begin / bins + 1;
    float4 *const first = (float4 *)sheets->batch;
    const sheet_store store = {quads_per_sample(geometry), first,
                               (int2 *)(first + sheets->batch_chords * quads_per_sheet(geometry))};

    if (cuda_check(cudaMemsetAsync(store.touched, 0, touched_bytes(geometry, views)),
                   "clearing an array", err) ||
        sheet_cuda_fill(sheets, batch, gains, values, store, err))
        return -1;
    return sheet_cuda_gather(geometry, batch, store, image, err);
}

const sheet_method *sheet_method_cuda(void)
{
    static const sheet_method method = {plan, plane_keys, sheet_cuda_forward, back};
    return &method;
}
