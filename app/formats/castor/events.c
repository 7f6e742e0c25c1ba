/* A list gives an event for each record. A histogram gives one for each count, so that subsets
 * share the counts of a bin evenly. Counts that are not whole, or very many, make weighted events.
 */
#include "app/formats/castor/castor.h"
#include "app/formats/fine_tof.h"

#include <stdlib.h>

enum {
    CHUNK_RECORDS = 1 << 15
};

struct castor_events {
    struct listmode_source source;
    struct castor_records records;
    int64_t crystals;
    bool keeps_tof;
};

static double counts_of(const struct castor_records *r, const uint8_t *record, int slice)
{
    return castor_real(r, record + (ptrdiff_t)slice * r->slice_bytes, r->counts, 1);
}

static int events_of_counts(double counts)
{
    return counts > 0 ? (int)ceil(fmin(counts, CASTOR_MAX_EVENTS_OF_BIN)) : 0;
}

/* Each record starts at another TOF bin, or else a subset might get the same bin of all. */
static int slice_at(const struct castor_records *r, int64_t record, int step)
{
    const uint64_t start = (uint64_t)record * 0x9e3779b97f4a7c15U >> 40;

    return r->header.slices == 1 ? 0 : (int)((start + (uint64_t)step) % (uint64_t)r->header.slices);
}

/* Rounding may put an event at the very end of the scan. */
static int64_t time_of(const struct castor_records *r, const uint8_t *record)
{
    const int64_t time_ms = castor_word(record, 0);

    return time_ms - (time_ms == r->header.end_ms);
}

static int index_block(const struct listmode_source *source, struct listmode_block *block,
                       struct error *err)
{
    const struct castor_events *file = (const struct castor_events *)source;
    const struct castor_records *r = &file->records;

    block->has_times = r->header.mode == CASTOR_LIST;
    block->min_ms = block->has_times ? INT64_MAX : 0;
    for (int64_t n = block->first_record; n < block->first_record + block->records; n++) {
        const uint8_t *record = castor_record(r, n);

        if (castor_record_check(r, n, file->crystals, err))
            return -1;
        for (int slice = 0; slice < r->header.slices; slice++) {
            const double counts = counts_of(r, record, slice);
            const int events = events_of_counts(counts);

            block->events[EVENT_PROMPT] += events;
            block->has_weights |= events != counts;
        }
        if (block->has_times) {
            block->min_ms = min_int64(block->min_ms, time_of(r, record));
            block->max_ms = max_int64(block->max_ms, time_of(r, record));
        }
    }
    block->first_ms = block->min_ms;
    block->last_ms = block->max_ms;
    block->max_tof_bin = r->header.tof.bins / 2;
    return 0;
}

/* The file's offsets are positive towards the second crystal, and ours towards the first. */
static struct event event_of(const struct castor_events *file, const uint8_t *record, int slice)
{
    const struct castor_records *r = &file->records;
    struct event event = {
        {(int32_t)castor_word(record, r->ids), (int32_t)castor_word(record, r->ids + 4)}, 0};

    if (file->keeps_tof)
        event.tof_bin =
            r->tof < 0
                ? r->header.slices / 2 - slice
                : fine_tof_bin(&r->header.tof, -TOF_MM_PER_PS * castor_real(r, record, r->tof, 0));
    return event;
}

static int64_t query_block(const struct listmode_source *source, const struct listmode_block *block,
                           struct event_query query)
{
    const struct castor_events *file = (const struct castor_events *)source;
    const struct castor_records *r = &file->records;
    const int64_t end = query.kind == EVENT_PROMPT ? block->first_record + block->records : 0;
    int64_t taken = -query.skip, row = block->events_before[EVENT_PROMPT];

    for (int64_t n = block->first_record; n < end && taken < query.limit; n++) {
        const uint8_t *record = castor_record(r, n);

        if (block->has_times &&
            (time_of(r, record) < query.start_ms || time_of(r, record) >= query.end_ms)) {
            row++;
            continue;
        }
        for (int step = 0; step < r->header.slices; step++) {
            const int slice = slice_at(r, n, step);
            int left = events_of_counts(counts_of(r, record, slice));

            for (; left > 0 && taken < query.limit; left--, taken++, row++) {
                if (taken >= 0 && query.events)
                    query.events[taken] = event_of(file, record, slice);
                if (taken >= 0 && query.times_ms)
                    query.times_ms[taken] = (int32_t)(time_of(r, record) - query.start_ms);
                if (taken >= 0 && query.rows)
                    query.rows[taken] = row;
            }
        }
    }
    return taken;
}

