/* The Gibbs penalty. With k over the neighbours of voxel j, and a potential f:
 *
 *     value = 1/2 sum_j sum_k beta w_jk kappa_j kappa_k f(x_j, x_k)
 *
 * Outputs are overwritten, and must not be the inputs. Results repeat bit for bit. */
#ifndef PETRECON_PENALTY_H
#define PETRECON_PENALTY_H

#include <petrecon/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/* No array is needed once the penalty has been created. */
struct petrecon_penalty_options {
    size_t struct_size;
    struct petrecon_grid grid;
    enum petrecon_memory image_memory; /* of kappa, and of the images in later calls */

    /* With d = a - b, f(a, b) is:
     *   "quadratic"  d^2 / 2
     *   "rdp"        d^2 / (a + b + gamma |d| + epsilon), for images >= 0
     *   "logcosh"    log(cosh(scalar d)) / scalar^2
     *   "huber"      d^2 / 2 up to delta, then linear */
    const char *potential;
    float beta;
    float gamma, epsilon, scalar, delta;

    int box[3]; /* the neighbourhood's odd sides along x, y and z; zeros for 3 x 3 x 3 */
    /* Always on the host, over the box, z fastest. Opposite weights are averaged, and the middle
     * one is ignored. NULL gives the x voxel size divided by the distance. */
    const float *weights;
    const float *kappa; /* an image, or NULL for ones */
};

struct petrecon_penalty;

enum petrecon_status petrecon_penalty_create(struct petrecon_device *device,
                                             const struct petrecon_penalty_options *options,
                                             struct petrecon_penalty **penalty,
                                             struct petrecon_error *error);
void petrecon_penalty_destroy(struct petrecon_penalty *penalty);

enum petrecon_status petrecon_penalty_value(struct petrecon_penalty *penalty, const float *image,
                                            double *value, struct petrecon_error *error);
/* The gradient and the Hessian's diagonal, from one pass. Either may be NULL. */
enum petrecon_status petrecon_penalty_derivatives(struct petrecon_penalty *penalty,
                                                  const float *image, float *gradient,
                                                  float *hessian_diagonal,
                                                  struct petrecon_error *error);
/* The gradient at `image`, dotted with `input`. */
enum petrecon_status petrecon_penalty_gradient_dot(struct petrecon_penalty *penalty,
                                                   const float *image, const float *input,
                                                   double *dot, struct petrecon_error *error);
/* The Hessian at `image`, times `input`. */
enum petrecon_status petrecon_penalty_hessian_times(struct petrecon_penalty *penalty,
                                                    const float *image, const float *input,
                                                    float *product, struct petrecon_error *error);

#ifdef __cplusplus
}
#endif

#endif
