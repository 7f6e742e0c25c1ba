/* A .npy file as input: a table with a row for each event, or a vector of per-event values. */
#include "app/formats/numpy/npy.h"
#include "app/formats/time_order.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define MAX_TIME_MS 1e15

enum {
    COLUMN_TOF_BIN = 2,
    COLUMN_TIME = 3,
    COLUMN_DELAYED = 4,
    MAX_COLUMNS = 5,
    BATCH_ROWS = 512,
};

struct npy_events {
    struct listmode_source source;
    char path[PATH_MAX];
    struct npy_array array;
    double low[MAX_COLUMNS], high[MAX_COLUMNS]; /* what each column may hold */
    bool keeps_tof;
    bool has_plain_rows; /* of int32, as this machine holds them */
    struct time_order order;
    struct pool pool;
};

/* Doubles hold any value that passes the checks exactly, whatever its integer type. */
struct row_batch {
    int rows;
    double column[MAX_COLUMNS][BATCH_ROWS];
};

/* Columns that the file lacks are left as they are. */
static void load_batch(const struct npy_events *file, const struct listmode_block *block,
                       int64_t first, struct row_batch *batch)
{
    const struct npy_array *array = &file->array;

    batch->rows = (int)min_int64(BATCH_ROWS, block->records - first);
    for (int column = 0; column < array->columns; column++)
        numbers_to_doubles(&array->format, npy_element(array, block->first_record + first, column),
                           array->row_stride, batch->rows, batch->column[column]);
}

static void find_range(const double *values, int count, double *low, double *high)
{
    double least = *low, most = *high;

#pragma omp simd reduction(min : least) reduction(max : most)
    for (int i = 0; i < count; i++) {
        least = values[i] < least ? values[i] : least;
        most = values[i] > most ? values[i] : most;
    }
    *low = least;
    *high = most;
}

static int check_batch(const struct npy_events *file, const struct row_batch *batch,
                       int64_t first_row, struct error *err)
{
    static const char *const names[] = {"crystal 1", "crystal 2", "the TOF bin", "the time in ms",
                                        "the mark of a delayed event"};

    for (int i = 0; i < batch->rows; i++)
        for (int column = 0; column < MAX_COLUMNS; column++) {
            const double value = batch->column[column][i];

            if (value < file->low[column] || value > file->high[column])
                return error_input(err,
                                   "%s, row %lld (counted from 0): %s is %.0f; it must be %.0f to "
                                   "%.0f",
                                   file->path, (long long)(first_row + i), names[column], value,
                                   file->low[column], file->high[column]);
        }
    return 0;
}

/* The ranges of the columns that the file has. */
static void find_plain_ranges(const struct npy_array *array, const struct listmode_block *block,
                              double *low, double *high)
{
    enum {
        LANES = 120 /* whole rows of any width, and whole vectors */
    };
    const int32_t *values = (const void *)npy_element(array, block->first_record, 0);
    const int64_t count = block->records * array->columns, whole = count / LANES * LANES;
    int32_t least[LANES], most[LANES];

    for (int lane = 0; lane < LANES; lane++)
        least[lane] = most[lane] = values[lane % array->columns];
    for (int64_t first = 0; first < whole; first += LANES)
#pragma omp simd
        for (int lane = 0; lane < LANES; lane++) {
            least[lane] = min_int(least[lane], values[first + lane]);
            most[lane] = max_int(most[lane], values[first + lane]);
        }
    for (int64_t lane = 0; lane < count - whole; lane++) {
        least[lane] = min_int(least[lane], values[whole + lane]);
        most[lane] = max_int(most[lane], values[whole + lane]);
    }
    for (int lane = 0; lane < LANES; lane++) {
        low[lane % array->columns] = fmin(low[lane % array->columns], least[lane]);
        high[lane % array->columns] = fmax(high[lane % array->columns], most[lane]);
    }
}

