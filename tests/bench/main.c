#include "tests/bench/workloads.h"

#include <getopt.h>
#include <stdio.h>
#include <string.h>

static const struct workload {
    const char *name, *summary;
    int (*run)(struct bench *bench);
} workloads[] = {
    {"memory", "the bandwidth of the device's memory", bench_memory},
    {"corrections", "a frame of a torso in the mMR, span 11", bench_corrections},
    {"scatter-tof", "the same in the Discovery MI, with 29 TOF bins", bench_corrections_tof},
    {"rays", "the lines of W1 to W3, given by their end points", bench_rays},
    {"w1", "8 of the Discovery MI's 272 views", bench_sinogram},
    {"w2", "the same with 29 TOF bins", bench_tof_sinogram},
    {"w2-view", "one of those views, for a peer on few cores", bench_tof_view},
    {"mmr", "12 of the mMR's 252 views in span 11, 344 x 344 x 127", bench_mmr_subset},
    {"vision", "5 of a Vision's 57 views with 33 TOF bins, 440 x 440 x 159", bench_vision_subset},
    {"quadra", "one view of the Quadra's 323 x 323 ring pairs, 440 x 440 x 645", bench_quadra_view},
    {"w4", "the relative difference prior with kappa, 344 x 344 x 127", bench_penalty},
    {"w5", "cone-beam backprojection of 512 x 512 pixels to 512^3 voxels", bench_cone},
    {"stack", "parallel-beam backprojection to 2048 x 2048 x 64 voxels", bench_stack},
    {"filter", "Gaussian smoothing", bench_filter},
    {"files", "reading and writing mMR-sized files, in the working folder", bench_files},
    {"decoding", "events from Siemens' containers and PETSIRD, in the working folder",
     bench_decoding},
    {"w3", "TOF events, forward and back", bench_events},
    {"w3-subsets", "the same events in 34 batches", bench_event_subsets},
    {"events-mmr", "events without TOF, 344 x 344 x 127", bench_events_mmr},
    {"events-quadra", "TOF events of a long scanner, 440 x 440 x 645", bench_events_quadra},
    {"e3", "an OSEM iteration over W2's whole sinogram", bench_iteration},
    {"sens-mmr", "the compressed sensitivity against the exact one", bench_sensitivity_mmr},
    {"sens-dmi", "the same for the Discovery MI", bench_sensitivity_discovery},
    {"sens-quadra", "the same for the Quadra", bench_sensitivity_quadra},
    {"svrg-1e7", "SVRG against the optimum, for a brain in the mMR", bench_svrg_few_counts},
    {"svrg-2e8", "the same with 20 times the counts", bench_svrg_many_counts},
    {"write-w3", "saves W3's events for whole_process.sh", bench_write_discovery_events},
    {"write-quadra", "saves 200 million events for studies.py", bench_write_quadra_events},
};

static int usage(void)
{
    fputs("usage: petrecon_bench [--device cpu|cuda] [--peer LIBPARALLELPROJ.so] WORKLOAD...\n",
          stderr);
    for (int n = 0; n < COUNT_OF(workloads); n++)
        fprintf(stderr, "  %-12s %s\n", workloads[n].name, workloads[n].summary);
    return 2;
}

static const struct workload *find_workload(const char *name)
{
    for (int n = 0; n < COUNT_OF(workloads); n++)
        if (strcmp(name, workloads[n].name) == 0)
            return &workloads[n];
    return NULL;
}

static int run_workload(const struct workload *workload, struct backend *backend,
                        const char *peer_path)
{
    struct bench bench = {.backend = backend, .peer_path = peer_path, .pool = {.backend = backend}};

    printf("%s: %s (%s)\n", workload->name, workload->summary, backend_info(backend)->name);
    const int status = workload->run(&bench);
    if (status)
        fprintf(stderr, "%s failed: %s\n", workload->name, bench.err.message);
    pool_release(&bench.pool);
    return status;
}

int main(int argc, char **argv)
{
    static const struct option options[] = {
        {"device", required_argument, NULL, 'd'}, {"peer", required_argument, NULL, 'p'}, {0}};
    enum backend_kind kind = BACKEND_CPU;
    const char *peer_path = NULL;
    struct backend *backend = NULL;
    struct error err = {0};
    int failures = 0;

    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option == 'p')
            peer_path = optarg;
        else if (option == 'd' && strcmp(optarg, "cuda") == 0)
            kind = BACKEND_CUDA;
        else if (option != 'd' || strcmp(optarg, "cpu") != 0)
            return usage();
    }
    if (optind == argc)
        return usage();
    for (int n = optind; n < argc; n++)
        if (!find_workload(argv[n]))
            return usage();

    if (backend_create(kind, 0, &backend, &err)) {
        fprintf(stderr, "%s\n", err.message);
        return 1;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (int n = optind; n < argc; n++)
        failures += run_workload(find_workload(argv[n]), backend, peer_path) != 0;
    backend_destroy(backend);
    return failures > 0;
}
