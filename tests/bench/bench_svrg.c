/* How soon SVRG reaches the MAP image of a brain in the mMR. */
#include "tests/bench/brain_scan.h"
#include "tests/bench/workloads.h"
#include "tests/support/mmr.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

/* Of the reference's optimality conditions. */
static const double tolerance = 2e-6;

static int run_case(struct bench *bench, struct brain_scan *scan, double beta, int *misses)
{
    struct svrg_outcome o;

    if (brain_scan_compare(scan, beta, tolerance, &o, &bench->err))
        return -1;
    printf("  beta %.4g\n", beta);
    printf("    L-BFGS: %d passes; optimality violated by %.1e RMS, %.1e at most\n",
           o.reference_passes, o.violation_rms, o.violation_worst);
    printf("    start: RMSE %.1f %%, worst region %.1f %%\n", 100 * o.start.object_rmse,
           100 * o.start.region_mean);
    printf("    SVRG meets the thresholds after %d passes, %.3f s\n", o.passes_to_meet, o.meet_s);
    printf("    and stops after %d passes, %.3f s: RMSE %.3f %%, in the background %.3f %%, worst "
           "region %.3f %%\n",
           o.passes_to_stop, o.stop_s, 100 * o.end.object_rmse, 100 * o.end.background_rmse,
           100 * o.end.region_mean);
    *misses += !(o.violation_rms <= tolerance) || petric_met(o.start) || !petric_met(o.end);
    return 0;
}

static int run_counts(struct bench *bench, double counts)
{
    const char *data = getenv("PETRECON_TEST_DATA");
    char folder[PATH_MAX];
    struct brain_scan_options options = {
        .folder = folder,
        .scanner = mmr_scanner(),
        .binning = {11, 60, 1, 344},
        /* The scanner's own voxels, cropped to the head. */
        .system = {.grid = {{128, 128, 127}, {2.08626f, 2.08626f, 2.03125f}, {0}},
                   .fov_radius_mm = 130},
        .counts = counts,
        .subsets = 21,
    };
    struct brain_scan *scan = NULL;
    double beta = 0;
    int misses = 0, rc = 0;

    if (!data)
        return error_input(&bench->err, "set PETRECON_TEST_DATA to the folder with mni152-brain");
    snprintf(folder, sizeof folder, "%s/mni152-brain", data);
    grid_centre(&options.system.grid);
    if (brain_scan_create(bench->backend, &options, &scan, &bench->err) ||
        brain_scan_best_beta(scan, &beta, &bench->err))
        rc = -1;
    for (int power = -2; power <= 2 && rc == 0; power += 2)
        rc = run_case(bench, scan, ldexp(beta, power), &misses);
    brain_scan_destroy(scan);
    return rc == 0 ? bench_check(bench, "cases that miss a threshold", misses, 0) : -1;
}

int bench_svrg_few_counts(struct bench *bench)
{
    return run_counts(bench, 1e7);
}

int bench_svrg_many_counts(struct bench *bench)
{
    return run_counts(bench, 2e8);
}
