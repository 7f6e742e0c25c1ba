#include "app/job/cluster/mpi/calls.h"

#include <mpi.h>
#include <unistd.h>

static struct rank_place start(void)
{
    struct rank_place place = {0};
    MPI_Comm machine = MPI_COMM_NULL;
    int provided = 0;

    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &place.index);
    MPI_Comm_size(MPI_COMM_WORLD, &place.count);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &place.local_index);
    MPI_Comm_size(machine, &place.local_count);
    MPI_Comm_free(&machine);
    return place;
}

static void finish(void)
{
    MPI_Finalize();
}

static void least(int64_t *values, int count)
{
    const double patience_s = 0.01, start_s = MPI_Wtime();
    MPI_Request request = MPI_REQUEST_NULL;
    int done = 0;

    MPI_Iallreduce(MPI_IN_PLACE, values, count, MPI_INT64_T, MPI_MIN, MPI_COMM_WORLD, &request);
    while (MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done)
        if (MPI_Wtime() - start_s > patience_s)
            usleep(200);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* Open MPI sums an image twice as fast in pieces that stay in the cache. */
static void sum_floats(float *values, int count)
{
    const int piece = 1 << 16;

    for (int left = count; left > 0; left -= piece)
        MPI_Allreduce(MPI_IN_PLACE, values + (count - left), left < piece ? left : piece, MPI_FLOAT,
                      MPI_SUM, MPI_COMM_WORLD);
}

static void sum_doubles(double *values, int count)
{
    MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void broadcast(void *bytes, int size, int from)
{
    MPI_Bcast(bytes, size, MPI_BYTE, from, MPI_COMM_WORLD);
}

__attribute__((visibility("default"))) const struct mpi_calls petrecon_mpi_calls = {
    start, finish, least, sum_floats, sum_doubles, broadcast};
