/* The slab method for events: see batch.h. It is what event_projector.h uses, and its
 * functions mean the same. */
#pragma once

#include "projectors/geometry/event_options.h"
#include "projectors/rays/event_line.h"
#include "projectors/slabs/plan.h"

BEGIN_C_DECLS

enum {
    SLAB_MAX_PASSES = 4
};

/* On CUDA, a back projection adds to a tile in 32 bits, which serves values of one sign and within
 * a limited range. Each such range that is common in a chunk takes a pass. */
struct slab_pass {
    int lowest_level, highest_level; /* see level_of in back_cuda.cu */
    int shift;                       /* a tile's unit is 2^shift of the accumulator's */
};

struct slab_passes {
    int count;
    struct slab_pass pass[SLAB_MAX_PASSES];
};

/* Small enough to pass to a kernel by value; the arrays are on the device. */
struct slabs {
    struct slab_layout layout;
    struct accumulator accumulator;
    float largest_weight; /* of a sample, in mm */
    int processors;
    int64_t *event_sums; /* zero between calls */
    void *sort_workspace;
    double *cpu_tiles;               /* one for each thread */
    struct slab_passes *cuda_passes; /* one for each chunk */
    uint32_t *cuda_jobs_done;        /* one for each chunk; zero between calls */
    uint32_t *cuda_next_job;         /* zero between calls */
};

/* The arrays belong to `pool`; the accumulator's are borrowed. */
int slabs_build(const struct event_projector_options *options, float axial_slope,
                const struct accumulator *accumulator, struct pool *pool, struct slabs *slabs,
                struct error *err);
int64_t slabs_bytes(const struct backend_info *device,
                    const struct event_projector_options *options);

int64_t slabs_batch_bytes(const struct backend_info *device, const struct grid *grid,
                          const struct tof *tof, int64_t count);
struct slab_batch slabs_batch_at(const struct backend_info *device, const struct grid *grid,
                                 const struct tof *tof, int64_t count, const void *bytes);

int slabs_sort(const struct slabs *slabs, const struct event_geometry *geometry,
               const struct event *events, const struct slab_batch *batch, uint32_t *order,
               struct error *err);

void slabs_forward_cpu(const struct slabs *slabs, const struct slab_batch *batch,
                       const float *image, float *values);
/* The batch's counts are on the device, so `most`, its capacity, bounds the launches. */
int slabs_forward_cuda(const struct slabs *slabs, const struct slab_batch *batch,
                       struct slab_capacity most, const float *image, float *values,
                       struct error *err);

/* These add to the accumulator, which has been given the values' scale. */
void slabs_back_cpu(const struct slabs *slabs, const struct slab_batch *batch, const float *values);
int slabs_back_cuda(const struct slabs *slabs, const struct slab_batch *batch,
                    struct slab_capacity most, const float *values, struct error *err);

END_C_DECLS
