#include "app/job/counts.h"

#include "recon/model/term_walk.h"

enum {
    CHUNK_EVENTS = 1 << 23
};

static int histogram_events(const struct scan *scan, const struct listmode_selection *selection,
                            const struct layout *layout, struct counts *counts, struct error *err)
{
    const int64_t total = listmode_selection_count(selection);
    struct pool scratch = {0};
    struct event *events = pool_host(&scratch, min_int64(total, CHUNK_EVENTS), sizeof *events, err);
    int rc = events ? histogram_create(layout, true, &counts->histogram, err) : -1;

    for (int64_t first = 0; first < total && rc == 0; first += CHUNK_EVENTS) {
        const int64_t count = min_int64(CHUNK_EVENTS, total - first);

        scan_read_events(scan, selection, first, count, events);
        rc = histogram_add(counts->histogram, events, count, err);
    }
    pool_release(&scratch);
    if (rc != 0)
        return -1;

    const struct sinogram_source source = histogram_source(counts->histogram);
    counts->outside = total - histogram_count(counts->histogram);
    return sinogram_term_create(layout, &source, (struct stored_meaning){0}, &counts->term, err);
}

static int list_events(const struct plan *plan, const struct listmode_selection *selection,
                       struct counts *counts, struct error *err)
{
    const int64_t total = listmode_selection_count(selection);
    struct event *events = pool_host(&counts->pool, total, sizeof *events, err);
    int64_t first_row = 0, last_row = -1;

    if (!events)
        return -1;
    if (total > 0) {
        listmode_read(selection, 0, 1, events, &first_row);
        listmode_read(selection, total - 1, 1, events, &last_row);
    }
    for (enum term_role role = 0; role < ROLE_COUNT; role++)
        if (term_input_is_per_event(plan->settings, role) && last_row - first_row + 1 != total)
            return settings_error(
                plan->settings, &plan->settings->data.prompts, err,
                "with frames and a correction for each event, the events must be in "
                "order of time; sort them and %s alike",
                term_input_path(plan->settings, role));
    scan_read_events(&plan->scan, selection, 0, total, events);
    counts->list = (struct event_list){events, first_row, total};
    return 0;
}

int counts_load(const struct plan *plan, const struct frame *frame, const struct layout *layout,
                struct counts *counts, struct error *err)
{
    const struct scan *scan = &plan->scan;
    struct listmode_selection *selection = NULL;

    *counts = (struct counts){0};
    if (!scan->events) {
        if (term_input_open(plan->settings, scan, ROLE_PROMPTS, &counts->file, err))
            return -1;
        counts->term = term_input_term(counts->file, layout, err);
        return counts->term ? 0 : -1;
    }
    if (listmode_select(scan->events, EVENT_PROMPT, frame->start_ms, frame->end_ms, &selection,
                        err))
        return -1;

    const int rc = scan->listmode ? list_events(plan, selection, counts, err)
                                  : histogram_events(scan, selection, layout, counts, err);
    listmode_selection_destroy(selection);
    return rc;
}

void counts_release(struct counts *counts)
{
    if (!counts->file)
        term_destroy(counts->term);
    term_input_close(counts->file);
    histogram_destroy(counts->histogram);
    pool_release(&counts->pool);
    *counts = (struct counts){0};
}

int counts_total(const struct counts *counts, double *total, struct error *err)
{
    if (counts->file)
        return term_total(counts->term, total, err);
    *total = (double)(counts->histogram ? histogram_count(counts->histogram) : counts->list.count);
    return 0;
}

int counts_measure(const struct counts *counts, const struct system *system,
                   const struct measurement_options *options, struct measurement **out,
                   struct error *err)
{
    return counts->term ? sinogram_measurement_create(system, counts->term, options, out, err)
                        : event_measurement_create(system, counts->list, options, out, err);
}
