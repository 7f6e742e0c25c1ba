/* The processes that mpirun started together; without it, this one alone.
 *
 * Every exchange begins with the ranks telling each other whether they have failed. A rank that
 * fails goes straight to cluster_agree, which answers the exchange that the others are waiting in.
 * That fails too, and brings them to the same cluster_agree: nobody is left waiting. */
#pragma once

#include "app/job/cluster/mpi/calls.h"
#include "core/pool.h"
#include "recon/model/batches.h"

struct cluster {
    struct rank_place place;
    const struct mpi_calls *mpi; /* NULL for a process on its own */
    struct error failure;        /* one that all ranks know of, until cluster_agree */
    float *staging;              /* images pass through the host */
    double summing_s;            /* that MPI has spent on them */
    struct pool pool;
};

int cluster_join(struct cluster *cluster, struct error *err);
/* Gives a task of `srun` its share, and its turn at the node's cards. A process that a task's
 * script has started takes no share, since each task's may have other work; it returns false for
 * that. */
bool cluster_take_srun_share(struct cluster *cluster, int *index, int *count);
/* Call it before the backend of cluster_ranks is destroyed. */
void cluster_leave(struct cluster *cluster);

/* Fails on all ranks, with one message, if any of them passes a status other than 0. */
int cluster_agree(struct cluster *cluster, int status, struct error *err);
/* Replaces a value by its minimum over the ranks. */
int cluster_least(struct cluster *cluster, int64_t *value, struct error *err);
/* Leaves `*holds` true only if it is so on every rank. */
int cluster_all(struct cluster *cluster, bool *holds, struct error *err);
int cluster_sum(struct cluster *cluster, double *numbers, int count, struct error *err);

/* For ranks that split one reconstruction, each on its own backend. */
struct ranks cluster_ranks(struct cluster *cluster, struct backend *backend);
