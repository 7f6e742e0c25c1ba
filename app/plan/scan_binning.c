#include "app/plan/scan.h"

#include "recon/study/counts.h"

#include <stdio.h>

static void resolve_int(struct settings *settings, int *field, int value)
{
    if (settings_given(settings, field))
        return;
    *field = value;
    settings_resolved(settings, field);
}

static struct sinogram_binning binning_of_shape(const struct sinogram_shape *shape)
{
    const int last = shape->segment_count - 1, middle = last / 2;
    const struct segment *direct = &shape->segments[middle];
    const int direct_span = direct->max_difference - direct->min_difference + 1;
    /* An even span shows in the oblique segments, of which only the last may be cut short. */
    const bool even =
        middle + 1 < last && direct[1].max_difference - direct[1].min_difference + 1 < direct_span;

    return (struct sinogram_binning){direct_span - even, shape->segments[last].max_difference,
                                     shape->view_mashing, shape->tangential_bins};
}

/* Bins that the file cannot hold would count as bins that recorded nothing. */
static int keep_within_recorded(struct settings *settings, struct scan *scan,
                                struct sinogram_binning *usual, struct error *err)
{
    struct data_settings *data = &settings->data;
    const struct dataset *prompts = scan->datasets[ROLE_PROMPTS];

    if (prompts->format->shape(prompts, &scan->model.geometry, &scan->shape, err))
        return settings_context(settings, &data->prompts, err);

    const struct sinogram_binning recorded = binning_of_shape(&scan->shape);
    if (data->max_ring_difference > recorded.max_ring_difference)
        return settings_error(settings, &data->max_ring_difference, err,
                              "%s records ring differences only up to %d", prompts->path,
                              recorded.max_ring_difference);
    if (data->tangential_bins > recorded.tangential_bins)
        return settings_error(settings, &data->tangential_bins, err,
                              "%s records only %d tangential bins", prompts->path,
                              recorded.tangential_bins);
    usual->max_ring_difference = min_int(usual->max_ring_difference, recorded.max_ring_difference);
    usual->tangential_bins = min_int(usual->tangential_bins, recorded.tangential_bins);
    return 0;
}

int scan_choose_binning(struct settings *settings, struct scan *scan, struct error *err)
{
    struct data_settings *data = &settings->data;
    const struct scanner *scanner = &scan->model.geometry;
    struct sinogram_binning usual = scan->model.binning;

    for (enum term_role role = ROLE_NORMALISATION; role < ROLE_COUNT; role++) {
        const struct dataset *correction = scan->datasets[role];

        if (!correction || correction->content != CONTENT_SINOGRAM)
            continue;
        if (correction->format->shape(correction, scanner, &scan->shape, err))
            return settings_context(settings, role_field(settings, role), err);
        usual = binning_of_shape(&scan->shape);
        break;
    }
    if (scan->events && scan->header.has_binning &&
        keep_within_recorded(settings, scan, &usual, err))
        return -1;
    resolve_int(settings, &data->max_ring_difference, usual.max_ring_difference);
    resolve_int(settings, &data->tangential_bins, usual.tangential_bins);

    struct sinogram_binning binning = {1, data->max_ring_difference, 1, data->tangential_bins};
    if (!scan->listmode) {
        resolve_int(settings, &data->span, usual.span);
        resolve_int(settings, &data->view_mashing, usual.view_mashing);
        binning.span = data->span;
        binning.view_mashing = data->view_mashing;
    }
    if (sinogram_shape_from_binning(scanner, &binning, &scan->shape, err))
        return error_context(err, "data.span, data.max_ring_difference, data.view_mashing and "
                                  "data.tangential_bins do not fit the scanner");
    return 0;
}

/* A time of the TOF model. The setting wins over the header, and that over the scanner. */
struct tof_time {
    const char *key;
    double *field_ps;
    double header_mm, scanner_ps; /* 0 if they do not give it */
    bool scanner_is_given;        /* by the user, not by a preset */
    char source[PATH_MAX + 32];   /* what to mend, once it is resolved */
};

static int resolve_time(const struct planning *planning, const char *prompts, struct tof_time *time,
                        struct error *err)
{
    struct settings *settings = planning->settings;

    snprintf(time->source, sizeof time->source, "%s", time->key);
    if (settings_given(settings, time->field_ps))
        return 0;
    if (time->header_mm > 0) {
        /* A header's picoseconds went through a float in mm. */
        *time->field_ps = round(time->header_mm / TOF_MM_PER_PS * 1e3) / 1e3;
        snprintf(time->source, sizeof time->source, "%s from %s", time->key, prompts);
    } else if (time->scanner_ps > 0) {
        *time->field_ps = time->scanner_ps;
        snprintf(time->source, sizeof time->source, "scanner.%s", time->key);
    } else {
        return settings_error(settings, time->field_ps, err,
                              "the data have time of flight, but neither "
                              "they nor the scanner give this; set it, or tof.bins = 0");
    }
    if (time->scanner_is_given && time->scanner_ps > 0 &&
        fabs(time->scanner_ps - *time->field_ps) > 1e-3 * time->scanner_ps)
        diagnostics_warn(planning->diagnostics, "tof-from-header", time->key,
                         "scanner.%s is %g, but %s gives %g, which is used; to override it, set %s",
                         time->key, time->scanner_ps, prompts, *time->field_ps, time->key);
    settings_resolved(settings, time->field_ps);
    return 0;
}

static bool keeps_whole_groups(const struct settings *settings, const struct scan *scan)
{
    /* A simulation records in the mashed bins, so it has no counts to lose. */
    if (!scan->datasets[ROLE_PROMPTS])
        return true;
    return settings_given(settings, &settings->tof.whole_groups)
               ? settings->tof.whole_groups
               : scan->convention.whole_tof_groups;
}

