/* Reads list mode of any format. */
#pragma once

#include "app/formats/format.h"
#include "projectors/geometry/event.h"
#include "recon/corrections/live_time.h"
#include "recon/study/frame.h"

enum event_kind {
    EVENT_PROMPT,
    EVENT_DELAYED,
};

/* The extremes of the steps from one time tag to the next, and of 0. */
struct tag_steps {
    int64_t least_ms, most_ms;
};

struct listmode_summary {
    /* From the tags, in the file's order. They last as long as the file is open. */
    const struct interval *gaps; /* in which both the tags and the events are lost */
    const struct singles_report *singles;
    int64_t gap_count, singles_count;

    int64_t events[2]; /* by kind */
    bool has_tof, has_times;
    int max_tof_bin; /* the largest magnitude that the file holds, or that its header allows */
    bool counts_from_study; /* its header says that times count from the study's start */
    bool has_one_tof_bin;   /* as where the column is only a filler */
    /* What was recorded lies in [start_ms, end_ms). Both are 0 without times. An event belongs to
     * the latest time tag, and to the first one if it precedes them all. */
    int64_t start_ms, end_ms;
    struct interval stamped;      /* by the events' own times, whatever a header states */
    struct tag_steps steps;       /* zeros unless the file has tags */
    bool has_weights;             /* some event stands for other than one count */
    const struct live_time *live; /* NULL unless the file has measured its dead time */
};

static inline double listmode_span_s(const struct listmode_summary *summary)
{
    return (double)(summary->end_ms - summary->start_ms) / 1e3;
}

struct listmode_file;

/* Reads through the file once, with all threads, and refuses an event that does not fit the
 * scanner or `tof_bins`. With tof_bins = 0 any TOF bin is allowed, and events are read without it.
 * With a NULL scanner the file is only summarised. */
int listmode_open(const struct dataset *dataset, const struct scanner *scanner, int tof_bins,
                  struct listmode_file **out, struct error *err);
void listmode_close(struct listmode_file *file);
const struct listmode_summary *listmode_summary(const struct listmode_file *file);

/* The events of one kind in [start_ms, end_ms), in the file's order. A file without times gives all
 * its events whatever the window. The file must outlive the selection. One thread at a time may
 * select from a file, but any may read. */
struct listmode_selection;

#define LISTMODE_ALL_TIMES INT64_MIN, INT64_MAX

int listmode_select(const struct listmode_file *file, enum event_kind kind, int64_t start_ms,
                    int64_t end_ms, struct listmode_selection **out, struct error *err);
void listmode_selection_destroy(struct listmode_selection *selection);
int64_t listmode_selection_count(const struct listmode_selection *selection);

/* Decodes events [first, first + count) of the selection to a host array, with all threads. `rows`
 * may be NULL; it receives each event's number among all of its kind in the file, which is its
 * index in a vector of per-event corrections. */
void listmode_read(const struct listmode_selection *selection, int64_t first, int64_t count,
                   struct event *events, int64_t *rows);
/* The same with their times, in ms after the start of the selection, which must be within 24 days.
 * `events` may be NULL too. */
void listmode_read_timed(const struct listmode_selection *selection, int64_t first, int64_t count,
                         struct event *events, int64_t *rows, int32_t *times_ms);
