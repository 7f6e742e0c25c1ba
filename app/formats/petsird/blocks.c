#include "app/formats/petsird/petsird.h"

#include <stdlib.h>

struct walk {
    const struct petsird *p;
    struct block_index *index;
    int64_t capacity;
    const struct yardl_type *event_type; /* the last whose varints were checked */
    bool has_events, has_bed;
    int64_t last_end_ms;
    struct transform bed;
    struct live_sums live;
    struct pool *pool;
    struct error *err;
};

static int refuse_cut(struct error *err)
{
    return error_input(err, "it is cut short or damaged: the block runs past the end of the file");
}

int block_cursor_next(struct block_cursor *cursor, struct yardl_value *block, const char **tag,
                      struct error *err)
{
    const struct yardl_type *cases = cursor->stream.type->item;
    const uint8_t *at = cursor->stream.at, *end = cursor->stream.end;

    *tag = NULL;
    if (cursor->left == 0)
        cursor->left = yardl_long_varint(&at, end);
    if (!at || (cursor->left > 0 && at == end))
        return error_input(err, "it is cut short: the mark that ends its time blocks is missing");
    cursor->stream.at = at;
    if (cursor->left == 0)
        return 0;
    if (*at >= cases->member_count)
        return error_input(err, "it is damaged: its schema has no block of kind %d", *at);
    cursor->left--;
    *block = (struct yardl_value){cases->members[*at].type, at + 1, end};
    *tag = cases->members[*at].name;
    return 0;
}

int petsird_read_interval(struct yardl_value interval, int64_t *start_ms, int64_t *end_ms,
                          struct error *err)
{
    const double start = yardl_number(yardl_field(interval, "start"));
    const double stop = yardl_number(yardl_field(interval, "stop"));

    if (!(start >= 0 && start <= stop && stop <= UINT32_MAX))
        return error_input(err, "it is damaged: the block lasts from %.0f to %.0f ms", start, stop);
    *start_ms = (int64_t)start;
    *end_ms = (int64_t)fmax(stop, start + 1);
    return 0;
}

/* The decoder takes any event that is all varints, as those of every version are. */
static int check_event_type(struct walk *w, const struct yardl_type *type)
{
    struct block_index *index = w->index;
    int varints = 0, bins_at = -1, tof_at = -1;

    if (type == w->event_type)
        return 0;
    for (int n = 0; type->varints > 0 && n < type->member_count; n++) {
        const struct yardl_type *field = type->members[n].type;
        const char *name = type->members[n].name;

        if (strcmp(name, "detectionBins") == 0 && field->length == 2 &&
            field->item->kind == YARDL_UNSIGNED)
            bins_at = varints;
        if (strcmp(name, "tofIdx") == 0 && field->kind == YARDL_UNSIGNED)
            tof_at = varints;
        varints += (int)field->varints;
    }
    if (bins_at < 0 || tof_at < 0 || varints > EVENT_MAX_VARINTS ||
        (w->event_type &&
         (varints != index->varints || bins_at != index->bins_at || tof_at != index->tof_at)))
        return error_input(w->err, "its events are not two detection bins and a TOF index, as in "
                                   "PETSIRD 0.7 to 0.12");
    w->event_type = type;
    index->varints = varints;
    index->bins_at = bins_at;
    index->tof_at = tof_at;
    return 0;
}

static int add_run(struct walk *w, struct event_run run)
{
    struct block_index *index = w->index;

    if (index->run_count == w->capacity) {
        w->capacity = max_int64(1024, 2 * w->capacity);

        struct event_run *runs = realloc(index->runs, (size_t)w->capacity * sizeof *runs);
        if (!runs)
            return error_failure(w->err, "out of host memory for an index of its events");
        index->runs = runs;
    }
    run.first_record = index->records;
    index->runs[index->run_count++] = run;
    index->records += run.count;
    return 0;
}

/* Moves `list` past its events. */
static int add_list(struct walk *w, struct yardl_value *list, struct event_run run)
{
    struct yardl_list events = yardl_items(*list);

    run.at = events.next.at;
    if (events.count > 0 && check_event_type(w, events.next.type))
        return -1;
    for (; events.count > 0 && run.at; events.count -= run.count) {
        run.count = (uint16_t)min_int64(events.count, RUN_MAX_EVENTS);
        if (add_run(w, run))
            return -1;
        run.at = yardl_skip_varints(run.at, list->end, (int64_t)run.count * w->index->varints);
    }
    list->at = run.at;
    return run.at ? 0 : refuse_cut(w->err);
}

