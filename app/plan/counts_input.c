#include "app/plan/counts_input.h"

static void read_events(const void *selection, int64_t first, int64_t count, struct event *events)
{
    listmode_read(selection, first, count, events, NULL);
}

static void read_reversed(const void *selection, int64_t first, int64_t count, struct event *events)
{
    read_events(selection, first, count, events);
#pragma omp parallel for
    for (int64_t i = 0; i < count; i++)
        events[i].tof_bin = -events[i].tof_bin;
}

/* Only a histogram has weights, and it is one frame. */
static int load_weights(const struct scan *scan, struct counts *counts, struct error *err)
{
    const struct dataset *file = scan->datasets[ROLE_PROMPTS]->included.weights;
    float *weights = NULL;
    int64_t count = 0;

    if (!listmode_summary(scan->events)->has_weights)
        return 0;
    if (file->format->read_vector(file, &counts->pool, &weights, &count, err))
        return -1;
    counts->list.weights = weights;
    return 0;
}

int counts_input_open(const struct plan *plan, const struct part *part, enum term_role role,
                      const struct layout *layout, struct counts_input *input,
                      struct diagnostics *diagnostics, struct error *err)
{
    const struct scan *scan = part->scan;

    if (!scan->events) {
        if (term_input_open(plan->settings, scan, role, &input->file, err))
            return -1;
        input->sinogram = term_input_term(input->file, layout, diagnostics, err);
        return input->sinogram ? 0 : -1;
    }
    if (listmode_select(scan->events, role == ROLE_PROMPTS ? EVENT_PROMPT : EVENT_DELAYED,
                        part->frame->start_ms, part->frame->end_ms, &input->selection, err))
        return -1;
    input->events = (struct event_reader){
        listmode_selection_count(input->selection),
        plan->settings->tof.reversed ? read_reversed : read_events, input->selection};
    return 0;
}

void counts_input_close(struct counts_input *input)
{
    term_input_close(input->file);
    listmode_selection_destroy(input->selection);
    *input = (struct counts_input){0};
}

int counts_input_load(const struct plan *plan, const struct part *part, const struct layout *layout,
                      const struct counts_input *input, struct counts *counts, struct error *err)
{
    const struct scan *scan = part->scan;
    const char *per_event = scan_per_event_file(scan, ROLE_NORMALISATION, ROLE_COUNT - 1);
    const int64_t total = input->events.count;
    int64_t first_row = 0, last_row = -1;
    struct event event;

    *counts = (struct counts){.term = input->sinogram};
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
    counts_list(&input->events, first_row, scan->tof_mashing, counts);
    return load_weights(scan, counts, err);
}
