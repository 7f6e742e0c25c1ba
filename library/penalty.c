#include "library/call.h"
#include "priors/gibbs.h"

#include <petrecon/penalty.h>
#include <stdlib.h>

struct petrecon_penalty {
    struct backend *backend;
    struct gibbs *gibbs;
    int64_t voxels;
    enum petrecon_memory memory;
};

static const float *stage_input(struct call *call, const struct petrecon_penalty *penalty,
                                const float *image)
{
    return call_input(call, penalty->memory, image, penalty->voxels, sizeof *image);
}

static int set_up(struct call *call, const struct petrecon_penalty_options *given,
                  struct petrecon_penalty *penalty)
{
    struct petrecon_penalty_options copy;
    const struct petrecon_penalty_options *options = &copy;

    if (call_read_struct(call, "petrecon_penalty_options", given, &copy, sizeof copy) ||
        call_check_memory(call, options->image_memory) || CALL_NEEDS(call, options->potential))
        return -1;

    struct gibbs_options own = {
        .potential = options->potential,
        .parameters = {.gamma = options->gamma,
                       .epsilon = options->epsilon,
                       .scalar = options->scalar,
                       .delta = options->delta},
        .beta = options->beta,
        .box = {options->box[0], options->box[1], options->box[2]},
        .weights = options->weights,
    };
    if (call_read_grid(call, &options->grid, &own.grid) || gibbs_check(&own, &call->err))
        return -1;
    penalty->voxels = grid_voxels(&own.grid);
    penalty->memory = options->image_memory;
    own.kappa = stage_input(call, penalty, options->kappa);
    return call->copies.failed ? -1
                               : gibbs_create(penalty->backend, &own, &penalty->gibbs, &call->err);
}

static int create(struct call *call, struct backend *backend,
                  const struct petrecon_penalty_options *options, struct petrecon_penalty **out)
{
    struct petrecon_penalty *penalty =
        OBJECT_CREATE(&call->err, struct petrecon_penalty, .backend = backend);

    if (!penalty || call_begin(call, backend) || set_up(call, options, penalty)) {
        petrecon_penalty_destroy(penalty);
        return -1;
    }
    *out = penalty;
    return 0;
}

enum petrecon_status petrecon_penalty_create(struct petrecon_device *device,
                                             const struct petrecon_penalty_options *options,
                                             struct petrecon_penalty **penalty,
                                             struct petrecon_error *error)
{
    struct call call = {0};
    const int status = CALL_NEEDS(&call, device) || CALL_NEEDS(&call, penalty) ||
                       create(&call, device_backend(device), options, penalty);

    return call_end(&call, status, error);
}

void petrecon_penalty_destroy(struct petrecon_penalty *penalty)
{
    if (penalty)
        gibbs_destroy(penalty->gibbs);
    free(penalty);
}

/* The images of one call. Those that it does not have are NULL. */
struct images {
    const float *image, *input;
    float *output[2];
};

static int stage(struct call *call, const struct petrecon_penalty *penalty,
                 const struct images *given, struct images *staged)
{
    const float *image = given->image;

    if (CALL_NEEDS(call, penalty) || CALL_NEEDS(call, image) || call_begin(call, penalty->backend))
        return -1;
    for (int n = 0; n < 2; n++) {
        float *output = given->output[n];
        if (output && (output == image || output == given->input || output == given->output[1 - n]))
            return error_input(&call->err, "an output must be an array of its own");
        staged->output[n] = call_output(call, penalty->memory, output, penalty->voxels);
    }
    staged->image = stage_input(call, penalty, image);
    staged->input = stage_input(call, penalty, given->input);
    return call->copies.failed ? -1 : 0;
}

enum petrecon_status petrecon_penalty_value(struct petrecon_penalty *penalty, const float *image,
                                            double *value, struct petrecon_error *error)
{
    struct call call = {0};
    struct images on_device;
    const int status = CALL_NEEDS(&call, value) ||
                       stage(&call, penalty, &(struct images){.image = image}, &on_device) ||
                       gibbs_value(penalty->gibbs, on_device.image, value, &call.err);

    return call_end(&call, status, error);
}

static int derivatives(struct gibbs *gibbs, const struct images *images, struct error *err)
{
    float *gradient = images->output[0], *diagonal = images->output[1];

    if (gradient && diagonal)
        return gibbs_gradient_and_diagonal(gibbs, images->image, gradient, diagonal, err);
    if (gradient)
        return gibbs_gradient(gibbs, images->image, gradient, err);
    return diagonal ? gibbs_hessian_diagonal(gibbs, images->image, diagonal, err) : 0;
}

enum petrecon_status petrecon_penalty_derivatives(struct petrecon_penalty *penalty,
                                                  const float *image, float *gradient,
                                                  float *hessian_diagonal,
                                                  struct petrecon_error *error)
{
    const struct images given = {.image = image, .output = {gradient, hessian_diagonal}};
    struct call call = {0};
    struct images on_device;

    if (stage(&call, penalty, &given, &on_device) ||
        derivatives(penalty->gibbs, &on_device, &call.err))
        return call_end(&call, -1, error);

    const int status = call_return(&call, gradient, on_device.output[0], penalty->voxels) ||
                       call_return(&call, hessian_diagonal, on_device.output[1], penalty->voxels);

    return call_end(&call, status, error);
}

enum petrecon_status petrecon_penalty_gradient_dot(struct petrecon_penalty *penalty,
                                                   const float *image, const float *input,
                                                   double *dot, struct petrecon_error *error)
{
    const struct images given = {.image = image, .input = input};
    struct call call = {0};
    struct images on_device;

    if (CALL_NEEDS(&call, input) || CALL_NEEDS(&call, dot) ||
        stage(&call, penalty, &given, &on_device))
        return call_end(&call, -1, error);

    const int status =
        gibbs_gradient_dot(penalty->gibbs, on_device.image, on_device.input, dot, &call.err);

    return call_end(&call, status, error);
}

enum petrecon_status petrecon_penalty_hessian_times(struct petrecon_penalty *penalty,
                                                    const float *image, const float *input,
                                                    float *product, struct petrecon_error *error)
{
    const struct images given = {.image = image, .input = input, .output = {product}};
    struct call call = {0};
    struct images on_device;

    if (CALL_NEEDS(&call, input) || CALL_NEEDS(&call, product) ||
        stage(&call, penalty, &given, &on_device))
        return call_end(&call, -1, error);

    const int status = gibbs_hessian_times(penalty->gibbs, on_device.image, on_device.input,
                                           on_device.output[0], &call.err) ||
                       call_return(&call, product, on_device.output[0], penalty->voxels);

    return call_end(&call, status, error);
}
