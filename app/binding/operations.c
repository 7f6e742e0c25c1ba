/* What can be asked of a loaded model. */
#include "app/binding/private.h"

#include "recon/data/bands.h"
#include "recon/study/final_image.h"
#include "recon/study/support.h"

#include <string.h>

enum array_kind {
    NO_ARRAY,
    IMAGE,
    VALUES,
    HOST_IMAGE, /* on the grid that is written, and always on the host */
};

/* A call whose arrays are on the device. */
struct work {
    struct loaded_model *model;
    int subset;
    const float *input;
    float *output;
    double *number;
    struct pool *pool;
};

static const struct system *system_of(const struct loaded_model *model)
{
    return model->problem.likelihood->system;
}

static int forward(const struct work *w, struct error *err)
{
    return operator_forward(w->model->op, w->subset, w->input, w->output, err);
}

static int back(const struct work *w, struct error *err)
{
    return bands_back(w->model->op, w->model->problem.likelihood->data, w->subset, w->input,
                      w->output, err);
}

static int prompts(const struct work *w, struct error *err)
{
    return operator_prompts(w->model->op, w->subset, w->output, err);
}

static int background(const struct work *w, struct error *err)
{
    return operator_background(w->model->op, w->subset, w->output, err);
}

static int sensitivity(const struct work *w, struct error *err)
{
    return operator_sensitivity(w->model->op, w->subset, w->output, err);
}

static int initial(const struct work *w, struct error *err)
{
    return operator_mask(w->model->op, w->model->initial, 1, w->output, err);
}

static int log_likelihood(const struct work *w, struct error *err)
{
    return operator_log_likelihood(w->model->op, w->input, w->number, err);
}

static int gradient(const struct work *w, struct error *err)
{
    return operator_gradient(w->model->op, w->subset, w->input, w->output, err);
}

/* The input as a solver would hold it; NULL on failure. */
static float *masked_input(const struct work *w, struct error *err)
{
    float *image = pool_alloc(w->pool, system_of(w->model)->voxels, sizeof *image, err);

    return image && !operator_mask(w->model->op, w->input, 1, image, err) ? image : NULL;
}

static int penalty(const struct work *w, struct error *err)
{
    *w->number = 0;
    if (!w->model->problem.penalty)
        return 0;

    const float *image = masked_input(w, err);
    return image ? gibbs_value(w->model->problem.penalty, image, w->number, err) : -1;
}

static int penalty_gradient(const struct work *w, struct error *err)
{
    const int64_t voxels = system_of(w->model)->voxels;
    const float *image = masked_input(w, err);
    float *whole = pool_alloc(w->pool, voxels, sizeof *whole, err);

    if (!image || !whole ||
        (w->model->problem.penalty && gibbs_gradient(w->model->problem.penalty, image, whole, err)))
        return -1;
    return operator_mask(w->model->op, whole, 1, w->output, err);
}

static int as_output(const struct work *w, struct error *err)
{
    const struct plan *plan = w->model->plan;
    const struct system *system = system_of(w->model);

    if (plan_has_beds(plan))
        return error_input(err, "the output of this study blends its beds, and a model holds one; "
                                "place its images with its own affine");

    const float *image = masked_input(w, err);
    float *host = pool_host(w->pool, system->voxels, sizeof *host, err);
    if (!image || !host ||
        postfilter_download(system->backend, &system->options.grid,
                            plan->settings->output.filter_fwhm_mm, image, host, err))
        return -1;
    inset_crop((struct inset){&plan->system, &plan->support.grid},
               plan->support.fov_radius_mm != plan->system.fov_radius_mm, host, w->output);
    if (plan->settings->output.suv)
        activity_to_suv(plan->frames.suv_per_bq_per_ml, w->output, grid_voxels(&plan->system.grid));
    return 0;
}

static const struct operation {
    const char *name;
    int (*run)(const struct work *w, struct error *err);
    enum array_kind input, output;
} operations[] = {
    {"forward", forward, IMAGE, VALUES},
    {"back", back, VALUES, IMAGE},
    {"prompts", prompts, NO_ARRAY, VALUES},
    {"background", background, NO_ARRAY, VALUES},
    {"sensitivity", sensitivity, NO_ARRAY, IMAGE},
    {"initial", initial, NO_ARRAY, IMAGE},
    {"log_likelihood", log_likelihood, IMAGE, NO_ARRAY},
    {"gradient", gradient, IMAGE, IMAGE},
    {"penalty", penalty, IMAGE, NO_ARRAY},
    {"penalty_gradient", penalty_gradient, IMAGE, IMAGE},
    {"as_output", as_output, IMAGE, HOST_IMAGE},
};

static bool array_fits(const struct loaded_model *model, enum array_kind kind, int subset,
                       const struct binding_array *array)
{
    const int64_t counts[] = {[NO_ARRAY] = 0,
                              [IMAGE] = system_of(model)->voxels,
                              [VALUES] = operator_values(model->op, subset),
                              [HOST_IMAGE] = grid_voxels(&model->plan->system.grid)};
    const bool may_be_on_device = kind != HOST_IMAGE && BACKEND_IS_CUDA(model->pool.backend);

    return array->count == counts[kind] &&
           (array->count == 0 || (array->values && (array->is_on_host || may_be_on_device)));
}

/* The package has checked all this, with better messages. */
static const struct operation *find_operation(const struct loaded_model *model,
                                              const struct model_call *call, struct error *err)
{
    for (const struct operation *row = operations; row < operations + COUNT_OF(operations); row++)
        if (strcmp(row->name, call->operation) == 0 && call->subset >= ALL_SUBSETS &&
            call->subset < model->problem.likelihood->subsets &&
            array_fits(model, row->input, call->subset, &call->input) &&
            array_fits(model, row->output, call->subset, &call->output))
            return row;
    error_input(err, "the model has no operation \"%s\" on these arrays", call->operation);
    return NULL;
}

int petrecon_model_call(struct loaded_model *model, struct model_call *call, struct error *err)
{
    struct backend *backend = model->pool.backend;
    const struct operation *operation = find_operation(model, call, err);
    const struct binding_array *input = &call->input, *output = &call->output;
    struct pool pool = {.backend = backend};
    struct work work = {model, call->subset, input->values, output->values, &call->number, &pool};

    if (!operation || backend_activate(backend, err))
        return -1;

    const bool downloads =
        BACKEND_IS_CUDA(backend) && output->is_on_host && operation->output != HOST_IMAGE;
    if (BACKEND_IS_CUDA(backend) && input->is_on_host)
        work.input = pool_upload(&pool, input->values, input->count, sizeof(float), err);
    if (downloads)
        work.output = pool_alloc(&pool, output->count, sizeof(float), err);

    const bool failed = pool.failed || operation->run(&work, err) ||
                        (downloads && backend_download(backend, output->values, work.output,
                                                       output->count, sizeof(float), err));
    /* Even after a failure, no kernel may outlive the caller's arrays. */
    const int rc = backend_synchronize(backend, failed ? &(struct error){0} : err);

    pool_release(&pool);
    return failed ? -1 : rc;
}
