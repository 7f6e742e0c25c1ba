/* Reads all of a file whose scanner is a table of crystals, and checks what a reader promises. */
#pragma once

#include "app/formats/listmode.h"
#include "recon/corrections/pair_efficiency.h"
#include "tests/fuzz/scratch.h"

enum {
    FEW_CRYSTALS = 300 /* a value for each of their pairs is a small allocation */
};

static inline int64_t read_table_window(const struct listmode_file *file,
                                        const struct scan_header *header, enum event_kind kind,
                                        int64_t start_ms, int64_t end_ms)
{
    struct listmode_selection *selection = NULL;

    require(!listmode_select(file, kind, start_ms, end_ms, &selection, &(struct error){0}));

    const int64_t count = listmode_selection_count(selection);
    struct event *events = calloc((size_t)count + 1, sizeof *events);
    require(events);
    listmode_read(selection, 0, count / 2, events, NULL);
    listmode_read(selection, count / 2, count - count / 2, events + count / 2, NULL);
    for (int64_t i = 0; i < count; i++) {
        const int32_t *crystal = events[i].crystal;

        require(min_int(crystal[0], crystal[1]) >= 0 &&
                max_int(crystal[0], crystal[1]) < scanner_crystals(&header->scanner));
        require(abs(events[i].tof_bin) <= header->tof.bins / 2);
        /* The file's counts of energy windows may make this slow, so a few events stand for all. */
        require(i >= 16 ||
                pair_efficiency_of(header->pairs, &header->scanner, crystal[0], crystal[1]) >= 0);
    }
    free(events);
    listmode_selection_destroy(selection);
    return count;
}

static inline void read_table_part(const struct dataset *part, int crystals, int64_t events,
                                   struct pool *pool)
{
    struct error err = {0};
    float *values = NULL;
    int64_t count = 0;

    if (part && part->content == CONTENT_PAIRS && crystals <= FEW_CRYSTALS &&
        accepted(part->format->read_pairs(part, crystals, pool, &values, &err), &err))
        count = triangle_size(crystals);
    if (part && part->content == CONTENT_VECTOR)
        require(!part->format->read_vector(part, pool, &values, &count, &err) && count == events);
    for (int64_t i = 0; i < count; i++)
        require(isfinite(values[i]));
}

static inline void read_table_events(const struct dataset *dataset, struct pool *pool)
{
    const struct scan_header *header = &dataset->header;
    const struct included_terms *own = &dataset->included;
    const struct dataset *parts[] = {own->factors, own->scatter, own->randoms, own->weights};
    struct listmode_file *file = NULL;
    struct error err = {0};

    if (!accepted(listmode_open(dataset, &header->scanner, header->tof.bins, &file, &err), &err))
        return;

    /* Two windows that meet hold every event once. */
    const struct listmode_summary *summary = listmode_summary(file);
    const int64_t middle_ms = (summary->start_ms + summary->end_ms) / 2;
    for (enum event_kind kind = EVENT_PROMPT; kind <= EVENT_DELAYED; kind++)
        require(read_table_window(file, header, kind, INT64_MIN, middle_ms) +
                    read_table_window(file, header, kind, middle_ms, INT64_MAX) ==
                summary->events[kind] * (summary->has_times ? 1 : 2));
    for (int n = 0; n < COUNT_OF(parts); n++)
        read_table_part(parts[n], scanner_crystals(&header->scanner), summary->events[EVENT_PROMPT],
                        pool);
    listmode_close(file);
}

static inline void check_row(void *context, const char *key, const char *value)
{
    (void)context;
    require(key && value);
}

static inline void read_table_scan(const char *path)
{
    struct pool pool = {0};
    struct error err = {0};
    const struct dataset *dataset = dataset_open(path, CONTENT_EVENTS | CONTENT_PAIRS, &pool, &err);

    if (accepted(dataset ? 0 : -1, &err) && dataset) {
        if (dataset->content == CONTENT_PAIRS)
            read_table_part(dataset, FEW_CRYSTALS, 0, &pool);
        else if (dataset->header.pairs && dataset->header.has_scanner)
            read_table_events(dataset, &pool);
        accepted(dataset_describe(dataset, NULL, &(struct fact_sink){.put = check_row}, &err),
                 &err);
    }
    pool_release(&pool);
}
