#include "recon/corrections/scatter/tally.h"

#include "recon/corrections/scatter/tally_kernels.h"

struct tally {
    struct tally_cells cells;
    struct scatter_table bins, lines;
    const float *slice_of_node;
    float *scratch;      /* as large as the bins */
    float *once, *twice; /* as large as the lines */
    struct pool pool;
};

static int64_t table_rows(const struct scatter_table *table)
{
    return scatter_table_size(table) / table->detectors.rings;
}

static bool has_nodes(const struct tally_options *options)
{
    return options->keeps_tof && options->tof.bins > 1;
}

/* Scatter changes little within half a sigma of the TOF resolution, so finer bins share a slice. */
static struct tof slices_of(const struct tally_options *options)
{
    struct tof tof = options->tof;
    const float least_mm = fmaxf(tof.sigma_mm / 2, options->detectors.radius_mm / 64);
    const int slices = (int)divide_up(tof.bins, max_int(1, (int)(least_mm / tof.bin_mm)));

    tof.bins = min_int(tof.bins, max_int(slices, 3));
    tof.bin_mm *= (float)options->tof.bins / (float)tof.bins;
    return tof;
}

/* Without its arrays. The nodes are close enough for the TOF resolution to smooth over them. */
static struct tally describe(const struct tally_options *options)
{
    const struct tof *tof = &options->tof;
    const float radius_mm = options->detectors.radius_mm;
    const float window_mm = tof->bins > 0 ? (float)tof->bins * tof->bin_mm : INFINITY;
    struct tally tally = {.cells = {options->detectors, 1, window_mm, NULL},
                          .bins = {options->detectors, 1, NULL},
                          .lines = {options->detectors, 1, NULL}};

    if (has_nodes(options)) {
        tally.cells.node_mm = fmaxf(1.4f * tof->sigma_mm, radius_mm / 24);
        tally.cells.nodes =
            (int)ceilf(fminf(window_mm + 6 * tof->sigma_mm, 3 * radius_mm) / tally.cells.node_mm);
        tally.bins.slices = slices_of(options).bins;
    }
    return tally;
}

static int64_t sum_count(const struct tally_cells *cells)
{
    return tally_index(cells, 0, cells->detectors.positions, 0, 0, 0);
}

/* Counting in nodes has added a variance of node_mm^2 / 12, so the Gaussian is narrowed by as much,
 * but no further than smooths over the nodes. */
static void fill_slice_of_node(const struct tof *tof, const struct tally_cells *cells,
                               float *weights)
{
    const float node_mm2 = cells->node_mm * cells->node_mm;
    const struct tof_kernel kernel = {
        .bin_mm = tof->bin_mm,
        .sigma_mm = sqrtf(fmaxf(tof->sigma_mm * tof->sigma_mm - node_mm2 / 12, node_mm2 / 3)),
        .gain = 1,
    };

    for (int bin = 0; bin < tof->bins; bin++)
        for (int node = 0; node < cells->nodes; node++) {
            const float weight = tof_uncut_weight(
                &kernel, ((float)node - 0.5f * (float)(cells->nodes - 1)) * cells->node_mm -
                             ((float)bin - 0.5f * (float)(tof->bins - 1)) * tof->bin_mm);

            *weights++ = weight > 1e-6f ? weight : 0;
        }
}

static int allocate(struct tally *tally, const struct tally_options *options, struct error *err)
{
    struct pool *pool = &tally->pool;
    const int64_t bins = scatter_table_size(&tally->bins),
                  lines = scatter_table_size(&tally->lines);
    const int64_t weight_count = (int64_t)tally->bins.slices * tally->cells.nodes;
    float *weights = pool_host(pool, weight_count, sizeof *weights, err);

    if (!weights)
        return -1;
    weights[0] = 1;
    if (has_nodes(options)) {
        const struct tof slices = slices_of(options);

        fill_slice_of_node(&slices, &tally->cells, weights);
    }
    tally->slice_of_node = pool_upload(pool, weights, weight_count, sizeof *weights, err);
    tally->cells.sums = pool_alloc(pool, sum_count(&tally->cells), sizeof(int64_t), err);
    tally->bins.values = pool_alloc(pool, bins, sizeof(float), err);
    tally->scratch = pool_alloc(pool, bins, sizeof(float), err);
    tally->lines.values =
        has_nodes(options) ? pool_alloc(pool, lines, sizeof(float), err) : tally->bins.values;
    tally->once = pool_alloc(pool, lines, sizeof(float), err);
    tally->twice = pool_alloc(pool, lines, sizeof(float), err);
    return pool->failed ? -1 : 0;
}

int tally_create(struct backend *backend, const struct tally_options *options, struct tally **out,
                 struct error *err)
{
    const struct tally described = describe(options);
    struct tally *tally = object_copy(&described, sizeof described, err);

