/* All that petrecon asks of MPI. It is a module of its own, loaded only under mpirun, so that the
 * program starts fast, and on machines without MPI. A call that fails ends the whole job. */
#pragma once

#include <stdint.h>

#define MPI_MODULE_FILE "petrecon-mpi.so"
#define MPI_MODULE_SYMBOL "petrecon_mpi_calls"

struct rank_place {
    int index, count;
    int local_index, local_count; /* among the ranks of this machine */
};

#define RANK_ALONE ((struct rank_place){.count = 1, .local_count = 1})

struct mpi_calls {
    struct rank_place (*start)(void);
    void (*finish)(void);
    /* Each replaces host values by their combination over all ranks. `least` is where ranks wait
     * for each other, and it does so without keeping a core busy. */
    void (*least)(int64_t *values, int count);
    void (*sum_floats)(float *values, int count);
    void (*sum_doubles)(double *values, int count);
    void (*broadcast)(void *bytes, int size, int from);
};
