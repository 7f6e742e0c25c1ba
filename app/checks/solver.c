/* What the solver was given, and how it ended. */
#include "app/checks/checks.h"
#include "app/plan/support.h"

#include <string.h>

void check_subsets(const struct facts *facts, struct diagnostics *out)
{
    const struct part_report *report = facts->report;
    const struct method *method = facts->plan->method;
    const bool loses_voxels = method_is(method, METHOD_MULTIPLICATIVE);

    if (!facts->scan)
        return;
    const int views = facts->scan->shape.views;
    if (report->totals.counts == 0 && plan_has_beds(facts->plan))
        diagnostics_warn(out, "no-counts", "beds", "frame %d of bed %d has no counts",
                         facts->part->volume + 1, facts->scan->bed + 1);
    else if (report->totals.counts == 0)
        diagnostics_warn(out, "no-counts", "data.prompts",
                         "frame %d has no counts; its image is zero", facts->part->volume + 1);
    else if (facts->settings->recon.subsets == SUBSETS_AUTO &&
             method_is(method, METHOD_STATISTICAL))
        diagnostics_note(out, "subsets-chosen", "recon.subsets",
                         "recon.subsets = \"auto\" takes %d subset%s and %s%d iterations",
                         report->subsets, report->subsets == 1 ? "" : "s",
                         method_is(method, METHOD_CONVERGENT) ? "at most " : "",
                         report->planned_iterations);
    else if (loses_voxels && report->subsets > 2.0 * report->max_subsets)
        diagnostics_warn(
            out, "subsets-too-many", "recon.subsets",
            "%.0f counts are few for %d subsets: voxels may fall to zero for good, and the "
            "mean with them; use about %d, or recon.subsets = \"auto\"",
            report->totals.counts, report->subsets, report->max_subsets);
    else if (loses_voxels && !facts->scan->listmode && report->subsets > max_int(1, views / 2))
        diagnostics_warn(out, "subsets-of-one-view", "recon.subsets",
                         "with single views as subsets the image swings from one iteration to the "
                         "next, whatever the counts; use at most %d subsets",
                         max_int(1, views / 3));
}

void check_memory(const struct facts *facts, struct diagnostics *out)
{
    const struct memory_plan *memory = &facts->report->memory;

    if (memory->planned_bytes < memory->resident_bytes)
        diagnostics_note(
            out, "streamed", "recon.memory_limit_mb",
            facts->scan ? "the data need %.1f MB on the device, so some are streamed from the host"
                        : "the whole volume needs %.1f MB on the device, so it goes in sections",
            (double)memory->resident_bytes / 1e6);
}

/* With all activity in the support, such counts are randoms or scatter, and as many are in the
 * image. That is no error where the user waived them, or the image claims no unit. */
static bool lacks_background(const struct facts *facts)
{
    const struct plan *plan = facts->plan;

    return facts->scan && !support_is_grid(plan) && strcmp(plan->frames.units, "arbitrary") != 0 &&
           facts->scan->sources[CORRECTION_RANDOMS] == SOURCE_MISSING &&
           facts->scan->sources[CORRECTION_SCATTER] < SOURCE_FILE &&
           facts->report->totals.counts > 1e3;
}

void check_solution(const struct facts *facts, struct diagnostics *out)
{
    const struct part_report *report = facts->report;
    const struct method *method = facts->plan->method;
    const struct likelihood_fit *fit = &report->objective.fit;
    const int64_t held = report->reports[report->iterations - 1].held_voxels;
    const double lost = report->objective.lost_counts;
    const char *weight = settings_given(facts->settings, &facts->settings->prior.beta)
                             ? "prior.beta"
                             : "prior.strength";

    /* A clamped update did not feel the whole penalty, so the lost counts say nothing then. */
    if (held > 0)
        diagnostics_warn(
            out, "osl-clamped", weight,
            "the prior is too strong for OSL: the last update was clamped in %lld voxels, and the "
            "image may oscillate; lower %s or use recon.algorithm = \"svrg\"",
            (long long)held, weight);
    else if (lost > 0.05 * (fit->trues + lost))
        diagnostics_warn(out, "penalty-lowers-activity", weight,
                         "the penalty takes about %.0f %% of the counts out of the image, so its "
                         "activity is too low; lower %s",
                         100 * lost / (fit->trues + lost), weight);
    if (fit->unexplained > 0.05 * report->totals.counts && lacks_background(facts))
        diagnostics_doubt(
            out, "counts-unexplained", "data.randoms",
            "%.0f %% of the counts lie where no activity can give them, so the data hold a "
            "background that would make the image too high; give data.randoms or data.background",
            100 * fit->unexplained / report->totals.counts);
    else if (fit->unexplained > 0.05 * report->totals.counts)
        diagnostics_warn(
            out, "counts-unexplained", "image.size",
            "%.0f %% of the counts lie where the model expects none, and were not used; is the "
            "image too small, or a background missing?",
            100 * fit->unexplained / report->totals.counts);
    if (method_is(method, METHOD_CONVERGENT) && !report->converged &&
        facts->settings->recon.tolerance > 0)
        diagnostics_warn(out, "not-converged", "recon.iterations",
                         "%s has not reached recon.tolerance after %d pass%s; for the MAP image, "
                         "raise recon.iterations",
                         method->title, report->iterations, report->iterations == 1 ? "" : "es");
    if (report->holdout.fit.unexplained > 1e-3 * report->holdout.counts)
        diagnostics_warn(
            out, "holdout-unexplained", "data.holdout.fraction",
            "%.0f held-out counts lie where the model expects none, and weigh heavily on "
            "their likelihood; is a background missing?",
            report->holdout.fit.unexplained);
}
