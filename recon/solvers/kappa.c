#include "recon/solvers/kappa.h"

#include "core/vector.h"
#include "recon/solvers/kappa_kernels.h"

int kappa_from_curvature(struct likelihood *likelihood, const float *image, float *kappa,
                         struct error *err)
{
    const struct system *system = likelihood->system;

    if (vector_fill(system->backend, system->voxels, kappa, 1, err) ||
        system_mask(system, kappa, err) ||
        likelihood_curvature(likelihood, image, kappa, kappa, err))
        return -1;
    return take_root_run(system->backend, system->voxels, &(struct take_root_args){kappa}, err);
}
