#include "app/job/cluster/cluster.h"

#include "app/files/module.h"
#include "app/job/stop.h"
#include "core/clock.h"

#include <dlfcn.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    STAGING_VOXELS = 1 << 24
};

/* Ranks that mpirun has not bound to cores of their own would each start a thread on every core. */
static void share_cores(const struct rank_place *place)
{
    if (!getenv("OMP_NUM_THREADS") && omp_get_num_procs() == sysconf(_SC_NPROCESSORS_ONLN))
        omp_set_num_threads(max_int(1, omp_get_num_procs() / place->local_count));
}

static const struct mpi_calls *load_module(struct error *err)
{
    struct error cause;
    /* Open MPI's own plug-ins need its symbols, and it cannot be unloaded. */
    const struct mpi_calls *calls =
        module_symbol(MPI_MODULE_FILE, MPI_MODULE_SYMBOL, RTLD_NOW | RTLD_GLOBAL, &cause);

    if (!calls)
        error_input(err,
                    "mpirun started several ranks, but this petrecon has no MPI (%s); build it "
                    "with -DPETRECON_MPI=ON, or share out the work with --shard",
                    cause.message);
    return calls;
}

int cluster_join(struct cluster *cluster, struct error *err)
{
    const char *size = getenv("OMPI_COMM_WORLD_SIZE");

    *cluster = (struct cluster){.place = RANK_ALONE};
    if (!size || strcmp(size, "1") == 0)
        return 0;
    cluster->mpi = load_module(err);
    if (!cluster->mpi)
        return -1;
    cluster->place = cluster->mpi->start();
    share_cores(&cluster->place);
    return 0;
}

static int number_in(const char *variable, int otherwise)
{
    const char *text = getenv(variable);

    return text ? (int)strtol(text, NULL, 10) : otherwise;
}

bool cluster_take_srun_share(struct cluster *cluster, int *index, int *count)
{
    const int tasks = number_in("SLURM_STEP_NUM_TASKS", 1), task = number_in("SLURM_PROCID", -1);

    if (cluster->mpi || tasks < 2 || task < 0 || task >= tasks)
        return true;
    if (number_in("SLURM_TASK_PID", getpid()) != getpid())
        return false;
    *index = task;
    *count = tasks;
    cluster->place.local_index = max_int(0, number_in("SLURM_LOCALID", 0));
    return true;
}

void cluster_leave(struct cluster *cluster)
{
    if (cluster->mpi)
        cluster->mpi->finish();
    pool_release(&cluster->pool);
}

static int exchange_status(struct cluster *cluster, int status, int64_t *value, struct error *err)
{
    const struct rank_place *place = &cluster->place;

    if (!cluster->mpi)
        return status;
    if (cluster->failure.kind == ERROR_NONE) {
        int64_t minima[] = {status == 0 ? place->count : place->index, !stop_requested(), *value};

        cluster->mpi->least(minima, COUNT_OF(minima));
        if (!minima[1])
            stop_request();
        *value = minima[2];
        if (minima[0] == place->count)
            return 0;
        cluster->failure = *err;
        cluster->mpi->broadcast(&cluster->failure, sizeof cluster->failure, (int)minima[0]);
        if (minima[0] > 0 && !stop_requested())
            error_add_context(&cluster->failure, "rank %d", (int)minima[0]);
    }
    *err = cluster->failure;
    return -1;
}

int cluster_agree(struct cluster *cluster, int status, struct error *err)
{
    status = exchange_status(cluster, status, &(int64_t){0}, err);
    cluster->failure.kind = ERROR_NONE;
    return status;
}

int cluster_least(struct cluster *cluster, int64_t *value, struct error *err)
{
    return exchange_status(cluster, 0, value, err);
}

int cluster_all(struct cluster *cluster, bool *holds, struct error *err)
{
    int64_t value = *holds;
    const int status = cluster_least(cluster, &value, err);

    *holds = value != 0;
    return status;
}

int cluster_sum(struct cluster *cluster, double *numbers, int count, struct error *err)
{
    if (exchange_status(cluster, 0, &(int64_t){0}, err))
        return -1;
    if (cluster->mpi)
        cluster->mpi->sum_doubles(numbers, count);
    return 0;
}

static int sum_numbers(void *cluster, double *numbers, int count, struct error *err)
{
    return cluster_sum(cluster, numbers, count, err);
}

static int sum_piece(struct cluster *cluster, float *values, int count, struct error *err)
{
    struct backend *backend = cluster->pool.backend;
    float *host = cluster->staging ? cluster->staging : values;

    if ((host != values && backend_download(backend, host, values, count, sizeof *host, err)) ||
        exchange_status(cluster, 0, &(int64_t){0}, err))
        return -1;

    const double start_s = clock_now_s();
    cluster->mpi->sum_floats(host, count);
    cluster->summing_s += clock_now_s() - start_s;
    return host != values ? backend_upload(backend, values, host, count, sizeof *host, err) : 0;
}

static int sum_image(void *context, float *image, int64_t voxels, struct error *err)
{
    struct cluster *cluster = context;

    if (BACKEND_IS_CUDA(cluster->pool.backend) && !cluster->staging) {
        pool_release(&cluster->pool);
        cluster->staging = pool_pinned(&cluster->pool, STAGING_VOXELS, sizeof *image, err);
        if (!cluster->staging)
            return -1;
    }
    for (int64_t first = 0; first < voxels; first += STAGING_VOXELS)
        if (sum_piece(cluster, image + first, (int)min_int64(STAGING_VOXELS, voxels - first), err))
            return -1;
    return 0;
}

struct ranks cluster_ranks(struct cluster *cluster, struct backend *backend)
{
    cluster->pool.backend = backend;
    return (struct ranks){cluster->place.index, cluster->place.count, sum_image, sum_numbers,
                          cluster};
}
