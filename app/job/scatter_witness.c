#include "app/job/scatter_witness.h"

/* With more, the shapes of the scatter and the randoms limit the answer, and not the noise. */
static const double enough_prompts = 4e6;

static const struct part *fullest_part(const struct plan *plan, const struct scan *scan)
{
    const struct part *fullest = NULL;

    for (const struct part *part = plan->parts; part < plan->parts + plan->part_count; part++)
        if (part->scan == scan && (!fullest || part->frame->events > fullest->frame->events))
            fullest = part;
    return fullest;
}

/* All that was recorded, or enough from its middle. */
static void widen(struct frame *frame, const struct listmode_summary *summary)
{
    const double prompts = (double)summary->events[EVENT_PROMPT];
    const double spare = 1 - enough_prompts / fmax(prompts, enough_prompts);
    const int64_t cut_ms = (int64_t)(spare / 2 * (double)(summary->end_ms - summary->start_ms));

    frame->start_ms = summary->start_ms + cut_ms;
    frame->end_ms = summary->end_ms - cut_ms;
}

bool scatter_witness_choose(const struct plan *plan, const struct part *part,
                            struct scatter_witness *witness)
{
    const struct scan *scan = part->scan;
    const struct part *fullest = fullest_part(plan, scan);
    /* Such values were thinned with the events. */
    const bool is_per_event = scan_per_event_file(scan, ROLE_NORMALISATION, ROLE_COUNT - 1);
    /* Given randoms have shares only for the plan's frames. */
    const bool widens = scan->events && !is_per_event && !scan->datasets[ROLE_RANDOMS] &&
                        !scan->datasets[ROLE_BACKGROUND] &&
                        part->frame->events < listmode_summary(scan->events)->events[EVENT_PROMPT];
    const bool unthins = !is_per_event && plan->settings->data.thin.fraction < 1;

    *witness = (struct scatter_witness){*plan, *fullest, *plan->settings, *scan, *fullest->frame};
    witness->plan.settings = &witness->settings;
    witness->part.scan = &witness->scan;
    witness->part.frame = &witness->frame;
    /* The estimate needs no histogram. */
    witness->scan.listmode = scan->events != NULL;
    if (widens)
        widen(&witness->frame, listmode_summary(scan->events));
    if (unthins)
        witness->settings.data.thin.fraction = 1;
    return widens || unthins || scan->frames.count > 1;
}
