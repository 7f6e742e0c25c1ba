/* Corrections that are missing, misplaced or poorly fitted. */
#include "app/checks/checks.h"
#include "app/plan/given_sensitivity.h"

void check_given_terms(const struct facts *facts, struct diagnostics *out)
{
    const struct settings *settings = facts->settings;
    const struct scan *scan = facts->scan;
    const enum term_role offsets[] = {ROLE_BACKGROUND, ROLE_SCATTER, ROLE_ADDITIVE};

    for (int n = 0; n < COUNT_OF(offsets); n++)
        if (scan_per_event_file(scan, offsets[n], offsets[n]) && scan->tof.bins == 0 &&
            listmode_summary(scan->events)->max_tof_bin > 0)
            diagnostics_warn(
                out, "background-of-tof-bin", "tof.bins",
                "with tof.bins = 0, %s must hold the sum over all TOF bins of each event's "
                "line; values for the event's own bin correct far too little",
                scan->paths[offsets[n]]);
    if (sensitivity_is_shared(settings) && !scan->listmode && settings->recon.subsets != 1)
        diagnostics_warn(
            out, "sensitivity-shared", "data.sensitivity_shared",
            "a shared data.sensitivity only approximates that of each subset of views; set "
            "data.sensitivity_shared = false");
}

void check_randoms(const struct facts *facts, struct diagnostics *out)
{
    const char *const *paths = facts->scan->paths;
    const bool fits_scatter = scan_estimates(facts->scan, CORRECTION_SCATTER);

    if (fits_scatter && facts->scan->sources[CORRECTION_RANDOMS] == SOURCE_WAIVED &&
        scan_holds_delayeds(facts->scan))
        diagnostics_warn(
            out, "randoms-uncorrected", "corrections.randoms",
            "%s holds delayeds, but randoms are not corrected; set corrections.randoms = "
            "\"delayeds\"",
            paths[ROLE_PROMPTS]);
}

/* Multiple scatter makes the scale of single scatter 1.2 to 1.6. */
void check_scatter_fit(const struct facts *facts, struct diagnostics *out)
{
    const struct scatter_fit *fit = &facts->report->scatter;
    const bool is_single = facts->settings->corrections.scatter == SCATTER_SSS;
    const double most_excess = 0.05;

    if (!facts->report->has_scatter ||
        (fit->is_absent && facts->settings->corrections.scatter_is_auto))
        return;
    if (fit->limited || fit->scale > (is_single ? 1.7 : 1.3) || fit->even_excess > most_excess)
        diagnostics_warn(
            out, "tails-too-full", "corrections.scatter",
            "the lines beside the body hold far more counts than scatter and randoms explain; are "
            "the randoms missing or too few, scanner.energy_window_kev wrong, or the "
            "attenuation map misplaced?");
    else if (fit->scale < 2.0 / 3 || fit->even_excess < -most_excess)
        diagnostics_warn(
            out, "tails-too-empty", "corrections.scatter",
            "the lines beside the body hold far fewer counts than scatter and randoms explain; are "
            "the randoms too many, scanner.energy_window_kev wrong, or the data already "
            "corrected?");
    else if (is_single && fit->data_weight < 0.1 && fit->fraction > 0.35)
        diagnostics_warn(
            out, "tails-too-narrow", "corrections.scatter",
            "too few counts lie beside the body to scale single scatter, so multiple scatter is "
            "missed and the image too high; set corrections.scatter = \"mc\"");
}

void check_background(const struct facts *facts, struct diagnostics *out)
{
    const double counts = facts->report->totals.counts,
                 background = facts->report->totals.background;

    /* Neither noise nor a poor estimate makes it this much too large, or this exact. */
    if (counts > 0 && background > 1.5 * counts + 5 * sqrt(background))
        diagnostics_warn(
            out, "background-too-large", "data.background",
            "the background is %.3g times the counts, which leaves little for the image; "
            "check its units, its duration and its header's byte order",
            background / counts);
    else if (counts > 1e3 && fabs(background / counts - 1) < 1e-5)
        diagnostics_warn(
            out, "background-is-prompts", "data.background",
            "the background equals the counts, which leaves nothing for the image; does "
            "data.randoms or data.background name the prompts?");
}