static void close_source(struct listmode_source *source)
{
    file_unmap(&((struct castor_events *)source)->records.file);
    free(source);
}

int castor_open_events(const struct dataset *dataset, const struct scanner *scanner, int tof_bins,
                       struct listmode_source **source, struct error *err)
{
    const struct castor_header *header = dataset->parsed;
    struct castor_events *file = calloc(1, sizeof *file);

    if (!file)
        return error_failure(err, "out of host memory for %s", dataset->path);
    file->source = (struct listmode_source){.records = header->records,
                                            .has_tof = header->tof.bins > 0,
                                            .index = index_block,
                                            .query = query_block,
                                            .close = close_source};
    *source = &file->source;
    if (header->mode == CASTOR_LIST)
        file->source.stated =
            (struct listmode_stated){.start_ms = header->start_ms, .end_ms = header->end_ms};
    if (scanner && scanner->shape != SCANNER_TABLE)
        return error_input(err,
                           "%s numbers its crystals as CASToR does; set `scanner` to its .geom or "
                           ".hscan file",
                           dataset->path);
    if (!scanner && dataset->header.has_scanner)
        scanner = &dataset->header.scanner;
    file->crystals = scanner ? scanner_crystals(scanner) : CASTOR_MAX_CRYSTALS;
    file->keeps_tof = header->tof.bins > 0 && tof_bins > 0;
    return castor_records_open(header, &file->records, err);
}

static float value_of(const struct castor_records *r, const uint8_t *record, int slice,
                      enum castor_column column)
{
    const double counts = counts_of(r, record, slice);

    if (column == COLUMN_WEIGHT)
        return (float)(counts / events_of_counts(counts));
    if (column == COLUMN_RANDOMS)
        return (float)castor_real(r, record, r->randoms, 0);
    if (column == COLUMN_FACTOR)
        return castor_factor(r, record) < 1e30 ? (float)castor_factor(r, record) : 0;

    /* A list with TOF has its scatter for each mm of offset. */
    return (float)(castor_real(r, record + (ptrdiff_t)slice * r->slice_bytes, r->scatter, 0) *
                   (r->tof < 0 ? 1 : r->header.tof.bin_mm));
}

/* Returns the chunk's number of events. Without `values` it only counts them. */
static int64_t read_chunk(const struct castor_records *r, int64_t chunk, enum castor_column column,
                          float *values)
{
    const int64_t end = min_int64(r->header.records, (chunk + 1) * CHUNK_RECORDS);
    int64_t count = 0;

    for (int64_t n = chunk * CHUNK_RECORDS; n < end; n++)
        for (int step = 0; step < r->header.slices; step++) {
            const uint8_t *record = castor_record(r, n);
            const int slice = slice_at(r, n, step);
            const int events = events_of_counts(counts_of(r, record, slice));

            for (int k = 0; values && k < events; k++)
                values[count + k] = value_of(r, record, slice, column);
            count += events;
        }
    return count;
}

static int read_column(const struct castor_records *r, enum castor_column column, struct pool *pool,
                       float **values, int64_t *count, struct error *err)
{
    const int64_t chunks = divide_up(r->header.records, CHUNK_RECORDS);
    int64_t *before = pool_host(pool, chunks + 1, sizeof *before, err);

    if (!before)
        return -1;
#pragma omp parallel for schedule(dynamic) if (chunks > 1)
    for (int64_t n = 0; n < chunks; n++)
        before[n + 1] = read_chunk(r, n, column, NULL);
    for (int64_t n = 0; n < chunks; n++)
        before[n + 1] += before[n];
    *count = before[chunks];
    if (!values)
        return 0;
    *values = pool_host(pool, *count, sizeof **values, err);
    if (!*values)
        return -1;
#pragma omp parallel for schedule(dynamic) if (chunks > 1)
    for (int64_t n = 0; n < chunks; n++)
        read_chunk(r, n, column, *values + before[n]);
    return 0;
}

/* The records have been checked, since their events are opened first. */
int castor_read_vector(const struct dataset *dataset, struct pool *pool, float **values,
                       int64_t *count, struct error *err)
{
    const struct castor_vector *vector = dataset->parsed;
    struct castor_records records;
    int status = castor_records_open(vector->header, &records, err);

    if (status == 0)
        status = read_column(&records, vector->column, pool, values, count, err);
    file_unmap(&records.file);
    return status;
}
