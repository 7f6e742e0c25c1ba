/* Decodes the runs that blocks.c has found. The energy windows of a crystal are merged. */
#include "app/formats/petsird/petsird.h"
#include "core/random.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

struct petsird_events {
    struct listmode_source source;
    char path[PATH_MAX];
    struct mapped_file file;
    struct petsird header;
    struct block_index index;
    bool keeps_tof;
    struct pool pool;
};

/* The part of a run that lies in one block of records. */
struct piece {
    const struct event_run *run;
    const uint8_t *at;
    int64_t first_record, count;
};

/* Start with a zeroed piece. Returns false after the block's last. */
static bool next_piece(const struct petsird_events *file, const struct listmode_block *block,
                       struct piece *piece)
{
    const struct block_index *index = &file->index;
    const int64_t first = piece->run ? piece->first_record + piece->count : block->first_record;
    const int64_t end = block->first_record + block->records;

    if (first == end)
        return false;
    if (piece->run) {
        piece->run++;
    } else {
        piece->run = index->runs;
        for (int64_t count = index->run_count; count > 1; count -= count / 2)
            if (piece->run[count / 2].first_record <= first)
                piece->run += count / 2;
    }

    const struct event_run *run = piece->run;
    piece->at = yardl_skip_varints(run->at, file->header.blocks.end,
                                   (first - run->first_record) * index->varints);
    piece->first_record = first;
    piece->count = min_int64(end, run->first_record + run->count) - first;
    return true;
}

struct stored_event {
    uint64_t bin[2], tof_index;
};

static inline struct stored_event decode(const struct petsird_events *file, const uint8_t **at)
{
    const struct block_index *index = &file->index;
    const uint8_t *end = file->header.blocks.end;
    uint64_t values[EVENT_MAX_VARINTS];

    if (index->varints == 3 && index->bins_at == 0) {
        const uint64_t first = yardl_varint(at, end), second = yardl_varint(at, end);

        return (struct stored_event){{first, second}, yardl_varint(at, end)};
    }
    for (int n = 0; n < EVENT_MAX_VARINTS; n++)
        values[n] = n < index->varints ? yardl_varint(at, end) : 0;
    return (struct stored_event){{values[index->bins_at], values[index->bins_at + 1]},
                                 values[index->tof_at]};
}

static int check_piece(const struct petsird_events *file, struct piece piece, struct error *err)
{
    const struct petsird *p = &file->header;
    const uint8_t *type = piece.run->type;
    const int bins[2] = {module_type_bins(&p->types[type[0]]),
                         module_type_bins(&p->types[type[1]])};
    const int64_t indices = p->tof_maps[type[0]][type[1]].indices;

    for (int64_t n = 0; n < piece.count; n++) {
        const long long offset = piece.at - p->file_start;
        const struct stored_event event = decode(file, &piece.at);

        if (event.bin[0] >= (uint64_t)bins[0] || event.bin[1] >= (uint64_t)bins[1])
            return error_input(err,
                               "%s: it is damaged: the event at byte %lld has the detection bins "
                               "%llu and %llu, but its modules have only %d and %d",
                               file->path, offset, (unsigned long long)event.bin[0],
                               (unsigned long long)event.bin[1], bins[0], bins[1]);
        if (indices > 0 && event.tof_index >= (uint64_t)indices)
            return error_input(err,
                               "%s: it is damaged: the event at byte %lld has TOF index %llu, but "
                               "there are only %lld bins",
                               file->path, offset, (unsigned long long)event.tof_index,
                               (long long)indices);
    }
    return 0;
}

static int index_block(const struct listmode_source *source, struct listmode_block *block,
                       struct error *err)
{
    const struct petsird_events *file = (const struct petsird_events *)source;

    block->min_ms = INT64_MAX;
    for (struct piece piece = {0}; next_piece(file, block, &piece);) {
        const struct event_run *run = piece.run;

        if (check_piece(file, piece, err))
            return -1;
        block->events[run->kind] += piece.count;
        block->min_ms = min_int64(block->min_ms, run->start_ms);
        block->max_ms = max_int64(block->max_ms, (int64_t)run->start_ms + run->duration_ms - 1);
    }
    block->has_times = true;
    block->first_ms = block->min_ms;
    block->last_ms = block->max_ms;
    block->max_tof_bin = file->header.tof.bins / 2;
    return 0;
}

/* Events have only their block's interval. Steps of the golden ratio spread them evenly over it,
 * however the writer has sorted them, so a frame that cuts a block gets a fair share. */
