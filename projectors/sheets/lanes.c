/* A chunk of a line lies within a few rows, so it is the sum of those rows weighted by their hat
 * functions: whole vectors, with no gather or scatter. TOF weights depend only on a line's length,
 * so lines are taken in order of it and share a table. */
#include "projectors/sheets/lanes.h"

#include <string.h>
#ifdef __AVX2__
#include <immintrin.h>
#endif

#ifndef SHEET_LANES_NAME
#define SHEET_LANES_NAME sheet_lanes_portable
#endif

#if defined(__AVX512F__)
#define LANES 16
#elif defined(__AVX2__)
#define LANES 8
#else
#define LANES 4
#endif

#define SPECIALISED static inline __attribute__((always_inline))

typedef float lanes __attribute__((vector_size(LANES * sizeof(float)), may_alias));
typedef int32_t lane_bits __attribute__((vector_size(LANES * sizeof(float))));

/* Lines whose lengths differ by less share their TOF weights. */
static const float same_length_mm = 2e-4f;

static inline lanes lane_numbers(void)
{
    lanes numbers;

    for (int lane = 0; lane < LANES; lane++)
        numbers[lane] = (float)lane;
    return numbers;
}

static inline lanes positive_part(lanes x)
{
#if defined(__AVX512F__)
    return _mm512_max_ps(x, (lanes){0});
#elif defined(__AVX2__)
    return _mm256_max_ps(x, (lanes){0});
#else
    return (lanes)((lane_bits)x & (x > 0));
#endif
}

static inline float sum_of_lanes(lanes x)
{
    typedef float four __attribute__((vector_size(4 * sizeof(float))));
    four parts[LANES / 4];

    memcpy(parts, &x, sizeof x);
    for (int n = 1; n < LANES / 4; n++)
        parts[0] += parts[n];
    return (parts[0][0] + parts[0][2]) + (parts[0][1] + parts[0][3]);
}

/* The weight of row n of a window, at `height` above its first row. A sample lies outside its
 * window only at the edge of the sheet, where the outermost row is padding. */
SPECIALISED lanes row_weight(lanes height, int n, int window)
{
    if (n == 0)
        return positive_part(1 - height);
    if (n == window - 1)
        return positive_part(height - (float)(n - 1));
    return positive_part(1 - (lanes)((lane_bits)(height - (float)n) & INT32_MAX));
}

/* Steps through the chunks of a line. */
struct walk {
    ptrdiff_t chunk, end;
    int window, rows;
    int64_t lowest, lowest_step; /* the chunk's lowest sample, in rows, as 32.32 fixed point */
    float row, row_step;
    lanes samples;
};

static inline struct walk walk_of(const struct sheet_task *task, const struct sheet_line *line)
{
    const float span = fabsf(line->row_step) * (LANES - 1);
    struct walk walk = {
        .chunk = line->begin / LANES,
        .end = line->begin < line->end ? (line->end + LANES - 1) / LANES : 0,
        .rows = sheet_padded_rows(&task->geometry->grid),
        .lowest_step = (int64_t)(line->row_step * 0x1p32f) * LANES,
        .row = line->row + 1,
        .row_step = line->row_step,
    };

    walk.window = min_int((int)ceilf(span) + 2, walk.rows);
    walk.lowest = (int64_t)((line->row_step < 0 ? walk.row - span : walk.row) * 0x1p32f) +
                  walk.chunk * walk.lowest_step;
    walk.samples = lane_numbers() + (float)(walk.chunk * LANES);
    return walk;
}

/* Gives the chunk's window and the samples' heights in it, and moves on. */
SPECIALISED lanes *walk_on(struct walk *walk, lanes *sheet, lanes *height)
{
    const int first = max_int(0, min_int((int)(walk->lowest >> 32), walk->rows - walk->window));

    *height = walk->samples * walk->row_step + walk->row - (float)first;
    walk->samples += LANES;
    walk->lowest += walk->lowest_step;
    return sheet + (ptrdiff_t)walk->chunk * walk->rows + first;
}

/* With TOF, adds to the scratch's sums and returns zeros. */
SPECIALISED lanes sum_chunks(struct sheet_scratch scratch, struct walk walk, int window, int reach)
{
    lanes total = {0}, height;

    for (; walk.chunk < walk.end; walk.chunk++) {
        const lanes *rows = walk_on(&walk, (lanes *)scratch.sheet, &height);
        lanes samples = row_weight(height, 0, window) * rows[0];

        for (int n = 1; n < window; n++)
            samples += row_weight(height, n, window) * rows[n];
        if (reach == 0) {
            total += samples;
            continue;
        }
        const lanes *weight = (const lanes *)scratch.tof_weights + (ptrdiff_t)walk.chunk * reach;
        lanes *sum = (lanes *)scratch.tof_sums + scratch.tof_bins[walk.chunk][0];
        for (lanes *end = (lanes *)scratch.tof_sums + scratch.tof_bins[walk.chunk][1]; sum < end;)
            *sum++ += *weight++ * samples;
    }
    return total;
}

