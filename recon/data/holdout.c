#include "recon/data/holdout.h"

#include "core/vector.h"
#include "recon/data/holdout_kernels.h"
#include "recon/data/likelihood.h"

int holdout_deal_views(struct backend *backend, const struct holdout *holdout,
                       struct view_range views, int64_t view_bins, float *counts, bool *are_whole,
                       struct error *err)
{
    const struct thin_counts_args args = {*holdout, views, view_bins, counts};
    double broken = 0;
    const int rc = thin_counts_run(backend, views.count * view_bins, &args, &broken, err);

    *are_whole = broken == 0;
    return rc;
}

int holdout_thin_views(struct backend *backend, const struct holdout *holdout,
                       struct view_range views, int64_t view_bins, float *counts, struct error *err)
{
    bool are_whole = true;

    if (holdout->fraction > 0 &&
        holdout_deal_views(backend, holdout, views, view_bins, counts, &are_whole, err))
        return -1;
    if (!are_whole)
        return error_input(err, "data.holdout needs counts, but data.prompts has values that are "
                                "not whole numbers; give the uncorrected prompts, or set "
                                "data.holdout.fraction to 0");
    return 0;
}

int holdout_evaluate(struct likelihood *likelihood, const float *image, struct likelihood_fit *fit,
                     struct error *err)
{
    const struct system *system = likelihood->system;
    const struct scaled_image sensitivity = likelihood_total_sensitivity(likelihood);
    double sum = 0;

    if (likelihood_evaluate(likelihood, image, fit, err) ||
        vector_sum(system->backend, system->voxels, sensitivity.values, &sum, err))
        return -1;
    if (fit->unexplained > 0 && sum > 0) {
        const double level = likelihood->data->totals.counts / (sum * sensitivity.factor);
        const double length_mm = 2.0 * system->support_radius_mm / tof_slices(&system->layout->tof);

        fit->value += fit->unexplained * log(1e-6 * level * length_mm);
    }
    return 0;
}
