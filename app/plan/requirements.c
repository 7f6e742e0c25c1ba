#include "app/plan/requirements.h"

#include "app/plan/volume_input.h"

static int check_method(const struct plan *plan, const struct scan *scan, struct error *err)
{
    const struct settings *settings = plan->settings;

    if (scan->listmode && !method_is(plan->method, METHOD_STATISTICAL))
        return settings_error(settings, &settings->recon.algorithm, err,
                              "filtered backprojection needs sinograms: a scanner with rings, and "
                              "data.mode = \"sinogram\"");
    if (!scan->listmode && settings->recon.subsets > scan->shape.views)
        return settings_error(settings, &settings->recon.subsets, err,
                              "%d subsets are more than the data's %d views; use at most %d",
                              settings->recon.subsets, scan->shape.views, scan->shape.views);
    return 0;
}

static int check_given_terms(const struct settings *settings, const struct scan *scan,
                             struct error *err)
{
    const char *path = scan->paths[ROLE_ADDITIVE];
    const bool in_counts = scan->convention.additive_in_counts;
    const bool counts_pairs = !scan->paths[ROLE_NORMALISATION] &&
                              !scan->paths[ROLE_MULTIPLICATIVE] &&
                              !scan->convention.unit_efficiency && !scan->listmode &&
                              sinogram_shape_is_compressed(&scan->shape);

    if (!path)
        return 0;
    if (in_counts && scan->frames.count > 1)
        return settings_error(settings, &settings->data.additive, err,
                              "in counts, this holds those of one frame; run the frames one by "
                              "one, or give data.randoms and data.scatter");
    if (in_counts && counts_pairs)
        return settings_error(
            settings, &settings->data.additive_units, err,
            "a term in counts was divided by efficiencies, but none are given; name them as "
            "data.normalisation or data.multiplicative, or set projector.convention = \"stir\"");
    /* A file cannot tell which it is. */
    if (!in_counts && settings->data.additive_units == ADDITIVE_UNSAID &&
        (scan->frames.items->scale != 1 || counts_pairs))
        return settings_error(settings, &settings->data.additive_units, err,
                              "set this to \"counts\" if %s is in counts, as STIR's additive term "
                              "is, or to \"image\" if it is in the image's units times mm",
                              path);
    return 0;
}

static int check_cylinder(const struct settings *settings, const struct scan *scan,
                          struct error *err)
{
    const double *known = &settings->corrections.cylinder.bq_per_ml;

    if (!(*known > 0))
        return 0;
    if (!scan->frames.quantitation.timed)
        return settings_error(settings, known, err,
                              "the factor needs the scan's duration: data.duration_s, and "
                              "projector.convention = \"physical\"");
    if (!frames_correct_decay(&scan->frames))
        return settings_error(settings, known, err,
                              "the factor needs decay correction; set study.isotope, and leave "
                              "corrections.decay on");
    if (settings->output.suv)
        return settings_error(settings, known, err, "remove output.suv");
    if (scan->sources[CORRECTION_ATTENUATION] == SOURCE_MISSING &&
        !scan->paths[ROLE_MULTIPLICATIVE])
        return settings_error(settings, known, err,
                              "the factor needs attenuation correction; set data.mu_map");
    return 0;
}

/* Resampled views do not say which crystal pairs they hold. Smooth estimates bear that if the
 * views are off by no more than one of the scanner's, as the Vision's 50 are. */
static int check_resampled_views(const struct settings *settings, const struct scan *scan,
                                 struct error *err)
{
    const struct corrections_settings *corrections = &settings->corrections;
    const struct dataset *normalisation = scan->datasets[ROLE_NORMALISATION];
    const int excess = scan_has_sinograms(scan) ? sinogram_shape_excess_views(&scan->shape) : 0;
    const bool is_arc = scan->shape.arc_bin_mm > 0;
    const void *field = NULL;

    if (is_arc && scan->solid_angle)
        field = &corrections->solid_angle;
    else if ((excess > 0 || is_arc) && normalisation &&
             normalisation->content == CONTENT_NORMALISATION)
        field = &settings->data.normalisation;
    else if ((is_arc && scan_estimates(scan, CORRECTION_RANDOMS)) ||
             (excess > 1 && corrections->randoms != RANDOMS_NONE))
        field = &corrections->randoms;
    else if (excess > 1 && !is_arc && corrections->scatter != SCATTER_NONE)
        field = &corrections->scatter;
    if (!field)
        return 0;
    if (is_arc)
        return settings_error(settings, field, err,
                              "the data are arc-corrected, so their crystal pairs are not known; "
                              "give this correction as an arc-corrected sinogram");
    return settings_error(settings, field, err,
                          "the data's %d views do not divide the scanner's %d, so their crystal "
                          "pairs are not known; give this correction as a sinogram",
                          scan->shape.views, scan->shape.crystals_per_ring / 2);
}

static int check_saved_terms(const struct settings *settings, const struct scan *scan,
                             struct error *err)
{
    const struct output_settings *output = &settings->output;
    const bool *saved = output->save.randoms   ? &output->save.randoms
                        : output->save.scatter ? &output->save.scatter
                                               : &output->save.acf;

    if (*saved && !scan_has_sinograms(scan))
        return settings_error(
            settings, saved, err,
            "this is saved as a sinogram, and a table of crystals has none; remove it");
    if (output->save.randoms && !scan_estimates(scan, CORRECTION_RANDOMS))
        return settings_error(settings, &output->save.randoms, err,
                              "none are estimated; set corrections.randoms = \"delayeds\"");
    if (output->save.scatter && !scan_estimates(scan, CORRECTION_SCATTER))
        return settings_error(settings, &output->save.scatter, err,
                              "none is estimated; set corrections.scatter = \"mc\"");
    if (output->save.acf && !settings_have_maps(settings))
        return settings_error(settings, &output->save.acf, err,
                              "none are computed; set data.mu_map or data.ct");
    return 0;
}

int requirements_of_scan(const struct plan *plan, const struct scan *scan, struct error *err)
{
    const struct settings *settings = plan->settings;

    if (check_method(plan, scan, err) || check_given_terms(settings, scan, err))
        return -1;
    if (check_resampled_views(settings, scan, err))
        return -1;
    return check_saved_terms(settings, scan, err) ? -1 : check_cylinder(settings, scan, err);
}

int requirements_of_study(const struct plan *plan, struct error *err)
{
    const struct settings *s = plan->settings;
    const struct volume_setting *volumes[] = {&s->image.initial, &s->data.sensitivity,
                                              &s->prior.kappa, &s->prior.bowsher.image};

    for (int n = 0; n < COUNT_OF(volumes); n++) {
        const struct volume_input input = volume_input_of(s, volumes[n], &plan->placement, NULL);

        if (volumes[n]->file && volume_input_locate(&input, &(struct placed_volume){0}, err))
            return -1;
    }
    return 0;
}