/* With TOF, spreads the scratch's sums instead of `amount`. */
SPECIALISED void spread_chunks(struct sheet_scratch scratch, struct walk walk, int window,
                               int reach, float amount)
{
    for (; walk.chunk < walk.end; walk.chunk++) {
        lanes height, samples = amount - (lanes){0};
        lanes *rows = walk_on(&walk, (lanes *)scratch.sheet, &height);

        if (reach > 0) {
            const lanes *weight =
                (const lanes *)scratch.tof_weights + (ptrdiff_t)walk.chunk * reach;
            const int *bins = scratch.tof_bins[walk.chunk];
            for (int bin = bins[0]; bin < bins[1]; bin++)
                samples += *weight++ * scratch.tof_sums[bin];
        }
        for (int n = 0; n < window; n++)
            rows[n] += row_weight(height, n, window) * samples;
    }
}

/* Runs `statement` with `window` a constant in the usual cases, so that loops over it unroll. */
#define WINDOW_CASE(rows, statement)                                                               \
    case rows: {                                                                                   \
        const int window = rows;                                                                   \
        statement;                                                                                 \
    } break
#define WITH_WINDOW(rows, statement)                                                               \
    switch (rows) {                                                                                \
        WINDOW_CASE(2, statement);                                                                 \
        WINDOW_CASE(3, statement);                                                                 \
        WINDOW_CASE(4, statement);                                                                 \
        WINDOW_CASE(5, statement);                                                                 \
        WINDOW_CASE(6, statement);                                                                 \
    default: {                                                                                     \
        const int window = rows;                                                                   \
        statement;                                                                                 \
    }                                                                                              \
    }

static int count_chunks(const struct sheet_task *task)
{
    return (task->chord.samples + LANES - 1) / LANES;
}

/* The table of TOF weights that is in the scratch. */
struct tof_table {
    float length_mm;
    int reach; /* the room for each chunk, in bins */
};

static void tabulate_chunk(const struct sheet_task *task, struct sheet_times times, int chunk,
                           lanes *weights)
{
    const struct tof_moments *moments = &task->geometry->moments;
    const int half = moments->taps / 2, slices = task->geometry->slices;
    const lanes bin = (lane_numbers() + (float)(chunk * LANES)) * times.bin_step + times.bin;
    const int first = max_int((int)floorf(bin[0]), -half);
    const int last = min_int((int)floorf(bin[LANES - 1]), slices + half - 2);
    int *bins = task->scratch.tof_bins[chunk];

    bins[0] = max_int(0, first - half + 1);
    bins[1] = first <= last ? min_int(slices, last + half + 1) : bins[0];
    memset(weights, 0, (size_t)(bins[1] - bins[0]) * sizeof *weights);
    for (int k = first; k <= last; k++) {
        const lane_bits inside = (bin >= (float)k) & (bin < (float)(k + 1));
        const lanes offset = bin - ((float)k + 0.5f);

        for (int b = max_int(bins[0], k - half + 1); b < min_int(bins[1], k + half + 1); b++) {
            lanes weight = {0};
            for (int power = TOF_MOMENTS - 1; power >= 0; power--)
                weight = weight * offset + moments->coefficient[power][b - (k - half + 1)];
            weights[b - bins[0]] += (lanes)((lane_bits)weight & inside);
        }
    }
}

static inline void tabulate(const struct sheet_task *task, float length_mm, struct tof_table *table)
{
    const struct sheet_geometry *geometry = task->geometry;

    if (fabsf(length_mm - table->length_mm) < same_length_mm)
        return;
    const struct sheet_times times = sheet_times_of(geometry, &task->chord, length_mm);
    table->length_mm = length_mm;
    table->reach = (int)fminf((float)geometry->slices,
                              times.bin_step * LANES + (float)geometry->moments.taps + 2);
    for (int chunk = 0; chunk < count_chunks(task); chunk++)
        tabulate_chunk(task, times, chunk,
                       (lanes *)task->scratch.tof_weights + (ptrdiff_t)chunk * table->reach);
}

/* Its step includes its gain. */
static inline struct sheet_line line_of(const struct sheet_task *task, int plane)
{
    struct sheet_line line = sheet_line_of(task->geometry, &task->chord,
                                           task->geometry->planes[plane], 0, task->chord.samples);

    line.step_mm *= line_gain(&task->gains, task->first_line + plane);
    return line;
}

static void transpose_to_lanes(ptrdiff_t rows, const float *restrict tile, float *restrict chunk)
{
    for (ptrdiff_t z = 0; z < rows; z++)
        for (int lane = 0; lane < LANES; lane++)
            chunk[z * LANES + lane] = tile[lane * rows + z];
}

