#include "recon/study/part_data.h"

#include "recon/solvers/osem.h"
#include "recon/solvers/subsets.h"

int subsets_usual(int views)
{
    enum {
        MOST = 21,
        FEWEST_VIEWS = 6
    };

    return views == 0 ? MOST : max_int(1, min_int(MOST, views / FEWEST_VIEWS));
}

/* After OSEM, a source has the activity that its counts in the last subset give. With so many
 * events, that is within 1.5 % for a source with a tenth of them. Scanners with rings do without
 * this limit, so that their images stay those of 0.1.1. */
static const double fewest_events_in_subset = 5e4;

int subsets_choose(const struct system *system, const struct counts *counts, double share,
                   struct subset_choice *choice, struct error *err)
{
    const int usual = subsets_usual(counts->term ? system->layout->shape.views : 0);
    double total = 0;

    if (counts_total(counts, &total, err))
        return -1;
    total *= share;
    choice->subsets = total > 0 ? min_int(usual, max_subsets_for_counts(system, total)) : usual;
    if (!layout_has_sinograms(system->layout) && total > 0)
        choice->subsets = (int)fmax(1, fmin(choice->subsets, total / fewest_events_in_subset));
    choice->iteration_factor = (int)lround((double)usual / choice->subsets);
    return 0;
}

int subsets_reconsider(struct part_data *data, struct subset_choice *choice, struct error *err)
{
    int subsets = 0;

    if (max_subsets_for_tissue(data->likelihood, &data->steps, &subsets, err))
        return -1;
    /* A small excess does no harm that would pay for sorting the data again. */
    if (4 * subsets < 3 * choice->subsets)
        *choice = (struct subset_choice){
            subsets, (int)lround((double)choice->subsets * choice->iteration_factor / subsets)};
    return 0;
}

static int measure(const struct part_data_request *r, bool held_out, struct measurement **out,
                   struct error *err)
{
    struct measurement_options options = {
        .model = &r->model,
        .subsets = r->choice.subsets,
        .budget_bytes = held_out ? r->memory->holdout_budget_bytes : r->memory->data_budget_bytes,
        .watcher = steps_begin(&r->steps, held_out ? "held-out data" : "data"),
        .holdout = r->holdout,
        .needs = r->needs,
        .motion = r->motion,
        .spare = r->spare,
    };

    options.holdout.held_out = held_out;
    if (counts_measure(r->counts, r->system, &options, out, err))
        return -1;
    return steps_end(&r->steps, err);
}

int part_data_measure(const struct part_data_request *request, struct part_data *data,
                      struct error *err)
{
    data->pool.backend = request->system->backend;
    data->steps = request->steps;
    data->iteration_factor = request->choice.iteration_factor;
    if (measure(request, false, &data->measurement, err))
        return -1;
    if (request->holdout.fraction > 0 && measure(request, true, &data->held_out, err))
        return -1;
    data->totals = data->measurement->totals;
    data->totals.counts_left_out += (double)request->counts->outside;
    return likelihood_create(data->measurement, request->sensitivity, &data->likelihood, err);
}

int part_data_rebin(const struct part_data_request *request, int max_ring_difference,
                    struct part_data *data, struct error *err)
{
    const struct rebin_options options = {request->system->length_gain, max_ring_difference,
                                          steps_begin(&request->steps, "rebinning")};

    data->pool.backend = request->system->backend;
    data->iteration_factor = 1;
    data->rebinned = (struct ct_problem){.grid = request->system->options.grid};
    if (rebin_sinogram(request->counts->term, &request->model, &options, &data->pool,
                       &data->rebinned, &data->totals.counts, err))
        return -1;
    return steps_end(&request->steps, err);
}

void part_data_release(struct part_data *data)
{
    likelihood_destroy(data->likelihood);
    measurement_destroy(data->measurement);
    measurement_destroy(data->held_out);
    pool_release(&data->pool);
    *data = (struct part_data){0};
}

const float *part_data_pilot(void *part_data, struct error *err)
{
    struct part_data *data = part_data;

    if (data->pilot)
        return data->pilot;

    const struct osem_options options = {.iterations = data->iteration_factor,
                                         .monitor.watcher =
                                             steps_begin(&data->steps, "pilot image")};
    float *image = pool_alloc(&data->pool, data->likelihood->system->voxels, sizeof *image, err);
    if (!image || osem_uniform_start(data->likelihood, image, err))
        return NULL;
    if (osem_run(data->likelihood, &options, image, err) || steps_end(&data->steps, err))
        return NULL;
    data->pilot = image;
    return image;
}

int part_data_evaluate_held_out(const struct part_data *data, const float *image,
                                const double filter_fwhm_mm[3], struct likelihood_fit *fit,
                                struct error *err)
{
    const struct system *system = data->likelihood->system;
    struct pool pool = {.backend = system->backend};
    float *smooth = pool_alloc(&pool, system->voxels, sizeof *smooth, err);
    struct likelihood *likelihood = NULL;
    struct filter *filter = NULL;
    int rc = -1;

    if (!smooth || filter_create(pool.backend, &system->options.grid, filter_fwhm_mm, &filter, err))
        goto done;
    if (filter_apply(filter, image, smooth, err) || system_mask(system, smooth, err))
        goto done;
    if (likelihood_create(data->held_out, data->likelihood->sensitivity, &likelihood, err))
        goto done;
    rc = holdout_evaluate(likelihood, smooth, fit, err);
done:
    likelihood_destroy(likelihood);
    filter_destroy(filter);
    pool_release(&pool);
    return rc;
}
