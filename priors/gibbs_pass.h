/* One pass over an image that sums a potential's terms over each voxel's neighbours: what the CPU
 * and CUDA loops are given, and the arithmetic they share. */
#pragma once

#include "priors/bowsher.h"
#include "priors/potential_table.h"

#include <float.h>

BEGIN_C_DECLS

enum gibbs_operation {
    GIBBS_VALUE, /* each voxel's part of it */
    GIBBS_GRADIENT,
    GIBBS_GRADIENT_AND_DIAGONAL,
    GIBBS_HESSIAN_TIMES,
};

struct gibbs_pass {
    struct neighbourhood neighbourhood;
    enum potential_kind potential;
    struct potential_parameters parameters;
    const float *kappa;     /* from 0 to 1, and 0 outside the support */
    struct bowsher bowsher; /* NULLs if every neighbour counts */
    float factor;           /* beta, and what was divided out of kappa and the weights */

    enum gibbs_operation operation;
    const float *image;
    const float *input; /* GIBBS_HESSIAN_TIMES's */
    float *output;
    float *diagonal; /* GIBBS_GRADIENT_AND_DIAGONAL's */
};

struct gibbs_voxel {
    float image, input;
};

/* Sums of second derivatives are halved, like their terms. */
struct gibbs_sums {
    float output, diagonal;
};

SPECIALISED struct gibbs_voxel gibbs_load(enum gibbs_operation operation,
                                          const struct gibbs_pass *pass, int64_t index)
{
    const struct gibbs_voxel voxel = {pass->image[index],
                                      operation == GIBBS_HESSIAN_TIMES ? pass->input[index] : 0};

    return voxel;
}

/* `weight` holds the neighbour's kappa, but not the voxel's own. */
SPECIALISED void gibbs_add_pair(enum potential_kind kind, enum gibbs_operation operation,
                                const struct gibbs_pass *pass, struct gibbs_voxel own,
                                struct gibbs_voxel other, float weight, struct gibbs_sums *sums)
{
    const struct potential_terms terms =
        potential_terms_of(kind, &pass->parameters, own.image, other.image, weight);

    if (operation == GIBBS_VALUE)
        sums->output += terms.value;
    else if (operation == GIBBS_HESSIAN_TIMES)
        sums->output += terms.half_d_aa * own.input + terms.half_d_ab * other.input;
    else
        sums->output += terms.d_a;
    if (operation == GIBBS_GRADIENT_AND_DIAGONAL)
        sums->diagonal += terms.half_d_aa;
}

SPECIALISED void gibbs_store(enum gibbs_operation operation, const struct gibbs_pass *pass,
                             int64_t index, float kappa, struct gibbs_sums sums)
{
    const float factor = pass->factor * kappa;

    pass->output[index] =
        factor * (operation == GIBBS_HESSIAN_TIMES ? 2 * sums.output : sums.output);
    if (operation == GIBBS_GRADIENT_AND_DIAGONAL) {
        /* The relative difference's curvature has no bound near 0. */
        const float diagonal = 2 * factor * sums.diagonal;
        pass->diagonal[index] = diagonal > FLT_MAX ? FLT_MAX : diagonal;
    }
}

void gibbs_pass_cpu(const struct gibbs_pass *pass);
int gibbs_pass_cuda(const struct gibbs_pass *pass, struct error *err);

END_C_DECLS
