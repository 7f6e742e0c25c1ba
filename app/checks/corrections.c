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

/* The reconstruction uses the randoms as they are, and the scatter at no more than its limit, so
 * what they do not explain goes into the image. Noise, and an error of a few per cent in randoms
 * that dwarf the trues, prove nothing. */
static bool misfit_spoils_image(const struct facts *facts)
{
    const struct scatter_fit *fit = &facts->report->scatter;
    const double net = fit->fraction > 0 ? fit->counts / fit->fraction : 0;
    const double prompts = facts->report->totals.counts;
    const double off = fit->limited ? net : fabs(fit->even_excess) * net;
    const enum correction_source randoms = facts->scan->sources[CORRECTION_RANDOMS];
    /* Delayeds are not wrong, so a misfit beside them may be only that of an ideal detector. */
    const double most_share = randoms == SOURCE_ESTIMATE ? 0.1 : 0.05;

    return randoms != SOURCE_WAIVED &&
           off > fmax(most_share * net, 0.03 * (prompts - net)) + 5 * sqrt(prompts);
}

/* Multiple scatter makes the scale of single scatter 1.2 to 1.6. */
void check_scatter_fit(const struct facts *facts, struct diagnostics *out)
{
    const struct scatter_fit *fit = &facts->report->scatter;
    const bool is_single = facts->settings->corrections.scatter == SCATTER_SSS;
    const bool is_short = fit->limited || fit->even_excess > 0;
    const double most_excess = 0.05;
    const char *const too_full =
        "the lines beside the body hold far more counts than scatter and randoms explain; is "
        "data.randoms missing or too small, scanner.energy_window_kev wrong, or the attenuation "
        "map misplaced?";
    const char *const too_empty =
        "the lines beside the body hold far fewer counts than scatter and randoms explain; is "
        "data.randoms too large, scanner.energy_window_kev wrong, or are the data already "
        "corrected?";

    if (!facts->report->has_scatter ||
        (fit->is_absent && facts->settings->corrections.scatter_is_auto))
        return;
    if (misfit_spoils_image(facts))
        diagnostics_doubt(out, is_short ? "tails-too-full" : "tails-too-empty",
                          "corrections.scatter", "%s", is_short ? too_full : too_empty);
    else if (fit->limited || fit->scale > (is_single ? 1.7 : 1.3) || fit->even_excess > most_excess)
        diagnostics_warn(out, "tails-too-full", "corrections.scatter", "%s", too_full);
    else if (fit->scale < 2.0 / 3 || fit->even_excess < -most_excess)
        diagnostics_warn(out, "tails-too-empty", "corrections.scatter", "%s", too_empty);
    else if (is_single && fit->data_weight < 0.1 && fit->fraction > 0.35)
        diagnostics_doubt(
            out, "tails-too-narrow", "corrections.scatter",
            "too few counts lie beside the body to scale single scatter, so multiple scatter is "
            "missed and the image too high; set corrections.scatter = \"mc\"");
}

void check_background(const struct facts *facts, struct diagnostics *out)
{
    const double counts = facts->report->totals.counts,
                 background = facts->report->totals.background;

    if (!facts->scan || !(counts > 0))
        return;

    /* Neither noise nor a poor estimate makes it this much too large, or this exact. A frame's
     * share of a file is less certain, and a blank frame may have as many delayeds as prompts. */
    const double most = facts->plan->frames.count > 1 ? 1.5 : 1.1;
    if (background > most * counts + 5 * sqrt(background))
        diagnostics_doubt(
            out, "background-too-large", "data.background",
            "the background is %.3g times the counts, which leaves little for the image; "
            "check its units, its duration and its header's byte order",
            background / counts);
    else if (counts > 1e3 && fabs(background / counts - 1) < 1e-5 &&
             facts->scan->sources[CORRECTION_RANDOMS] != SOURCE_ESTIMATE)
        diagnostics_doubt(
            out, "background-is-prompts", "data.background",
            "the background equals the counts, which leaves nothing for the image; does "
            "data.randoms or data.background name the prompts?");
}