static void interpolate_sheet(const struct sheet_task *task, const float *image)
{
    const struct grid *grid = &task->geometry->grid;
    const ptrdiff_t rows = grid->size[2], padded = sheet_padded_rows(grid);

    for (int chunk = 0; chunk < count_chunks(task); chunk++) {
        lanes *sheet = (lanes *)task->scratch.sheet + chunk * padded;
        const int samples = min_int(LANES, task->chord.samples - chunk * LANES);

        for (int lane = 0; lane < samples; lane++) {
            const struct sheet_columns columns =
                sheet_columns_of(grid, &task->chord, chunk * LANES + lane);
            const float *low = image + columns.index[0] * rows;
            const float *high = image + columns.index[1] * rows;
            float *restrict sample = task->scratch.tile + lane * rows;

            for (int z = 0; z < rows; z++)
                sample[z] = columns.weight[0] * low[z] + columns.weight[1] * high[z];
        }
        memset(task->scratch.tile + samples * rows, 0, (LANES - samples) * rows * sizeof(float));
        sheet[0] = sheet[rows + 1] = sheet[padded - 1] = (lanes){0};
        transpose_to_lanes(rows, task->scratch.tile, (float *)(sheet + 1));
    }
}

static void forward_bins(const struct sheet_task *task, const struct sheet_line *line,
                         struct tof_table *table, float *values)
{
    const struct walk walk = walk_of(task, line);
    const ptrdiff_t planes = task->geometry->plane_count, slices = task->geometry->slices;
    lanes *sums = (lanes *)task->scratch.tof_sums;

    if (walk.chunk < walk.end) {
        tabulate(task, line->length_mm, table);
        WITH_WINDOW(walk.window, sum_chunks(task->scratch, walk, window, table->reach))
    }
    for (int bin = 0; bin < slices; bin++) {
        values[bin * planes] = sum_of_lanes(sums[bin]) * line->step_mm;
        sums[bin] = (lanes){0};
    }
}

static void forward(const struct sheet_task *task, const float *image, float *values)
{
    const struct sheet_geometry *geometry = task->geometry;
    struct tof_table table = {NAN, 0};

    interpolate_sheet(task, image);
    memset(task->scratch.tof_sums, 0, geometry->slices * sizeof(lanes));
    for (int n = 0; n < geometry->plane_count; n++) {
        const int plane = task->order[n];
        const struct sheet_line line = line_of(task, plane);

        if (geometry->moments.taps > 0) {
            forward_bins(task, &line, &table, values + plane);
            continue;
        }
        const struct walk walk = walk_of(task, &line);
        lanes total;
        WITH_WINDOW(walk.window, total = sum_chunks(task->scratch, walk, window, 0))
        values[plane] = sum_of_lanes(total) * line.step_mm;
    }
}

static void spread_bins(const struct sheet_task *task, const struct sheet_line *line,
                        struct tof_table *table, const float *values)
{
    const struct walk walk = walk_of(task, line);
    const ptrdiff_t planes = task->geometry->plane_count, slices = task->geometry->slices;
    bool any = false;

    for (int bin = 0; bin < slices; bin++) {
        task->scratch.tof_sums[bin] = values[bin * planes] * line->step_mm;
        any |= values[bin * planes] != 0;
    }
    if (!any || walk.chunk >= walk.end)
        return;
    tabulate(task, line->length_mm, table);
    WITH_WINDOW(walk.window, spread_chunks(task->scratch, walk, window, table->reach, 0))
}

static void transpose_from_lanes(ptrdiff_t rows, const float *restrict chunk, float *restrict tile)
{
#pragma omp simd
    for (ptrdiff_t z = 0; z < rows; z++)
        for (int lane = 0; lane < LANES; lane++)
            tile[lane * rows + z] = chunk[z * LANES + lane];
}

static void fill(const struct sheet_task *task, const float *values, float *out)
{
    const struct sheet_geometry *geometry = task->geometry;
    const ptrdiff_t rows = geometry->grid.size[2], padded = sheet_padded_rows(&geometry->grid);
    lanes *sheet = (lanes *)task->scratch.sheet;
    struct tof_table table = {NAN, 0};

    memset(sheet, 0, count_chunks(task) * padded * sizeof *sheet);
    for (int n = 0; n < geometry->plane_count; n++) {
        const int plane = task->order[n];
        if (geometry->moments.taps == 0 && values[plane] == 0)
            continue;

        const struct sheet_line line = line_of(task, plane);
        if (line.step_mm == 0)
            continue;
        if (geometry->moments.taps > 0) {
            spread_bins(task, &line, &table, values + plane);
            continue;
        }
        const struct walk walk = walk_of(task, &line);
        WITH_WINDOW(walk.window,
                    spread_chunks(task->scratch, walk, window, 0, values[plane] * line.step_mm))
    }
    for (int chunk = 0; chunk < count_chunks(task); chunk++)
        transpose_from_lanes(rows, (const float *)(sheet + chunk * padded + 1),
                             out + chunk * rows * LANES);
}

const struct sheet_lanes SHEET_LANES_NAME = {forward, fill};
