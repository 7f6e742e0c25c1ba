/* Between app/formats/listmode.c and its formats. A file is a row of records (PETLINK's words, a
 * table's rows), cut into blocks that threads index and decode on their own. */
#pragma once

#include "app/formats/listmode.h"
#include "recon/corrections/pair_efficiency.h"

enum {
    LISTMODE_BLOCK_RECORDS = 1 << 15
};

struct listmode_block {
    int64_t first_record, records;
    int64_t events[2]; /* by kind */
    int time_tags, singles_reports;
    bool has_times; /* whether the block itself states any */
    int64_t first_ms, last_ms, min_ms, max_ms;
    struct tag_steps steps; /* between its own tags */
    int max_tof_bin;
    bool has_weights;
    int sole_tof_bin; /* that of all its events; 0 if they differ */

    /* From the blocks before: */
    int64_t events_before[2];
    int64_t entry_ms; /* the time until the block states one; min_ms and max_ms come to cover it */
};

static inline void tag_steps_add(struct tag_steps *steps, int64_t step_ms)
{
    steps->least_ms = min_int64(steps->least_ms, step_ms);
    steps->most_ms = max_int64(steps->most_ms, step_ms);
}

/* Of a block's events of one kind in the window, passes over `skip` and takes at most `limit`. */
struct event_query {
    enum event_kind kind;
    int64_t start_ms, end_ms;
    int64_t skip, limit;
    struct event *events; /* NULL only counts them, or gives their times */
    int64_t *rows;        /* may be NULL */
    int32_t *times_ms;    /* after start_ms; may be NULL */
};

/* What a file states about its times, apart from its events. It counts if it ends after 0. */
struct listmode_stated {
    int64_t start_ms, end_ms;
    bool counts_from_study;
    struct tag_steps steps;
    const struct live_time *live;
    const struct interval *gaps;
    int64_t gap_count;
};

struct time_tag {
    int64_t time_ms;
    int64_t events_before; /* of both kinds, in the whole file */
};

/* An open file. Each format's own struct begins with this one. */
struct listmode_source {
    int64_t records;
    bool has_tof;
    bool timed_by_tags; /* rather than each event by itself */
    struct listmode_stated stated;

    /* Fills in what a block says by itself, or refuses its first bad event. */
    int (*index)(const struct listmode_source *source, struct listmode_block *block,
                 struct error *err);
    /* Returns how many events it took. */
    int64_t (*query)(const struct listmode_source *source, const struct listmode_block *block,
                     struct event_query query);
    /* Optional. Fills arrays with as many tags as the block has counted; either may be NULL. */
    void (*read_tags)(const struct listmode_source *source, const struct listmode_block *block,
                      struct time_tag *times, struct singles_report *singles);
    void (*close)(struct listmode_source *source);
};

/* Adds the gaps and the singles to a summary that has its times. They belong to the pool. */
int listmode_summarise_tags(const struct listmode_source *source,
                            const struct listmode_block *blocks, int64_t block_count,
                            struct pool *pool, struct listmode_summary *summary, struct error *err);
