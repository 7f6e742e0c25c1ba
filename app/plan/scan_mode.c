#include "app/plan/scan_mode.h"

#include "recon/solvers/method.h"
#include "recon/study/counts.h"

static bool needs_list_mode(const struct scan *scan)
{
    return !scan_has_sinograms(scan) ||
           scan_per_event_file(scan, ROLE_NORMALISATION, ROLE_COUNT - 1);
}

static bool has_binning_key(const struct settings *s)
{
    return settings_given(s, &s->data.span) || settings_given(s, &s->data.view_mashing) ||
           settings_given(s, &s->data.max_ring_difference) ||
           settings_given(s, &s->data.tangential_bins) || s->tof.mashing > 1;
}

static bool needs_sinograms(const struct settings *s, const struct scan *scan)
{
    /* Such a file was made for a binning, and is exact only in it. */
    for (enum term_role role = ROLE_NORMALISATION; role < ROLE_COUNT; role++)
        if (scan->datasets[role] && scan->datasets[role]->content == CONTENT_SINOGRAM)
            return true;
    /* List mode would save its terms uncompressed, and its held-out likelihood cannot compare
     * corrections. */
    if (s->output.save.randoms || s->output.save.scatter || s->output.save.acf ||
        s->data.holdout.fraction > 0)
        return true;
    return !method_is(settings_method(s), METHOD_STATISTICAL) ||
           s->projector.convention == CONVENTION_STIR;
}

/* The frames may cover only a part of the scan. */
static double events_in_a_frame(const struct settings *settings, const struct scan *scan)
{
    const struct listmode_summary *summary = listmode_summary(scan->events);
    const struct number_list *durations_s = &settings->frames.durations_s;
    const double total_s = number_list_sum(durations_s);

    return (double)summary->events[EVENT_PROMPT] / max_int(1, durations_s->count) *
           (total_s > 0 && total_s < listmode_span_s(summary) ? total_s / listmode_span_s(summary)
                                                              : 1);
}

bool scan_prefers_list_mode(const struct settings *settings, const struct scan *scan)
{
    if (settings->motion.rigid || needs_list_mode(scan))
        return true;
    if (has_binning_key(settings) || needs_sinograms(settings, scan))
        return false;

    struct settings trial = *settings;
    struct scan binned = *scan;
    /* The plan meets the same error again, and reports it. */
    if (scan_choose_binning(&trial, &binned, &(struct error){0}))
        return false;
    return list_mode_is_cheaper(&binned.shape, scan->model.geometry.rings, &scan->tof,
                                events_in_a_frame(settings, scan),
                                max_int(1, settings->frames.durations_s.count));
}
