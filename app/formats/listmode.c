#include "app/formats/listmode.h"

#include "app/formats/listmode_format.h"
#include "core/pool.h"

#include <stdlib.h>

struct listmode_file {
    struct listmode_source *source;
    struct listmode_summary summary;
    struct listmode_block *blocks;
    int64_t block_count;
    struct pool pool;
};

struct listmode_selection {
    const struct listmode_file *file;
    struct event_query query;
    int64_t before[]; /* the selected events before each block, and then all of them */
};

static int index_blocks(struct listmode_file *file, struct error *err)
{
    const struct listmode_source *source = file->source;
    int64_t first_bad = INT64_MAX;

    file->block_count = divide_up(source->records, LISTMODE_BLOCK_RECORDS);
    file->blocks = pool_host(&file->pool, file->block_count, sizeof *file->blocks, err);
    if (!file->blocks)
        return -1;
#pragma omp parallel for schedule(guided) reduction(min : first_bad) if (file->block_count > 1)
    for (int64_t n = 0; n < file->block_count; n++) {
        struct listmode_block *block = &file->blocks[n];
        struct error unused;

        block->first_record = n * LISTMODE_BLOCK_RECORDS;
        block->records = min_int64(LISTMODE_BLOCK_RECORDS, source->records - block->first_record);
        if (n < first_bad && source->index(source, block, &unused))
            first_bad = n;
    }
    /* Once more, so that the message is about the first bad event whatever the threads did. */
    return first_bad == INT64_MAX ? 0 : source->index(source, &file->blocks[first_bad], err);
}

static void link_times(struct listmode_file *file)
{
    struct listmode_summary *summary = &file->summary;
    int64_t now_ms = 0;

    for (int64_t n = 0; n < file->block_count && !summary->has_times; n++) {
        summary->has_times = file->blocks[n].has_times;
        now_ms = file->blocks[n].first_ms;
    }
    if (!summary->has_times)
        return;
    summary->start_ms = summary->end_ms = now_ms;
    for (int64_t n = 0; n < file->block_count; n++) {
        struct listmode_block *block = &file->blocks[n];

        block->entry_ms = now_ms;
        if (block->has_times)
            now_ms = block->last_ms;
        else
            block->min_ms = block->max_ms = now_ms;
        if (file->source->timed_by_tags) {
            tag_steps_add(&summary->steps,
                          block->has_times ? block->first_ms - block->entry_ms : 0);
            tag_steps_add(&summary->steps, block->steps.least_ms);
            tag_steps_add(&summary->steps, block->steps.most_ms);
            block->min_ms = min_int64(block->min_ms, block->entry_ms);
            block->max_ms = max_int64(block->max_ms, block->entry_ms);
        }
        summary->start_ms = min_int64(summary->start_ms, block->min_ms);
        summary->end_ms = max_int64(summary->end_ms, block->max_ms + 1);
    }
}

static void link_counts(struct listmode_file *file)
{
    struct listmode_summary *summary = &file->summary;

    summary->has_tof = summary->has_one_tof_bin = file->source->has_tof;
    for (int64_t n = 0; n < file->block_count; n++) {
        struct listmode_block *block = &file->blocks[n];

        for (int kind = EVENT_PROMPT; kind <= EVENT_DELAYED; kind++) {
            block->events_before[kind] = summary->events[kind];
            summary->events[kind] += block->events[kind];
        }
        summary->max_tof_bin = max_int(summary->max_tof_bin, block->max_tof_bin);
        summary->has_weights |= block->has_weights;
        summary->has_one_tof_bin &= abs(block->sole_tof_bin) == block->max_tof_bin &&
                                    block->sole_tof_bin == file->blocks->sole_tof_bin;
    }
}

static void take_stated_times(struct listmode_summary *summary,
                              const struct listmode_stated *stated)
{
    summary->stamped = (struct interval){summary->start_ms, summary->end_ms};
    if (stated->end_ms == 0)
        return;
    summary->has_times = true;
    summary->counts_from_study = stated->counts_from_study;
    summary->start_ms = stated->start_ms;
    summary->end_ms = stated->end_ms;
    summary->steps = stated->steps;
    summary->live = stated->live;
    summary->gaps = stated->gaps;
    summary->gap_count = stated->gap_count;
}

int listmode_open(const struct dataset *dataset, const struct scanner *scanner, int tof_bins,
                  struct listmode_file **out, struct error *err)
{
    struct listmode_file *file = calloc(1, sizeof *file);