/* Whether it is an optional, or not, of vectors of vectors of vectors. */
static bool is_matrix_of_lists(const struct yardl_type *type)
{
    if (type->kind == YARDL_UNION && type->member_count == 2 && !type->members[0].type)
        type = type->members[1].type;
    for (int depth = 0; depth < 3; depth++, type = type->item)
        if (!type || type->kind != YARDL_LIST || type->rank != 1)
            return false;
    return true;
}

/* Moves `field` past its lists. The makers' own example has a row too many, which repeats another.
 */
static int add_lists(struct walk *w, struct yardl_value *field, struct event_run run)
{
    if (!is_matrix_of_lists(field->type))
        return error_input(w->err, "its events are not listed by the types of their two modules, "
                                   "as in PETSIRD 0.7 to 0.12");

    struct yardl_list rows = yardl_items(*field);
    for (int64_t t1 = 0; t1 < rows.count && rows.next.at; t1++) {
        struct yardl_list row = yardl_items(rows.next);

        for (int64_t t2 = 0; t2 < row.count && row.next.at; t2++) {
            run.type[0] = (uint8_t)t1;
            run.type[1] = (uint8_t)t2;
            if (t1 >= w->p->type_count || t2 >= w->p->type_count)
                row.next.at = yardl_skip(row.next);
            else if (add_list(w, &row.next, run))
                return -1;
        }
        rows.next.at = row.next.at;
    }
    field->at = rows.next.at;
    return 0;
}

/* The array doubles whenever its count is a power of two. */
static int add_gap(struct walk *w, struct interval gap)
{
    struct block_index *index = w->index;

    if ((index->gap_count & (index->gap_count - 1)) == 0) {
        struct interval *gaps =
            realloc(index->gaps, (size_t)(2 * index->gap_count + 1) * sizeof *gaps);
        if (!gaps)
            return error_failure(w->err, "out of host memory for an index of its events");
        index->gaps = gaps;
    }
    index->gaps[index->gap_count++] = gap;
    return 0;
}

/* A writer may leave out blocks that are empty. So time between blocks is lost only if the rate
 * of the events around it would have filled it. */
static void keep_lost_gaps(struct block_index *index)
{
    const int64_t neighbours = 256, unlikely_events = 20;
    int64_t kept = 0, next = 0;

    for (int64_t n = 0; n < index->gap_count && index->run_count > 0; n++) {
        const struct interval gap = index->gaps[n];

        while (next < index->run_count && index->runs[next].start_ms < gap.end_ms)
            next++;

        const struct event_run *first = &index->runs[max_int64(0, next - neighbours)];
        const struct event_run *last =
            &index->runs[min_int64(index->run_count, next + neighbours) - 1];
        const int64_t from_ms = min_int64(first->start_ms, gap.start_ms);
        const int64_t to_ms = max_int64((int64_t)last->start_ms + last->duration_ms, gap.end_ms);
        const double gap_ms = (double)(gap.end_ms - gap.start_ms);
        const double events = (double)(last->first_record + last->count - first->first_record);

        if (events * gap_ms >= (double)unlikely_events * ((double)(to_ms - from_ms) - gap_ms))
            index->gaps[kept++] = gap;
    }
    index->gap_count = kept;
}

static int add_interval(struct walk *w, struct yardl_value interval, int64_t first_run)
{
    struct block_index *index = w->index;
    int64_t start_ms = 0, end_ms = 0;

    if (petsird_read_interval(interval, &start_ms, &end_ms, w->err))
        return -1;
    for (int64_t n = first_run; n < index->run_count; n++) {
        index->runs[n].start_ms = (uint32_t)start_ms;
        index->runs[n].duration_ms = (uint32_t)(end_ms - start_ms);
    }
    if (w->has_events && start_ms > index->end_ms &&
        add_gap(w, (struct interval){index->end_ms, start_ms}))
        return -1;
    if (w->has_events)
        tag_steps_add(&index->steps, start_ms - w->last_end_ms);
    index->start_ms = w->has_events ? min_int64(index->start_ms, start_ms) : start_ms;
    index->end_ms = max_int64(index->end_ms, end_ms);
    w->last_end_ms = end_ms;
    w->has_events = true;
    return 0;
}