static int64_t time_of(const struct event_run *run, int64_t record)
{
    const uint64_t phase = (uint64_t)record * 0x9e3779b97f4a7c15U >> 32;

    return run->start_ms + (int64_t)(phase * run->duration_ms >> 32);
}

static inline int32_t crystal_of(const struct module_type *type, uint64_t bin)
{
    return type->first_crystal +
           (int32_t)(type->windows == 1 ? bin : (uint32_t)bin / (uint32_t)type->windows);
}

static inline struct event event_of(const struct petsird_events *file, const uint8_t type[2],
                                    struct stored_event stored, int64_t record)
{
    const struct petsird *p = &file->header;
    const struct tof_map *map = &p->tof_maps[type[0]][type[1]];
    struct event event = {{crystal_of(&p->types[type[0]], stored.bin[0]),
                           crystal_of(&p->types[type[1]], stored.bin[1])},
                          file->keeps_tof ? map->bin[stored.tof_index] : 0};

    if (file->keeps_tof && map->blur_bins > 0) {
        struct random random = random_stream(0, (uint64_t)record);
        const int last = p->tof.bins / 2;
        const int bin = event.tof_bin + (int)lround(map->blur_bins * random_normal(&random));

        event.tof_bin = max_int(-last, min_int(bin, last));
    }
    return event;
}

static int64_t query_block(const struct listmode_source *source, const struct listmode_block *block,
                           struct event_query query)
{
    const struct petsird_events *file = (const struct petsird_events *)source;
    int64_t taken = -query.skip, row = block->events_before[query.kind];

    for (struct piece piece = {0}; taken < query.limit && next_piece(file, block, &piece);) {
        const struct event_run *run = piece.run;
        const int64_t end_ms = (int64_t)run->start_ms + run->duration_ms;
        const bool whole = run->start_ms >= query.start_ms && end_ms <= query.end_ms;
        const bool touched = run->start_ms < query.end_ms && end_ms > query.start_ms;
        const uint8_t *at = piece.at;

        if (run->kind != query.kind)
            continue;
        for (int64_t n = 0; touched && n < piece.count && taken < query.limit; n++) {
            const struct stored_event stored = decode(file, &at);
            const int64_t record = piece.first_record + n;

            if (!whole &&
                (time_of(run, record) < query.start_ms || time_of(run, record) >= query.end_ms))
                continue;
            if (taken >= 0 && query.events)
                query.events[taken] = event_of(file, run->type, stored, record);
            if (taken >= 0 && query.times_ms)
                query.times_ms[taken] = (int32_t)(time_of(run, record) - query.start_ms);
            if (taken >= 0 && query.rows)
                query.rows[taken] = row + n;
            taken++;
        }
        row += piece.count;
    }
    return taken;
}

static void close_source(struct listmode_source *source)
{
    struct petsird_events *file = (struct petsird_events *)source;

    free(file->index.runs);
    free(file->index.gaps);
    pool_release(&file->pool);
    file_unmap(&file->file);
    free(file);
}

int petsird_open_events(const struct dataset *dataset, const struct scanner *scanner, int tof_bins,
                        struct listmode_source **source, struct error *err)
{
    struct petsird_events *file = calloc(1, sizeof *file);

    if (!file)
        return error_failure(err, "out of host memory for %s", dataset->path);
    file->source =
        (struct listmode_source){.index = index_block, .query = query_block, .close = close_source};
    *source = &file->source;
    snprintf(file->path, sizeof file->path, "%s", dataset->path);
    if (file_map(file->path, &file->file, err))
        return -1;
    if (petsird_parse(&file->file, &file->pool, &file->header, err) ||
        petsird_index_blocks(&file->header, &file->pool, &file->index, err))
        return error_context(err, "%s", file->path);
    if (scanner &&
        (scanner->shape != SCANNER_TABLE || scanner_crystals(scanner) != file->header.crystals))
        return error_input(err,
                           "%s describes its own scanner, a table of %d crystals; remove the "
                           "setting `scanner`",
                           file->path, file->header.crystals);
    file->source.records = file->index.records;
    file->source.has_tof = file->header.tof.bins > 0;
    file->source.stated = (struct listmode_stated){.start_ms = file->index.start_ms,
                                                   .end_ms = file->index.end_ms,
                                                   .counts_from_study = true,
                                                   .steps = file->index.steps,
                                                   .live = file->index.live,
                                                   .gaps = file->index.gaps,
                                                   .gap_count = file->index.gap_count};
    file->keeps_tof = file->source.has_tof && tof_bins > 0;
    return 0;
}
