#include "app/plan/counts_input.h"

#include <string.h>

static void read_events(const void *selection, int64_t first, int64_t count, struct event *events)
{
    listmode_read(selection, first, count, events, NULL);
}

static void reverse_tof(struct event *events, int64_t count)
{
#pragma omp parallel for
    for (int64_t i = 0; i < count; i++)
        events[i].tof_bin = -events[i].tof_bin;
}

static void read_reversed(const void *selection, int64_t first, int64_t count, struct event *events)
{
    read_events(selection, first, count, events);
    reverse_tof(events, count);
}

static void read_numbered(const void *selection, int64_t first, int64_t count, struct event *events,
                          int64_t *numbers, int32_t *times_ms)
{
    listmode_read_timed(selection, first, count, events, numbers, times_ms);
}

static void copy_events(const void *taken, int64_t first, int64_t count, struct event *events)
{
    memcpy(events, (const struct event *)taken + first, (size_t)count * sizeof *events);
}

void counts_input_times(const void *context, int64_t first, int64_t count, void *times_ms)
{
    const struct counts_input *input = context;

    if (input->thinned_times_ms)
        memcpy(times_ms, input->thinned_times_ms + first, (size_t)count * sizeof(int32_t));
    else
        listmode_read_timed(input->selection, first, count, NULL, NULL, times_ms);
}

static int thin_events(const struct settings *settings, bool with_times, struct counts_input *input,
                       struct error *err)
{
    const struct numbered_events all = {input->events.count, read_numbered, input->selection};
    struct taken_events taken;

    if (thinning_take_events(&input->thinning, &all, with_times, &input->pool, &taken, err))
        return -1;
    if (settings->tof.reversed)
        reverse_tof(taken.events, taken.count);
    input->events = (struct event_reader){taken.count, copy_events, taken.events};
    input->thinned_times_ms = taken.times_ms;
    return 0;
}

/* Only a histogram has weights, and it is one frame. */
static int load_weights(const struct scan *scan, const struct holdout *thinning,
                        struct counts *counts, struct error *err)
{
    const struct dataset *file = scan->datasets[ROLE_PROMPTS]->included.weights;
    float *weights = NULL;
    int64_t count = 0;

    if (!listmode_summary(scan->events)->has_weights)
        return 0;
    if (file->format->read_vector(file, &counts->pool, &weights, &count, err))
        return -1;
    counts->list.weights = weights;
    return thinning->fraction > 0 ? thinning_deal_weights(thinning, count, weights, err) : 0;
}

int counts_input_open(const struct plan *plan, const struct part *part, enum term_role role,
                      const struct layout *layout, struct counts_input *input,
                      struct diagnostics *diagnostics, struct error *err)
{
    const struct scan *scan = part->scan;

    input->thinning = scan_thinning(plan->settings, scan, role);
    if (!scan->events) {
        if (term_input_open(plan->settings, scan, role, &input->file, err))
            return -1;
        input->sinogram = term_input_term(input->file, layout, diagnostics, err);
        if (!input->sinogram || input->thinning.fraction == 0)
            return input->sinogram ? 0 : -1;
        /* Some scanners store their delayeds smoothed. */
        if (thinned_term_create(input->sinogram, &input->thinning, role == ROLE_DELAYEDS,
                                &input->thinned, err))
            return -1;
        input->sinogram = input->thinned;
        return 0;
    }
    if (listmode_select(scan->events, role == ROLE_PROMPTS ? EVENT_PROMPT : EVENT_DELAYED,
                        part->frame->start_ms, part->frame->end_ms, &input->selection, err))
        return -1;
    input->events = (struct event_reader){
        listmode_selection_count(input->selection),
        plan->settings->tof.reversed ? read_reversed : read_events, input->selection};
    if (input->thinning.fraction == 0 || listmode_summary(scan->events)->has_weights)
        return 0;
    return thin_events(plan->settings, plan->settings->motion.rigid && role == ROLE_PROMPTS, input,
                       err);
}

void counts_input_close(struct counts_input *input)
{
    term_destroy(input->thinned);
    pool_release(&input->pool);
    term_input_close(input->file);
    listmode_selection_destroy(input->selection);
    *input = (struct counts_input){0};
}

static int load_counts(const struct plan *plan, const struct part *part,
                       const struct layout *layout, const struct counts_input *input,
                       struct counts *counts, struct error *err)
{
    const struct scan *scan = part->scan;
    const char *per_event = scan_per_event_file(scan, ROLE_NORMALISATION, ROLE_COUNT - 1);
    const int64_t total = input->selection ? listmode_selection_count(input->selection) : 0;
    int64_t first_row = 0, last_row = -1;
    struct event event;

    counts->term = input->sinogram;
    if (input->sinogram)
        return 0;
    if (!scan->listmode)
        return counts_histogram(layout, &input->events, scan->tof_mashing, counts, err);
    if (total > 0) {
        listmode_read(input->selection, 0, 1, &event, &first_row);
        listmode_read(input->selection, total - 1, 1, &event, &last_row);
    }
    if (per_event && last_row - first_row + 1 != total)
        return settings_error(plan->settings, &plan->settings->data.prompts, err,
                              "with frames and a correction for each event, the events must be in "
                              "order of time; sort them and %s alike",
                              per_event);
    /* The vectors have lost the same rows. */
    if (per_event && input->thinning.fraction > 0)
        first_row = thinning_compact(&input->thinning, first_row, NULL);
    counts_list(&input->events, first_row, scan->tof_mashing, counts);
    return load_weights(scan, &input->thinning, counts, err);
}

int prompts_load(const struct plan *plan, const struct part *part, const struct layout *layout,
                 struct prompts *prompts, struct diagnostics *diagnostics, struct error *err)
{
    if (counts_input_open(plan, part, ROLE_PROMPTS, layout, &prompts->input, diagnostics, err))
        return -1;
    return load_counts(plan, part, layout, &prompts->input, &prompts->counts, err);
}

void prompts_release(struct prompts *prompts)
{
    counts_release(&prompts->counts);
    counts_input_close(&prompts->input);
}
