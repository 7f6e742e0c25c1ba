/* Frames, beds, decay and the injection. */
#include "app/checks/checks.h"

void check_frames(const struct facts *facts, struct diagnostics *out)
{
    const struct frames *frames = &facts->scan->frames;
    char bed[32] = "";

    if (plan_has_beds(facts->plan))
        snprintf(bed, sizeof bed, " of bed %d", facts->scan->bed + 1);
    for (int n = 0; n < frames->count; n++)
        if (frames->items[n].overhangs && frames->items[n].duration_s > 0)
            diagnostics_warn(
                out, "frame-cut", "frames.durations_s",
                "frame %d%s reaches beyond the data; it is cut to the %g s that they cover", n + 1,
                bed, frames->items[n].duration_s);
        else if (frames->items[n].overhangs)
            diagnostics_warn(out, "frame-outside", "frames.durations_s",
                             "frame %d%s lies outside the data", n + 1, bed);
}

/* One scanner cannot record two beds at once. Half a bed allows for starts that were rounded. */
void check_bed_times(const struct facts *facts, struct diagnostics *out)
{
    const struct plan *plan = facts->plan;

    for (int n = 1; n < plan->scan_count && frames_correct_decay(&plan->frames); n++)
        for (int other = 0; other < n; other++) {
            const struct frame *a = plan->scans[other].frames.items,
                               *b = plan->scans[n].frames.items;

            if (fabs(a->start_s - b->start_s) <= fmin(a->duration_s, b->duration_s) / 2) {
                diagnostics_warn(
                    out, "beds-simultaneous", "beds",
                    "beds %d and %d start at about the same time, so decay between them is "
                    "not corrected; give each its start_s",
                    other + 1, n + 1);
                return;
            }
        }
}

void check_decay(const struct facts *facts, struct diagnostics *out)
{
    const struct settings *settings = facts->settings;
    const struct frames *frames = &facts->plan->frames;
    const struct frame *first = frames->items;

    if (!settings_given(settings, &settings->corrections.decay) &&
        !(frames->tracer.half_life_s > 0) && facts->plan->part_count > 1)
        diagnostics_warn(out, "decay-unknown", "study.isotope",
                         "decay is not corrected, as the data do not name their isotope; set "
                         "study.isotope, or corrections.decay = false");
    if (settings->corrections.calibration > 0 && !frames->quantitation.timed &&
        !facts->plan->scans->convention.ignores_time)
        diagnostics_warn(
            out, "duration-unknown", "data.duration_s",
            "the data do not say how long the scan lasted, so the units are not Bq/mL; "
            "set data.duration_s");

    /* A clock that counts from midnight looks like a scan that began many half-lives late. */
    const bool is_placed = plan_has_beds(facts->plan) ||
                           settings_given(settings, &settings->frames.start_s) ||
                           settings_given(settings, &settings->study.scan_start_s) ||
                           settings_given(settings, &settings->corrections.decay_time_s);
    if (!is_placed && frames_correct_decay(frames) && first->events > 0 &&
        first->start_s > frames->tracer.half_life_s)
        diagnostics_warn(out, "clock-late", "corrections.decay_time_s",
                         "the events begin at %g s on their clock, so correcting decay to 0 s "
                         "multiplies them by %.3g; "
                         "to correct to the start of the scan, set corrections.decay_time_s = %g",
                         first->start_s, first->decay_factor, first->start_s);
}

void check_tracer(const struct facts *facts, struct diagnostics *out)
{
    const struct frames *frames = &facts->plan->frames;
    const struct tracer *tracer = &frames->tracer;
    const struct frame *last = &frames->items[frames->count - 1];

    if (tracer->header_half_life_s > 0 &&
        fabs(tracer->half_life_s / tracer->header_half_life_s - 1) > 0.02)
        diagnostics_warn(
            out, "isotope-differs", "study.isotope",
            "study.isotope is %s, but the scan's header gives a half-life of %g s; remove "
            "the setting unless the header is wrong",
            tracer->radionuclide, tracer->header_half_life_s);
    if (frames->suv_per_bq_per_ml > 0 && !tracer->has_injection)
        diagnostics_warn(out, "injection-unknown", "study.injection_start_s",
                         "SUV takes the injection to be at time zero; set study.injection_start_s");
    else if (frames->suv_per_bq_per_ml > 0 &&
             tracer->injection_s > last->start_s + last->duration_s)
        diagnostics_warn(out, "injection-late", "study.injection_start_s",
                         "SUV takes the injection to be at %g s, after the scan has ended; for one "
                         "before time zero, study.injection_start_s is negative",
                         tracer->injection_s);
}