static int mash_tof(const struct settings *settings, struct scan *scan, bool events,
                    struct error *err)
{
    const struct tof_settings *tof = &settings->tof;
    const bool whole_groups = keeps_whole_groups(settings, scan);
    const struct tof_mashing mashing =
        tof_mashing_of(tof->bins, tof->mashing, events, whole_groups);

    if (events && tof->bins % 2 == 0)
        return settings_error(settings, &tof->bins, err,
                              "the TOF bins of events run from -n to n, "
                              "so their number must be odd, not %d",
                              tof->bins);
    if (!events && mashing.fine != tof->bins)
        return settings_error(settings, &tof->mashing, err, "it must divide the %d TOF bins",
                              tof->bins);
    if (tof->mashing > tof->bins || (events && whole_groups && tof->mashing % 2 == 0))
        return settings_error(settings, &tof->mashing, err,
                              "it must be %sno more than the %d TOF bins",
                              whole_groups ? "odd and " : "", tof->bins);

    const double blur_ps = FWHM_PER_SIGMA * tof->bin_ps * sqrt(tof_mashing_variance(mashing));
    const struct tof_timing timing = {hypot(tof->fwhm_ps, blur_ps),
                                      tof->bin_ps * ((double)mashing.fine / mashing.mashed),
                                      mashing.mashed};
    scan->tof = tof_from_timing(&timing, tof->sigmas);
    scan->tof_mashing = mashing;
    scan->tof_dropped = 1 - (double)mashing.fine / tof->bins;
    return 0;
}

/* Times in nanoseconds or seconds pass as picoseconds, and give a wrong image. */
static int check_time_units(const struct planning *planning, const struct scanner *scanner,
                            const struct tof *model, const struct tof_time *fwhm,
                            const struct tof_time *bin, struct error *err)
{
    const struct settings *settings = planning->settings;
    const struct tof_settings *tof = &settings->tof;
    const double least_ps = 10, window_ps = tof->bins * tof->bin_ps;
    const bool is_recorded =
        fabs(tof->bin_ps * TOF_MM_PER_PS - bin->header_mm) < 0.01 * bin->header_mm;

    if (!tof_sigma_is_usable(model->sigma_mm, model->bin_mm))
        return settings_error(settings, tof->fwhm_ps < tof->bin_ps ? &tof->fwhm_ps : &tof->bin_ps,
                              err,
                              "a timing resolution of %g ps is out of all proportion to bins of %g "
                              "ps; give %s and %s in picoseconds",
                              tof->fwhm_ps, tof->bin_ps, fwhm->source, bin->source);
    if (tof->fwhm_ps < least_ps)
        diagnostics_doubt(planning->diagnostics, "tof-fwhm-unit", fwhm->key,
                          "%s is %g, far finer than any scanner's; give it in picoseconds",
                          fwhm->source, tof->fwhm_ps);
    /* Scanners' bins are under 50 mm wide. Read as ps, that leaves a seventh of the window, which
     * usually spans the field of view. */
    if (window_ps < least_ps || (!is_recorded && tof->bins > 1 && tof->bin_ps < 50 &&
                                 window_ps * TOF_MM_PER_PS < scanner->radius_mm / 2))
        diagnostics_doubt(
            planning->diagnostics, "tof-bin-unit", bin->key,
            "%s is %g, so all TOF bins together cover only %.2g mm; give it in picoseconds",
            bin->source, tof->bin_ps, window_ps * TOF_MM_PER_PS);
    return 0;
}

int scan_choose_tof(const struct planning *planning, struct scan *scan, int data_bins,
                    struct error *err)
{
    struct settings *settings = planning->settings;
    struct tof_settings *tof = &settings->tof;
    const struct tof *header = &scan->header.tof;
    const bool events = scan->header.has_events;

    resolve_int(settings, &tof->bins, data_bins < 0 ? scan->model.tof.bins : data_bins);
    if (tof->bins == 0)
        return 0;
    if (data_bins >= 0 && tof->bins != data_bins)
        return settings_error(settings, &tof->bins, err,
                              "%s has %d TOF bins, not %d; remove the "
                              "setting, or set it to 0 to leave time of flight out",
                              scan->paths[ROLE_PROMPTS], data_bins, tof->bins);

    const struct tof_timing *scanner = &scan->model.tof;
    struct tof_time fwhm = {.key = "tof.fwhm_ps",
                            .field_ps = &tof->fwhm_ps,
                            .header_mm = header->sigma_mm * FWHM_PER_SIGMA,
                            .scanner_ps = scanner->fwhm_ps,
                            .scanner_is_given =
                                settings_given(settings, &settings->scanner.tof.fwhm_ps)};
    struct tof_time bin = {
        .key = "tof.bin_ps",
        .field_ps = &tof->bin_ps,
        .header_mm = header->bin_mm,
        .scanner_ps = tof->bins == scanner->bins || data_bins < 0 ? scanner->bin_ps : 0,
        .scanner_is_given = settings_given(settings, &settings->scanner.tof.bin_ps)};
    if (resolve_time(planning, scan->paths[ROLE_PROMPTS], &bin, err) ||
        resolve_time(planning, scan->paths[ROLE_PROMPTS], &fwhm, err))
        return -1;
    if (scan->convention.tof_sigmas > 0 && !settings_given(settings, &tof->sigmas)) {
        tof->sigmas = scan->convention.tof_sigmas;
        settings_defaulted(settings, &tof->sigmas);
    }
    if (mash_tof(settings, scan, events, err))
        return -1;
    return check_time_units(planning, &scan->model.geometry, &scan->tof, &fwhm, &bin, err);
}