/* Returns whether it has found the block's ranges, and they are allowed. */
static bool passes_quickly(const struct npy_events *file, const struct listmode_block *block,
                           double *low, double *high)
{
    double least[MAX_COLUMNS] = {0}, most[MAX_COLUMNS] = {0};

    if (!file->has_plain_rows)
        return false;
    memcpy(least, low, (size_t)file->array.columns * sizeof *low);
    memcpy(most, high, (size_t)file->array.columns * sizeof *high);
    find_plain_ranges(&file->array, block, least, most);
    for (int column = 0; column < MAX_COLUMNS; column++)
        if (least[column] < file->low[column] || most[column] > file->high[column])
            return false;
    memcpy(low, least, sizeof least);
    memcpy(high, most, sizeof most);
    return true;
}

/* Marks a block's rows with their kind, and counts the delayeds. */
static int read_kinds(const struct npy_array *array, const struct listmode_block *block,
                      uint8_t kinds[LISTMODE_BLOCK_RECORDS])
{
    double marks[BATCH_ROWS];
    int delayeds = 0;

    for (int64_t first = 0; first < block->records; first += BATCH_ROWS) {
        const int64_t rows = min_int64(BATCH_ROWS, block->records - first);

        numbers_to_doubles(&array->format,
                           npy_element(array, block->first_record + first, COLUMN_DELAYED),
                           array->row_stride, rows, marks);
        for (int64_t i = 0; i < rows; i++) {
            kinds[first + i] = marks[i] > 0 ? EVENT_DELAYED : EVENT_PROMPT;
            delayeds += marks[i] > 0;
        }
    }
    return delayeds;
}

static int index_block(const struct listmode_source *source, struct listmode_block *block,
                       struct error *err)
{
    const struct npy_events *file = (const struct npy_events *)source;
    double low[MAX_COLUMNS] = {INFINITY, INFINITY, INFINITY, INFINITY, INFINITY};
    double high[MAX_COLUMNS] = {-INFINITY, -INFINITY, -INFINITY, -INFINITY, -INFINITY};
    const bool passed = passes_quickly(file, block, low, high);
    struct row_batch batch = {0};

    for (int64_t first = 0; first < block->records && !passed; first += BATCH_ROWS) {
        load_batch(file, block, first, &batch);
        for (int column = 0; column < MAX_COLUMNS; column++) {
            find_range(batch.column[column], batch.rows, &low[column], &high[column]);
            if (low[column] < file->low[column] || high[column] > file->high[column])
                return check_batch(file, &batch, block->first_record + first, err);
        }
    }
    if (high[COLUMN_DELAYED] > 0)
        block->events[EVENT_DELAYED] =
            read_kinds(&file->array, block, (uint8_t[LISTMODE_BLOCK_RECORDS]){0});
    block->events[EVENT_PROMPT] = block->records - block->events[EVENT_DELAYED];
    block->max_tof_bin = (int)fmax(-low[COLUMN_TOF_BIN], high[COLUMN_TOF_BIN]);
    if (low[COLUMN_TOF_BIN] == high[COLUMN_TOF_BIN])
        block->sole_tof_bin = (int)low[COLUMN_TOF_BIN];
    block->has_times = file->array.columns > COLUMN_TIME;
    block->min_ms = block->first_ms = (int64_t)low[COLUMN_TIME];
    block->max_ms = block->last_ms = (int64_t)high[COLUMN_TIME];
    return 0;
}

static void read_times(const void *context, int64_t first, int count, double *times_ms)
{
    const struct npy_array *array = &((const struct npy_events *)context)->array;

    numbers_to_doubles(&array->format, npy_element(array, first, COLUMN_TIME), array->row_stride,
                       count, times_ms);
}

static void decode_rows(const struct npy_events *file, int64_t first_row, int64_t count,
                        struct event *events)
{
    const struct npy_array *array = &file->array;
    const int64_t columns = array->columns;
    const bool has_tof = file->keeps_tof && columns > COLUMN_TOF_BIN;
    double column[COLUMN_TIME][BATCH_ROWS];

