/* A sinogram that a format has opened for reading. */
#pragma once

#include "app/formats/format.h"

/* Each format's own struct begins with this one. */
struct sinogram_file {
    const struct sinogram_shape *shape;
    int slices;      /* how many values the file holds for each line: 1 without TOF */
    bool is_doubled; /* it is twice as long as its header describes, as if its numbers were wider */

    /* Fills a host array, laid out as projectors/geometry/sinogram_shape.h says, using all threads.
     * A value that is not finite is an input error. `minimum` may be NULL. */
    int (*read_views)(const struct sinogram_file *file, struct view_range views, float *host,
                      float *minimum, struct error *err);
    /* Optional: the same for single bins, each given by its index in all the views, or by -1 for
     * a value of 0. */
    int (*read_bins)(const struct sinogram_file *file, const int64_t *bins, int64_t count,
                     float *host, float *minimum, struct error *err);
    void (*close)(struct sinogram_file *file);
};
