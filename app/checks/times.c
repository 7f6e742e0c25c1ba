/* Frames and decay. */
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

void check_decay(const struct facts *facts, struct diagnostics *out)
{
    const struct settings *settings = facts->settings;
    const struct frames *frames = &facts->plan->frames;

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
}