    if (file->has_plain_rows) {
        const int32_t *row = (const void *)npy_element(array, first_row, 0);

        for (int64_t i = 0; i < count; i++, row += columns)
            events[i] = (struct event){{row[0], row[1]}, has_tof ? row[COLUMN_TOF_BIN] : 0};
        return;
    }
    for (int64_t done = 0; done < count; done += BATCH_ROWS) {
        const int64_t rows = min_int64(BATCH_ROWS, count - done);

        for (int n = 0; n < COLUMN_TOF_BIN + has_tof; n++)
            numbers_to_doubles(&array->format, npy_element(array, first_row + done, n),
                               array->row_stride, rows, column[n]);
        for (int64_t i = 0; i < rows; i++)
            events[done + i] = (struct event){{(int32_t)column[0][i], (int32_t)column[1][i]},
                                              has_tof ? (int32_t)column[COLUMN_TOF_BIN][i] : 0};
    }
}

static void decode_times(const struct npy_events *file, int64_t first_row, int64_t count,
                         int64_t start_ms, int32_t *times_ms)
{
    double column[BATCH_ROWS];

    for (int64_t done = 0; done < count; done += BATCH_ROWS) {
        const int rows = (int)min_int64(BATCH_ROWS, count - done);

        read_times(file, first_row + done, rows, column);
        for (int i = 0; i < rows; i++)
            times_ms[done + i] = (int32_t)((int64_t)column[i] - start_ms);
    }
}

/* To place `at` of the query's arrays. */
static void decode_run(const struct npy_events *file, int64_t first_row, int64_t count,
                       const struct event_query *query, int64_t at)
{
    if (query->events)
        decode_rows(file, first_row, count, query->events + at);
    if (query->times_ms)
        decode_times(file, first_row, count, query->start_ms, query->times_ms + at);
}

/* For a block that holds both kinds. */
static int64_t query_mixed(const struct npy_events *file, const struct listmode_block *block,
                           struct window_records found, struct event_query query)
{
    uint8_t kinds[LISTMODE_BLOCK_RECORDS] = {0};
    uint16_t scattered[LISTMODE_BLOCK_RECORDS];
    int64_t taken = -query.skip, number = block->events_before[query.kind];

    read_kinds(&file->array, block, kinds);
    if (found.items)
        window_records_list(found, scattered);
    for (int i = 0, counted = 0; i < found.count && taken < query.limit; i++) {
        const int record = found.items ? scattered[i] : found.first + i;

        if (kinds[record] != query.kind)
            continue;
        for (; counted < record; counted++)
            number += kinds[counted] == query.kind;
        if (taken >= 0)
            decode_run(file, block->first_record + record, 1, &query, taken);
        if (taken >= 0 && query.rows)
            query.rows[taken] = number;
        taken++;
    }
    return max_int64(0, taken);
}

static int64_t query_block(const struct listmode_source *source, const struct listmode_block *block,
                           struct event_query query)
{
    const struct npy_events *file = (const struct npy_events *)source;
    uint16_t scattered[LISTMODE_BLOCK_RECORDS];

    if (block->events[query.kind] == 0)
        return 0;

    const struct window_records found =
        time_order_find(&file->order, block, query.start_ms, query.end_ms);
    if (block->events[query.kind] < block->records)
        return query_mixed(file, block, found, query);

    const int64_t taken = min_int64(found.count - query.skip, query.limit);
    if (!query.events && !query.times_ms)
        return taken;
    if (found.items)
        window_records_list(found, scattered);
    else
        decode_run(file, block->first_record + found.first + query.skip, taken, &query, 0);
    for (int64_t i = 0; i < taken && (found.items || query.rows); i++) {
        const int64_t row = block->first_record + (found.items ? scattered[query.skip + i]
                                                               : found.first + query.skip + i);

        if (found.items)
            decode_run(file, row, 1, &query, i);
        if (query.rows)
            query.rows[i] = row - block->first_record + block->events_before[query.kind];
    }
    return taken;
}

static void close_source(struct listmode_source *source)
{
    struct npy_events *file = (struct npy_events *)source;

    file_unmap(&file->array.file);
    pool_release(&file->pool);
    free(file);
}