/* Moves `block` to its end. Singles and multiples are passed over. */
static int add_event_block(struct walk *w, struct yardl_value *block)
{
    const struct yardl_type *type = block->type;
    const int64_t first_run = w->index->run_count;
    struct yardl_value interval = {0};

    for (int n = 0; n < type->member_count && block->at; n++) {
        const char *name = type->members[n].name;
        const bool prompts = strcmp(name, "promptEvents") == 0;

        block->type = type->members[n].type;
        if (strcmp(name, "timeInterval") == 0)
            interval = *block;
        if (!prompts && strcmp(name, "delayedEvents") != 0)
            block->at = yardl_skip(*block);
        else if (add_lists(w, block,
                           (struct event_run){.kind = prompts ? EVENT_PROMPT : EVENT_DELAYED}))
            return -1;
    }
    return block->at ? add_interval(w, interval, first_run) : refuse_cut(w->err);
}

static bool is_same_place(const struct transform *a, const struct transform *b)
{
    bool same = true;

    for (int n = 0; n < 12; n++)
        same = same && fabsf(a->matrix[n] - b->matrix[n]) <= (n % 4 == 3 ? 0.1f : 1e-4f);
    return same;
}

static int refuse_movement(const struct walk *w, const char *what)
{
    return error_input(w->err,
                       "the %s moves during the scan, which is not read; write a file for each "
                       "position",
                       what);
}

/* The model does not say where the bed's zero is, so only a change counts. */
static int check_bed(struct walk *w, struct yardl_value block)
{
    struct transform bed;

    if (petsird_read_transform(yardl_field(block, "transform"), &bed, w->err))
        return -1;
    if (w->has_bed && w->has_events)
        return is_same_place(&bed, &w->bed) ? 0 : refuse_movement(w, "bed");
    w->bed = bed;
    w->has_bed = true;
    return 0;
}

static int check_gantry(const struct walk *w, struct yardl_value block)
{
    struct transform gantry[PETSIRD_MAX_TYPES];

    if (petsird_read_gantry(w->p, block, gantry, w->err))
        return -1;
    for (int t = 0; t < w->p->type_count && w->has_events; t++)
        if (!is_same_place(&gantry[t], &w->p->gantry[t]))
            return refuse_movement(w, "gantry");
    return 0;
}

/* Moves `block` to its end. */
static int add_block(struct walk *w, const char *tag, struct yardl_value *block)
{
    const struct yardl_value whole = *block;

    if (strcmp(tag, "EventTimeBlock") == 0 && whole.type && whole.type->kind == YARDL_RECORD)
        return add_event_block(w, block);
    block->at = yardl_skip(whole);
    if (!block->at)
        return refuse_cut(w->err);
    if (strcmp(tag, "BedMovementTimeBlock") == 0)
        return check_bed(w, whole);
    if (strcmp(tag, "GantryMovementTimeBlock") == 0)
        return check_gantry(w, whole);
    if (strcmp(tag, "DeadTimeTimeBlock") == 0)
        return live_sums_add(&w->live, w->p, whole, w->pool, w->err);
    return 0;
}

int petsird_index_blocks(const struct petsird *p, struct pool *pool, struct block_index *index,
                         struct error *err)
{
    struct walk w = {.p = p, .index = index, .pool = pool, .err = err};
    struct block_cursor cursor = {p->blocks, 0};

    for (int64_t n = 0;; n++) {
        const long long offset = cursor.stream.at - p->file_start;
        struct yardl_value block = {0};
        const char *tag = NULL;

        if (block_cursor_next(&cursor, &block, &tag, err) || (tag && add_block(&w, tag, &block)))
            return error_context(err, "time block %lld, at byte %lld", (long long)n, offset);
        if (!tag)
            break;
        cursor.stream.at = block.at;
    }
    if (cursor.stream.at != cursor.stream.end)
        return error_input(err,
                           "it is damaged, or several files were joined: %lld bytes follow the "
                           "mark that ends its time blocks",
                           (long long)(cursor.stream.end - cursor.stream.at));
    keep_lost_gaps(index);
    return live_sums_finish(&w.live, p, pool, &index->live, err);
}