    *out = NULL;
    if (!file)
        return error_failure(err, "out of host memory for %s", dataset->path);
    if (dataset->format->open_events(dataset, scanner, tof_bins, &file->source, err) ||
        index_blocks(file, err)) {
        listmode_close(file);
        return -1;
    }
    link_counts(file);
    link_times(file);
    take_stated_times(&file->summary, &file->source->stated);
    if (listmode_summarise_tags(file->source, file->blocks, file->block_count, &file->pool,
                                &file->summary, err)) {
        listmode_close(file);
        return -1;
    }
    *out = file;
    return 0;
}

void listmode_close(struct listmode_file *file)
{
    if (!file)
        return;
    if (file->source)
        file->source->close(file->source);
    pool_release(&file->pool);
    free(file);
}

const struct listmode_summary *listmode_summary(const struct listmode_file *file)
{
    return &file->summary;
}

/* -1 if an edge of the window cuts the block, which then has to be read. */
static int64_t count_unread(const struct listmode_block *block, struct event_query query)
{
    if (block->max_ms < query.start_ms || block->min_ms >= query.end_ms)
        return 0;
    return block->min_ms >= query.start_ms && block->max_ms < query.end_ms
               ? block->events[query.kind]
               : -1;
}

int listmode_select(const struct listmode_file *file, enum event_kind kind, int64_t start_ms,
                    int64_t end_ms, struct listmode_selection **out, struct error *err)
{
    const bool timed = file->summary.has_times;
    struct listmode_selection *selection =
        calloc(1, sizeof *selection + (size_t)(file->block_count + 1) * sizeof *selection->before);
    int64_t cut = 0;

    *out = selection;
    if (!selection)
        return error_failure(err, "out of host memory for an index of events");
    selection->file = file;
    selection->query = (struct event_query){.kind = kind,
                                            .start_ms = timed ? start_ms : INT64_MIN,
                                            .end_ms = timed ? end_ms : INT64_MAX,
                                            .limit = INT64_MAX};
    for (int64_t n = 0; n < file->block_count; n++) {
        selection->before[n + 1] = count_unread(&file->blocks[n], selection->query);
        cut += selection->before[n + 1] < 0;
    }
    /* In order of time, two are cut at most, and waking the threads would take longer. */
#pragma omp parallel for schedule(guided) if (cut > 2)
    for (int64_t n = 0; n < file->block_count; n++)
        if (selection->before[n + 1] < 0)
            selection->before[n + 1] =
                file->source->query(file->source, &file->blocks[n], selection->query);
    for (int64_t n = 0; n < file->block_count; n++)
        selection->before[n + 1] += selection->before[n];
    return 0;
}

void listmode_selection_destroy(struct listmode_selection *selection)
{
    free(selection);
}

int64_t listmode_selection_count(const struct listmode_selection *selection)
{
    return selection->before[selection->file->block_count];
}

/* The block that holds an event of the selection. */
static int64_t find_block(const struct listmode_selection *selection, int64_t event)
{
    int64_t low = 0, high = selection->file->block_count - 1;

    while (low < high) {
        const int64_t middle = (low + high) / 2;

        if (selection->before[middle + 1] <= event)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void listmode_read_timed(const struct listmode_selection *selection, int64_t first, int64_t count,
                         struct event *events, int64_t *rows, int32_t *times_ms)
{
    const struct listmode_file *file = selection->file;

    if (count == 0)
        return;
    const int64_t first_block = find_block(selection, first);
    const int64_t last_block = find_block(selection, first + count - 1);
#pragma omp parallel for schedule(dynamic) if (last_block > first_block)
    for (int64_t n = first_block; n <= last_block; n++) {
        const int64_t start = max_int64(first, selection->before[n]);
        struct event_query query = selection->query;

        query.skip = start - selection->before[n];
        query.limit = min_int64(first + count, selection->before[n + 1]) - start;
        query.events = events ? events + (start - first) : NULL;
        query.times_ms = times_ms ? times_ms + (start - first) : NULL;
        query.rows = rows ? rows + (start - first) : NULL;
        if (query.limit > 0)
            file->source->query(file->source, &file->blocks[n], query);
    }
}

void listmode_read(const struct listmode_selection *selection, int64_t first, int64_t count,
                   struct event *events, int64_t *rows)
{
    listmode_read_timed(selection, first, count, events, rows, NULL);
}
