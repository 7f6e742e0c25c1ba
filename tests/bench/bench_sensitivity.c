#include "tests/bench/workloads.h"

#include "core/clock.h"
#include "recon/study/field.h"
#include "tests/bench/discovery.h"
#include "tests/bench/sensitivity_trial.h"

#include <stdio.h>

/* The exact sensitivity is too slow to repeat. */
static int check(struct bench *bench, struct sensitivity_trial *trial)
{
    const double start_s = clock_now_s();
    struct sensitivity_errors errors;

    if (sensitivity_trial_exact(trial, &bench->err) ||
        backend_synchronize(bench->backend, &bench->err))
        return -1;
    printf("  exact, once: %.3f s\n", clock_now_s() - start_s);
    if (sensitivity_trial_compressed(trial, &bench->err) ||
        sensitivity_trial_errors(trial, &errors, &bench->err))
        return -1;
    printf("  the worst voxel is (%d, %d, %d)\n", errors.at[0], errors.at[1], errors.at[2]);
    if (bench_check(bench, "RMS error in the body", errors.rms, 0.005))
        return -1;
    return bench_check(bench, "largest error in the body", errors.worst, 0.02);
}

/* With a reconstruction's default voxels, and its default field of view unless one is set. */
static int run(struct bench *bench, struct sensitivity_setup setup)
{
    struct sensitivity_trial *trial = NULL;
    const struct sinogram_shape shape = {.crystals_per_ring = setup.scanner.crystals_per_ring,
                                         .tangential_bins = setup.tangential_bins};
    double voxel_mm[3];

    if (setup.fov_radius_mm == 0)
        setup.fov_radius_mm = field_radius_mm(&setup.scanner, &shape);
    field_default_voxels(&setup.scanner, &shape, voxel_mm);
    field_default_size(&setup.scanner, setup.fov_radius_mm, voxel_mm, setup.grid.size);
    for (int axis = 0; axis < 3; axis++)
        setup.grid.voxel_mm[axis] = (float)voxel_mm[axis];
    printf("  %d x %d x %d voxels\n", setup.grid.size[0], setup.grid.size[1], setup.grid.size[2]);

    const bool failed = sensitivity_trial_create(bench->backend, &setup, &trial, &bench->err) ||
                        check(bench, trial) ||
                        bench_time(bench, "compressed", sensitivity_trial_compressed, trial, NULL);
    sensitivity_trial_destroy(trial);
    return failed ? -1 : 0;
}

int bench_sensitivity_mmr(struct bench *bench)
{
    return run(bench, (struct sensitivity_setup){.scanner = {.rings = 64,
                                                             .crystals_per_ring = 504,
                                                             .radius_mm = 328,
                                                             .depth_mm = 7,
                                                             .ring_pitch_mm = 4.0625,
                                                             .block_crystals = 9,
                                                             .virtual_crystals = 1},
                                                 .max_ring_difference = 60,
                                                 .tangential_bins = 344});
}

int bench_sensitivity_discovery(struct bench *bench)
{
    const struct sinogram_binning binning = discovery_binning();

    return run(bench, (struct sensitivity_setup){.scanner = discovery_scanner(),
                                                 .max_ring_difference = binning.max_ring_difference,
                                                 .tangential_bins = binning.tangential_bins,
                                                 .tof = discovery_tof()});
}

int bench_sensitivity_quadra(struct bench *bench)
{
    const struct tof tof = {33, (float)(143.231 * TOF_MM_PER_PS),
                            (float)(214 * TOF_MM_PER_PS / FWHM_PER_SIGMA), 3};

    return run(bench, (struct sensitivity_setup){.scanner = {.rings = 323,
                                                             .crystals_per_ring = 798,
                                                             .radius_mm = 410,
                                                             .depth_mm = 7,
                                                             .ring_pitch_mm = 3.29114,
                                                             .view_offset_deg = 1.856,
                                                             .block_crystals = 21,
                                                             .block_rings = 81,
                                                             .virtual_crystals = 1,
                                                             .virtual_rings = 1},
                                                 .max_ring_difference = 322,
                                                 .tangential_bins = 520,
                                                 .tof = tof,
                                                 .fov_radius_mm = 270});
}
