/* A pass on the CPU: one neighbour at a time, vectorised along a run of voxels in z. */
#include "priors/gibbs_pass.h"

enum {
    RUN_VOXELS = 256
};

struct run {
    int voxel[3]; /* the first */
    int count;
};

struct run_sums {
    float output[RUN_VOXELS], diagonal[RUN_VOXELS];
};

SPECIALISED void add_neighbour(enum potential_kind kind, enum gibbs_operation operation,
                               const struct gibbs_pass *pass, struct run run,
                               struct neighbour neighbour, struct run_sums *restrict run_sums)
{
    const struct grid *grid = &pass->neighbourhood.grid;
    const int64_t start = grid_index(grid, run.voxel[0], run.voxel[1], run.voxel[2]);
    const int other_z = run.voxel[2] + neighbour.step[2];
    const int first = max_int(0, -other_z), end = min_int(run.count, grid->size[2] - other_z);
    const int first_voxel[3] = {run.voxel[0], run.voxel[1], run.voxel[2] + first};
    float selected[RUN_VOXELS];
    const float *kappa = pass->kappa;
    int64_t kappa_start = start + neighbour.offset;

    if (!neighbour_is_inside(grid, first_voxel, &neighbour))
        return;
    if (pass->bowsher.guide) {
        for (int64_t z = first; z < end; z++)
            selected[z] = kappa[kappa_start + z] *
                          bowsher_weight(&pass->bowsher, start + z, start + z + neighbour.offset);
        kappa = selected;
        kappa_start = 0;
    }
    for (int64_t z = first; z < end; z++) {
        struct gibbs_sums sums = {run_sums->output[z], run_sums->diagonal[z]};

        gibbs_add_pair(kind, operation, pass, gibbs_load(operation, pass, start + z),
                       gibbs_load(operation, pass, start + z + neighbour.offset),
                       neighbour.weight * kappa[kappa_start + z], &sums);
        run_sums->output[z] = sums.output;
        run_sums->diagonal[z] = sums.diagonal;
    }
}

SPECIALISED void sum_run(enum potential_kind kind, enum gibbs_operation operation,
                         const struct gibbs_pass *pass, struct run run, struct run_sums *sums)
{
    for (int n = 0; n < pass->neighbourhood.count; n++)
        add_neighbour(kind, operation, pass, run, pass->neighbourhood.list[n], sums);
}

SPECIALISED void sum_run_of_potential(enum potential_kind kind, const struct gibbs_pass *pass,
                                      struct run run, struct run_sums *sums)
{
    if (pass->operation == GIBBS_VALUE)
        sum_run(kind, GIBBS_VALUE, pass, run, sums);
    else if (pass->operation == GIBBS_HESSIAN_TIMES)
        sum_run(kind, GIBBS_HESSIAN_TIMES, pass, run, sums);
    else /* the diagonal costs little more */
        sum_run(kind, GIBBS_GRADIENT_AND_DIAGONAL, pass, run, sums);
}

/* A private copy of the pass cannot alias the arrays, which lets the compiler vectorise. */
VECTOR_CLONES static void make_run(const struct gibbs_pass *shared_pass, struct run run)
{
    const struct gibbs_pass pass = *shared_pass;
    const int64_t start =
        grid_index(&pass.neighbourhood.grid, run.voxel[0], run.voxel[1], run.voxel[2]);
    struct run_sums sums = {{0}, {0}};

#define SUM_RUN(name)                                                                              \
    if (pass.potential == POTENTIAL_##name)                                                        \
        sum_run_of_potential(POTENTIAL_##name, &pass, run, &sums);
    POTENTIAL_TABLE(SUM_RUN)
    for (int z = 0; z < run.count; z++)
        gibbs_store(pass.operation, &pass, start + z, pass.kappa[start + z],
                    (struct gibbs_sums){sums.output[z], sums.diagonal[z]});
}

void gibbs_pass_cpu(const struct gibbs_pass *pass)
{
    const int *size = pass->neighbourhood.grid.size;

#pragma omp parallel for schedule(dynamic)
    for (int x = 0; x < size[0]; x++) {
        for (int y = 0; y < size[1]; y++) {
            for (int z = 0; z < size[2]; z += RUN_VOXELS)
                make_run(pass, (struct run){{x, y, z}, min_int(RUN_VOXELS, size[2] - z)});
        }
    }
}
