/* The Gibbs penalty. With k over the neighbours of voxel j, and a potential f:
 *
 *     value = 1/2 sum_j sum_k beta w_jk kappa_j kappa_k f(x_j, x_k)
 *
 * Images are device arrays on the penalty's grid. Outputs are overwritten, and must not be the
 * inputs. Results repeat bit for bit. */
#pragma once

#include "core/backend.h"
#include "core/grid.h"

BEGIN_C_DECLS

enum {
    GIBBS_MAX_BOX = 9 /* the longest side of a neighbourhood, in voxels */
};

/* Each potential reads only its own. */
struct potential_parameters {
    float gamma, epsilon; /* "rdp", for images >= 0: d^2 / (a + b + gamma |d| + epsilon) */
    float scalar;         /* "logcosh": log(cosh(scalar d)) / scalar^2 */
    float delta;          /* "huber": d^2 / 2 up to delta, then linear */
};

/* No array is needed once gibbs_create has returned. */
struct gibbs_options {
    struct grid grid;
    float beta;
    const char *potential; /* one of gibbs_potential_names */
    struct potential_parameters parameters;

    int box[3];   /* the neighbourhood's odd sides along x, y and z; zeros for 3 x 3 x 3 */
    bool only_2d; /* drops the neighbours in other planes */
    /* On the host, [x][y][z] over the box; opposite weights are averaged and the middle is ignored.
     * NULL gives the x voxel size divided by the distance. */
    const float *weights;

    const float *kappa;   /* on the device, or NULL for ones */
    const float *support; /* on the device, or NULL; a pair counts if both voxels are > 0 here */

    /* Bowsher's selection, if positive: each voxel keeps this many of its neighbours, those closest
     * to it in `guide`. A pair has its full weight if both voxels chose it, and half if one did. */
    int bowsher_neighbours;
    const float *guide; /* on the device */
};

struct gibbs;

/* "quadratic", "rdp", "logcosh", "huber", then NULL. */
const char *const *gibbs_potential_names(void);

/* Refuses, as an input error, what gibbs_create would refuse. Reads no device array. */
int gibbs_check(const struct gibbs_options *options, struct error *err);
/* The device memory that such a penalty holds. Device arrays are only compared with NULL. */
int64_t gibbs_bytes(const struct gibbs_options *options);

int gibbs_create(struct backend *backend, const struct gibbs_options *options, struct gibbs **out,
                 struct error *err);
void gibbs_destroy(struct gibbs *gibbs);
/* Replaces the beta that it was created with. */
int gibbs_set_beta(struct gibbs *gibbs, float beta, struct error *err);

int gibbs_value(struct gibbs *gibbs, const float *image, double *value, struct error *err);
int gibbs_gradient(struct gibbs *gibbs, const float *image, float *gradient, struct error *err);
int gibbs_gradient_dot(struct gibbs *gibbs, const float *image, const float *input, double *dot,
                       struct error *err);
int gibbs_hessian_diagonal(struct gibbs *gibbs, const float *image, float *diagonal,
                           struct error *err);
int gibbs_hessian_times(struct gibbs *gibbs, const float *image, const float *input, float *product,
                        struct error *err);
/* Both from one pass over the image. */
int gibbs_gradient_and_diagonal(struct gibbs *gibbs, const float *image, float *gradient,
                                float *diagonal, struct error *err);

END_C_DECLS
