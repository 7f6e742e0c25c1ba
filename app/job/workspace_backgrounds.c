/* A part's randoms and scatter, and the rough estimates from other counts that its scatter needs:
 * see app/job/outside_activity.h and scatter_witness.h. All use the workspace's one set of terms.
 */
#include "app/job/workspace_private.h"

#include "app/job/scatter_witness.h"

static struct scatter_request scatter_request_of(const struct plan *plan, const struct part *part)
{
    const struct settings *settings = plan->settings;

    return (struct scatter_request){
        .wanted = scan_estimates(part->scan, CORRECTION_SCATTER),
        .orders =
            settings->corrections.scatter == SCATTER_SSS ? SCATTER_FIRST_ORDER : SCATTER_ALL_ORDERS,
        .maps_end = settings->data.mu_map_ends == MAP_ENDS_AIR,
        .background_is_per_event = scan_per_event_file(part->scan, ROLE_RANDOMS, ROLE_RANDOMS)};
}

/* Scatter is smooth, so it takes a moving head as the mean over the frame. */
static int follow_head(struct workspace *w, const struct part *part,
                       struct backgrounds_request *request, struct error *err)
{
    bool changed = false;

    request->factors =
        moving_model_mean_factors(w->motion.model, motion_window(part), &changed, err);
    if (changed)
        backgrounds_forget_maps(&w->backgrounds);
    return request->factors ? 0 : -1;
}

static int estimate(struct workspace *w, const struct plan *plan, const struct part *part,
                    const struct counts *prompts, struct scatter_request scatter,
                    struct diagnostics *diagnostics, struct error *err)
{
    const double thinned = plan->settings->data.thin.fraction;
    const double *shares = part->scan->given_shares[part->volume];
    struct counts_input delayeds = {0};
    struct backgrounds_request request = {
        .factors = &w->inputs.factors,
        .prompts = prompts,
        .given = {w->inputs.terms[ROLE_BACKGROUND], w->inputs.terms[ROLE_RANDOMS],
                  w->inputs.terms[ROLE_SCATTER]},
        .given_share = {thinned * shares[ROLE_BACKGROUND], thinned * shares[ROLE_RANDOMS],
                        thinned * shares[ROLE_SCATTER]},
        .scatter = scatter,
        .scale = part->frame->scale,
        .tof_dropped = part->scan->tof_dropped,
        .steps = w->steps};
    int rc = 0;

    if (scatter.wanted && w->motion.model && follow_head(w, part, &request, err))
        return -1;
    if (scan_estimates(part->scan, CORRECTION_RANDOMS)) {
        rc = counts_input_open(plan, part, ROLE_DELAYEDS, w->layout, &delayeds, diagnostics, err);
        request.delayed_sinogram = delayeds.sinogram;
        request.delayed_events = delayeds.sinogram ? NULL : &delayeds.events;
    }
    if (rc == 0)
        rc = backgrounds_estimate(&w->backgrounds, &request, err);
    counts_input_close(&delayeds);
    return rc;
}

static int ask_witness(struct workspace *w, const struct scatter_witness *witness,
                       struct error *err)
{
    const struct plan *plan = &witness->plan;
    const struct part *part = &witness->part;
    struct scatter_request scatter = scatter_request_of(plan, part);
    struct prompts prompts = {0};

    scatter.only_image = true;
    const bool failed = prompts_load(plan, part, w->layout, &prompts, NULL, err) ||
                        estimate(w, plan, part, &prompts.counts, scatter, NULL, err);
    prompts_release(&prompts);
    if (failed)
        return -1;
    w->scan_scatter = w->backgrounds.scatter_fit.is_absent ? SCAN_SCATTER_NONE : SCAN_SCATTER_SOME;
    return 0;
}

static int estimate_part(struct workspace *w, const struct plan *plan, const struct part *part,
                         const struct counts *prompts, struct scatter_request scatter,
                         struct error *err)
{
    struct diagnostics *diagnostics = &w->diagnostics[STAGE_SENSITIVITY];
    struct scatter_witness witness;

    if (scatter.wanted && outside_activity_list(&w->outside, plan, part, &scatter, err))
        return -1;
    if (scatter.wanted && w->scan_scatter == SCAN_SCATTER_UNKNOWN &&
        scatter_witness_choose(plan, part, &witness)) {
        /* Most parts need no witness. With this, one that does stops at its first doubt. */
        scatter.scan_has_none = true;
        if (estimate(w, plan, part, prompts, scatter, diagnostics, err))
            return -1;
        if (!w->backgrounds.scatter_fit.may_be_absent)
            return 0;
        if (ask_witness(w, &witness, err))
            return -1;
    }
    scatter.scan_has_none = w->scan_scatter == SCAN_SCATTER_NONE;
    return estimate(w, plan, part, prompts, scatter, diagnostics, err);
}

int workspace_load_backgrounds(struct workspace *w, const struct plan *plan,
                               const struct part *part, const struct counts *prompts,
                               struct error *err)
{
    if (!w->has_backgrounds &&
        estimate_part(w, plan, part, prompts, scatter_request_of(plan, part), err))
        return -1;
    w->has_backgrounds = true;
    return 0;
}

static int survey(struct workspace *w, const struct plan *plan, const struct part *part,
                  struct error *err)
{
    struct scatter_request scatter = scatter_request_of(plan, part);
    struct prompts prompts = {0};

    workspace_adopt(w, plan, part);
    w->has_backgrounds = false;
    scatter.only_image = true;
    const bool failed = workspace_load_prompts(w, plan, part, &prompts, err) ||
                        estimate_part(w, plan, part, &prompts.counts, scatter, err);
    prompts_release(&prompts);
    if (failed)
        return -1;
    return outside_activity_keep(&w->outside, plan, part, scatter_loop_image(w->backgrounds.loop),
                                 err);
}

/* Bed by bed, so that the factors of each are loaded once for all its frames. */
int workspace_survey_neighbours(struct workspace *w, const struct plan *plan,
                                const struct part *part, struct error *err)
{
    workspace_adopt(w, plan, NULL);
    for (const struct part *other = plan->parts; other < plan->parts + plan->part_count; other++)
        if (outside_activity_lacks(&w->outside, part, other, plan) && survey(w, plan, other, err))
            return -1;
    return 0;
}
