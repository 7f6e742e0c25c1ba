/* Corrections that are missing, misplaced or poorly fitted. */
#include "app/checks/checks.h"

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
    if (settings->data.sensitivity.file && !scan->listmode && settings->recon.subsets != 1)
        diagnostics_warn(
            out, "sensitivity-shared", "data.sensitivity",
            "data.sensitivity only approximates that of each subset of views; remove it, "
            "as a sinogram's own are computed, or set recon.subsets = 1");
}

/* The fit to the tails takes an error in the randoms for scatter, and so multiplies it. */
void check_randoms(const struct facts *facts, struct diagnostics *out)
{
    const char *const *paths = facts->scan->paths;
    const bool fits_tails = scan_estimates(facts->scan, CORRECTION_SCATTER);

    if (fits_tails && facts->scan->sources[CORRECTION_RANDOMS] == SOURCE_WAIVED &&
        scan_holds_delayeds(facts->scan))
        diagnostics_warn(
            out, "randoms-uncorrected", "corrections.randoms",
            "%s holds delayeds, but randoms are not corrected; set corrections.randoms = "
            "\"delayeds\"",
            paths[ROLE_PROMPTS]);
}

/* In Monte Carlo scans of heads and bodies, multiple scatter makes the scale 1.2 to 1.6. */
void check_scatter_fit(const struct facts *facts, struct diagnostics *out)
{
    const struct scatter_fit *fit = &facts->report->scatter;

    if (!facts->report->has_scatter)
        return;
    if (fit->limited || fit->scale > 1.7)
        diagnostics_warn(
            out, "tails-too-full", "corrections.scatter",
            "the tails hold far more counts than scatter explains, which makes the image too "
            "low; are the randoms missing or too few, or is the attenuation map truncated "
            "or misplaced?");
    else if (fit->scale < 2.0 / 3)
        diagnostics_warn(
            out, "tails-too-empty", "corrections.scatter",
            "the tails hold far fewer counts than scatter explains; are the randoms too "
            "many, scanner.energy_window_kev wrong, or the data already corrected?");
    else if (fit->tail_weight < 0.1 && fit->fraction > 0.35)
        diagnostics_warn(
            out, "tails-too-narrow", "corrections.scatter",
            "the tails are too narrow or too empty to fit, so multiple scatter is missed; "
            "in a body this large that makes the image too high");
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
