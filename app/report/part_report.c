#include "app/report/part_report.h"

#include "app/report/prior_report.h"

void part_report_log_loaded(const struct plan *plan, const struct part_report *report,
                            const struct log *log)
{
    const struct measurement_totals *totals = &report->totals;
    const struct scatter_fit *fit = &report->scatter;

    if (report->has_new_backgrounds && report->has_randoms)
        log_info(log, "randoms: %.0f counts", report->randoms_counts);
    if (report->has_new_backgrounds && report->has_scatter && fit->is_absent)
        log_info(log, "scatter: none, since the counts hold none");
    else if (report->has_new_backgrounds && report->has_scatter)
        log_info(log,
                 "scatter: %.0f counts, %.1f %% of the prompts less randoms, %.2f times the "
                 "simulation; %.0f %% of it from beyond the rings",
                 fit->counts, 100 * fit->fraction, fit->scale, 100 * fit->outside);
    if (report->has_new_data && method_is(plan->method, METHOD_STATISTICAL))
        log_info(log, "counts: %.0f used, %.0f left out; %.0f dead bins", totals->counts,
                 totals->counts_left_out, totals->dead_bins);
    else if (report->has_new_data && !plan_is_ct(plan))
        log_info(log, "counts: %.0f used", totals->counts);
}

void part_report_log_solved(const struct plan *plan, const struct part_report *report,
                            const struct log *log)
{
    prior_report_log(plan->settings, &report->prior, log);
    if (report->converged)
        log_info(log, "%s converged after %d passes", plan->method->title, report->iterations);
    if (plan->settings->data.holdout.fraction > 0)
        log_info(log, "held out: %.0f counts, log-likelihood %.2f", report->holdout.counts,
                 report->holdout.fit.value);
}

int figures_to_json(const struct figure *figures, json_t *object)
{
    int status = 0;

    for (; figures->name; figures++)
        status |= json_object_set_new(object, figures->name,
                                      figures->is_flag ? json_boolean(figures->value != 0)
                                                       : result_number(figures->value));
    return status;
}

const char *part_report_columns(const struct plan *plan)
{
    if (plan_is_ct(plan))
        return "frame,iteration,residual,time_s";
    return method_is(plan->method, METHOD_CONVERGENT)
               ? "frame,iteration,log_likelihood,penalty,objective,change,time_s"
               : "frame,iteration,log_likelihood,penalty,objective,held_voxels,time_s";
}

static json_t *row_of(const struct plan *plan, const struct part *part,
                      const struct iteration_report *report)
{
    const double time_s = round(report->time_s * 1e4) / 1e4;
    const double held =
        method_is(plan->method, METHOD_STATISTICAL) ? (double)report->held_voxels : NAN;

    if (plan_is_ct(plan))
        return json_pack("[i, i, o, f]", 1, report->iteration, result_number(report->residual),
                         time_s);
    return json_pack(
        "[i, i, o, o, o, o, f]", part->index + 1, report->iteration,
        result_number(report->log_likelihood), result_number(report->penalty),
        result_number(report->log_likelihood - report->penalty),
        result_number(method_is(plan->method, METHOD_CONVERGENT) ? report->change : held), time_s);
}

static json_t *describe_solution(const struct part_report *report)
{
    const struct measurement_totals *totals = &report->totals;
    const struct objective *objective = &report->objective;

    return json_pack("{s:i, s:i, s:f, s:f, s:f, s:f, s:o, s:o, s:o, s:I}", "Subsets",
                     report->subsets, "Iterations", report->iterations, "Counts", totals->counts,
                     "CountsLeftOut", totals->counts_left_out, "CountsUnexplained",
                     objective->fit.unexplained, "DeadBins", totals->dead_bins, "LogLikelihood",
                     result_number(objective->fit.value), "Penalty",
                     result_number(objective->penalty), "Objective",
                     result_number(objective->fit.value - objective->penalty), "HeldVoxels",
                     (json_int_t)report->reports[report->iterations - 1].held_voxels);
}

static int describe_pet(const struct plan *plan, const struct part *part,
                        const struct part_report *report, json_t *entry)
{
    const struct frame *frame = part->frame;
    const struct scatter_fit *fit = &report->scatter;
    int status = json_object_update_new(
        entry,
        json_pack("{s:f, s:f, s:f, s:f}", "Start", frame->start_s, "Duration", frame->duration_s,
                  "DecayFactor", frame->decay_factor, "Exposure", frame->exposure_s));

    if (frame->lost_s > 0)
        status |= json_object_set_new(entry, "LostTime", json_real(frame->lost_s));
    status |= json_object_set_new(entry, "DeadTimeFactor", json_real(frame->dead_time_factor));
    if (plan_has_beds(plan))
        status |= json_object_update_new(
            entry, json_pack("{s:i, s:i}", "Bed", part->scan->bed + 1, "Frame", part->volume + 1));
    if (report->has_randoms)
        status |= json_object_set_new(entry, "Randoms", result_number(report->randoms_counts));
    if (report->has_scatter)
        status |= json_object_update_new(
            entry,
            json_pack("{s:o, s:o, s:o}", "Scatter", result_number(fit->counts), "ScatterFraction",
                      result_number(fit->fraction), "ScatterScale", result_number(fit->scale)));
    if (method_is(plan->method, METHOD_PENALISED))
        status |= prior_report_to_json(&report->prior, entry);
    status |= figures_to_json(report->figures, entry);
    if (plan->settings->data.holdout.fraction > 0)
        status |= json_object_update_new(
            entry, json_pack("{s:f, s:f, s:o, s:o}", "HoldoutCounts", report->holdout.counts,
                             "HoldoutCountsUnexplained", report->holdout.fit.unexplained,
                             "HoldoutLogLikelihood", result_number(report->holdout.fit.value),
                             "HoldoutSet", result_hash(report->holdout.set)));
    return status;
}

int part_report_add(const struct plan *plan, const struct part *part,
                    const struct part_report *report, struct result *result, struct error *err)
{
    int status = 0;

    for (int n = 0; n < report->iterations; n++)
        status |= json_array_append_new(result->rows, row_of(plan, part, &report->reports[n]));
    if (!plan_is_ct(plan)) {
        json_t *entry = method_is(plan->method, METHOD_STATISTICAL)
                            ? describe_solution(report)
                            : json_pack("{s:f}", "Counts", report->totals.counts);

        status |= describe_pet(plan, part, report, entry);
        status |= json_array_append_new(result->frames, entry);
    }
    return status == 0 ? 0 : error_failure(err, "out of memory");
}
