#include "app/job/holdout.h"

#include "app/report/log.h"
#include "app/report/result.h"
#include "core/clock.h"

#include <inttypes.h>

struct holdout holdout_of(const struct settings *settings, int frame)
{
    return (struct holdout){settings->data.holdout.fraction,
                            (uint64_t)frame << 32 | (uint64_t)settings->data.holdout.seed, false};
}

int holdout_measure(struct workspace *workspace, const struct counts *counts,
                    struct measurement_options options, struct error *err)
{
    struct step step;

    if (options.holdout.fraction == 0)
        return 0;
    options.holdout.held_out = true;
    options.budget_bytes = workspace->memory.holdout_budget_bytes;
    options.watcher = step_begin(&step, &workspace->timings, "held-out data");
    if (counts_measure(counts, workspace->system, &options, &workspace->frame.held_out, err))
        return -1;
    return step_end(&step, workspace->backend, err);
}

static int evaluate(struct workspace *workspace, const struct settings *settings,
                    struct likelihood_fit *fit, struct error *err)
{
    const struct system *system = workspace->system;
    struct pool pool = {.backend = workspace->backend};
    float *image = pool_alloc(&pool, system->voxels, sizeof *image, err);
    struct likelihood *likelihood = NULL;
    struct filter *filter = NULL;
    const bool failed =
        !image ||
        filter_create(pool.backend, &system->options.grid, settings->output.filter_fwhm_mm, &filter,
                      err) ||
        filter_apply(filter, workspace->solution.image, image, err) ||
        system_mask(system, image, err) ||
        likelihood_create(workspace->frame.held_out, workspace->sensitivity, &likelihood, err) ||
        holdout_evaluate(likelihood, image, fit, err);

    likelihood_destroy(likelihood);
    filter_destroy(filter);
    pool_release(&pool);
    return failed ? -1 : 0;
}

/* By what the counts are, not by the settings, so that models of the scanner can compete too. In
 * list mode the likelihood lacks the background's total, which the corrections change. */
static uint64_t identify(const struct frame_data *frame, const struct plan *plan)
{
    const struct scan *scan = &plan->scan;
    const uint64_t marks[] = {
        (uint64_t)frame->held_out->totals.counts,
        (uint64_t)frame->measurement->totals.counts,
        (uint64_t)plan->settings->data.holdout.seed,
        (uint64_t)tof_slices(&scan->tof),
        scan->listmode ? plan->corrections_fingerprint
                       : (uint64_t)sinogram_shape_lines(&scan->shape),
    };
    uint64_t hash = 0;

    for (int n = 0; n < COUNT_OF(marks); n++)
        hash = random_stream(hash, marks[n]).state;
    return hash;
}

int holdout_describe(struct workspace *workspace, const struct plan *plan, json_t *entry,
                     struct error *err)
{
    const struct frame_data *frame = &workspace->frame;
    const double start_s = clock_now_s();
    struct likelihood_fit fit;

    if (!frame->held_out)
        return 0;
    if (evaluate(workspace, plan->settings, &fit, err))
        return -1;
    timings_add(&workspace->timings, "objective", clock_now_s() - start_s);

    const double counts = frame->held_out->totals.counts;
    log_info("held out: %.0f counts, log-likelihood %.2f", counts, fit.value);
    if (fit.unexplained > 1e-3 * counts)
        log_warning("%.0f held-out counts lie where the model expects none, and weigh heavily on "
                    "their likelihood; is a background missing?",
                    fit.unexplained);
    if (json_object_update_new(
            entry,
            json_pack("{s:f, s:f, s:o, s:o}", "HoldoutCounts", counts, "HoldoutCountsUnexplained",
                      fit.unexplained, "HoldoutLogLikelihood", result_number(fit.value),
                      "HoldoutSet", json_sprintf("%016" PRIx64, identify(frame, plan)))))
        return error_failure(err, "out of memory");
    return 0;
}