static int open_events(const struct dataset *dataset, const struct scanner *scanner, int tof_bins,
                       struct listmode_source **source, struct error *err)
{
    const char *path = dataset->path;
    const double last_crystal = scanner ? scanner_crystals(scanner) - 1 : INT32_MAX;
    const int last_bin = tof_bins > 0 ? tof_bins / 2 : INT32_MAX;
    struct npy_events *file = malloc(sizeof *file);

    if (!file)
        return error_failure(err, "out of host memory for %s", path);
    *file = (struct npy_events){
        .source = {.index = index_block, .query = query_block, .close = close_source},
        .low = {0, 0, -last_bin, -MAX_TIME_MS, 0},
        .high = {last_crystal, last_crystal, last_bin, MAX_TIME_MS, 1},
        .keeps_tof = tof_bins > 0,
        .order = {.read_times = read_times, .file = file},
    };
    *source = &file->source;
    snprintf(file->path, sizeof file->path, "%s", path);

    const struct npy_array *array = &file->array;
    if (npy_map(path, &file->array, err))
        return -1;
    if (array->format.kind == NUMBER_FLOAT)
        return error_input(err, "%s holds floats; save events as integers: events.astype('int32')",
                           path);
    if (array->columns < 2 || array->columns > MAX_COLUMNS)
        return error_input(
            err,
            "%s holds %lld x %lld numbers; it needs a row for each event: crystal 1, "
            "crystal 2, and optionally the TOF bin, the time in ms, and 1 for a delayed event",
            path, (long long)array->rows, (long long)array->columns);
    file->source.records = array->rows;
    file->source.has_tof = array->columns > COLUMN_TOF_BIN;
    file->has_plain_rows = array->format.kind == NUMBER_SIGNED && !array->format.big_endian &&
                           array->format.bytes == sizeof(int32_t) &&
                           array->column_stride == sizeof(int32_t) &&
                           (uintptr_t)array->first % sizeof(int32_t) == 0;
    return time_order_build(&file->order, array->columns > COLUMN_TIME ? array->rows : 0,
                            &file->pool, err);
}

static int load_vector(const char *path, const struct npy_array *array, struct pool *pool,
                       float **values, int64_t *count, struct error *err)
{
    if (array->rows != 1 && array->columns != 1)
        return error_input(err, "%s holds a table of %lld x %lld numbers, where a vector is needed",
                           path, (long long)array->rows, (long long)array->columns);
    *count = array->rows * array->columns;
    if (!values)
        return 0;
    *values = pool_host(pool, *count, sizeof **values, err);
    if (!*values)
        return error_context(err, "%s", path);
    numbers_load(&array->format, array->first, *count, *values);

    const int64_t bad = numbers_find_non_finite(*values, *count);
    if (bad >= 0)
        return error_input(err, "%s holds NaN or infinity, first at index %lld", path,
                           (long long)bad);
    return 0;
}

static int read_vector(const struct dataset *dataset, struct pool *pool, float **values,
                       int64_t *count, struct error *err)
{
    struct npy_array array;
    int status = npy_map(dataset->path, &array, err);

    if (status == 0)
        status = load_vector(dataset->path, &array, pool, values, count, err);
    file_unmap(&array.file);
    return status;
}

static bool recognises(const struct probe *probe)
{
    const size_t length = strlen(NPY_MAGIC);

    return probe->file.size >= (int64_t)length && memcmp(probe->file.bytes, NPY_MAGIC, length) == 0;
}

/* One row may be an event or a vector, so the shape decides only if the caller takes either. */
static int open_array(const struct probe *probe, struct dataset *dataset, struct pool *pool,
                      struct error *err)
{
    struct npy_array array;
    const int status = npy_map(probe->path, &array, err);

    (void)pool;
    if (dataset->content == (CONTENT_EVENTS | CONTENT_VECTOR))
        dataset->content = array.rows == 1 || array.columns == 1 ? CONTENT_VECTOR : CONTENT_EVENTS;
    file_unmap(&array.file);
    return status;
}

const struct format npy_format = {
    .name = "NumPy array",
    .content = CONTENT_EVENTS | CONTENT_VECTOR,
    .suffixes = {".npy"},
    .recognises = recognises,
    .open = open_array,
    .open_events = open_events,
    .read_vector = read_vector,
};