    if (!tally)
        return -1;
    tally->pool.backend = backend;
    if (allocate(tally, options, err)) {
        tally_destroy(tally);
        return -1;
    }
    *out = tally;
    return 0;
}

void tally_destroy(struct tally *tally)
{
    OBJECT_DESTROY(tally);
}

int64_t tally_bytes(const struct tally_options *options)
{
    const struct tally tally = describe(options);
    const int64_t floats = 2 * scatter_table_size(&tally.bins) +
                           (2 + has_nodes(options)) * scatter_table_size(&tally.lines) +
                           (int64_t)tally.bins.slices * tally.cells.nodes;

    return sum_count(&tally.cells) * (int64_t)sizeof(int64_t) + floats * (int64_t)sizeof(float);
}

int tally_begin(struct tally *tally, struct tally_cells *cells, struct error *err)
{
    *cells = tally->cells;
    return backend_zero(tally->pool.backend, cells->sums, sum_count(cells), sizeof(int64_t), err);
}

/* The directions of two passes of table_smooth. */
struct smoothing {
    int around[2][2], along[2][2];
};

/* Scatter changes least as a line turns about the axis, or tilts about its middle. */
static const struct smoothing turn_once = {{{1, 1}, {0, 0}}, {{1, -1}, {1, -1}}};
static const struct smoothing turn_twice = {{{1, 1}, {1, 1}}, {{1, -1}, {1, -1}}};
/* Counting in cells and interpolating between them blurs by half the variance of this. */
static const struct smoothing each_end = {{{1, 0}, {0, 1}}, {{1, 0}, {0, 1}}};

/* `out` may be the table's values. */
static int smooth(const struct tally *tally, struct scatter_table table,
                  const struct smoothing *smoothing, float *out, struct error *err)
{
    for (int pass = 0; pass < 2; pass++) {
        const int *around = smoothing->around[pass], *along = smoothing->along[pass];
        const struct table_smooth_args args = {
            table, {around[0], around[1]}, {along[0], along[1]}, pass == 0 ? tally->scratch : out};

        if (table_smooth_run(tally->pool.backend, table_rows(&table), &args, err))
            return -1;
        table.values = tally->scratch;
    }
    return 0;
}

/* Twice the blur that the lines get from the cells and from turn_once. */
static int blur(const struct tally *tally, float *in, float *out, struct error *err)
{
    const struct coarse_detectors detectors = tally->cells.detectors;

    if (smooth(tally, (struct scatter_table){detectors, 1, in}, &each_end, out, err))
        return -1;
    return smooth(tally, (struct scatter_table){detectors, 1, out}, &turn_twice, out, err);
}

static int finish_lines(const struct tally *tally, struct error *err)
{
    const struct table_sharpen_args args = {tally->lines, tally->once, tally->twice};

    if (smooth(tally, tally->lines, &turn_once, tally->lines.values, err) ||
        blur(tally, tally->lines.values, tally->once, err) ||
        blur(tally, tally->once, tally->twice, err))
        return -1;
    return table_sharpen_run(tally->pool.backend, table_rows(&tally->lines), &args, err);
}

static int sum_slices(const struct tally *tally, float *sums, struct error *err)
{
    const struct table_sum_slices_args args = {tally->bins, {tally->cells.detectors, 1, sums}};

    return table_sum_slices_run(tally->pool.backend, table_rows(&args.lines), &args, err);
}

/* A TOF bin has fewer counts than its line, so its share of the line is smoothed further. */
static int finish_bins(const struct tally *tally, struct error *err)
{
    const struct table_share_lines_args args = {tally->bins, tally->lines.values, tally->once};

    if (sum_slices(tally, tally->lines.values, err) || finish_lines(tally, err) ||
        smooth(tally, tally->bins, &turn_twice, tally->bins.values, err) ||
        sum_slices(tally, tally->once, err))
        return -1;
    return table_share_lines_run(tally->pool.backend, table_rows(&tally->bins), &args, err);
}

int tally_finish(struct tally *tally, double decays, struct error *err)
{
    const struct coarse_detectors *detectors = &tally->cells.detectors;
    const double face_over_diameter_mm =
        M_PI / detectors->positions * coarse_ring_pitch_mm(detectors);
    const struct tally_resolve_args resolve = {
        tally->cells, tally->bins, tally->slice_of_node,
        (float)(decays / TALLY_UNITS * 2 * M_PI / pow(face_over_diameter_mm, 2))};

    if (tally_resolve_run(tally->pool.backend, table_rows(&tally->bins), &resolve, err))
        return -1;
    return tally->bins.slices > 1 ? finish_bins(tally, err) : finish_lines(tally, err);
}

const struct scatter_table *tally_bins(const struct tally *tally)
{
    return &tally->bins;
}

const struct scatter_table *tally_lines(const struct tally *tally)
{
    return &tally->lines;
}
