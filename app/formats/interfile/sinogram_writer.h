/* Writes Interfile sinograms that STIR reads. What STIR has no key for is kept in extra ones. */
#pragma once

#include "app/files/output.h"
#include "app/formats/acquisition.h"
#include "core/pool.h"
#include "projectors/geometry/sinogram_shape.h"
#include "projectors/geometry/tof.h"

struct sinogram_description {
    const struct scanner *scanner;
    const struct sinogram_shape *shape;
    struct tof tof;                        /* zeroed for a sinogram without TOF bins */
    const struct acquisition *acquisition; /* may be NULL */
};

/* The first lines of a header, which sinograms and list mode share. */
void sinogram_description_print(FILE *stream, const char *data_path,
                                const struct sinogram_description *description);

/* Adds the header `path` (.hs) and its data (.s) to `outputs`. Commit them once every view has
 * been written. Nothing in the description is borrowed. */
struct sinogram_writer *sinogram_writer_create(struct outputs *outputs, const char *path,
                                               const struct sinogram_description *description,
                                               struct pool *pool, struct error *err);

/* Takes views in any order, laid out as projectors/geometry/sinogram_shape.h says. A value that is
 * not finite is a failure. */
int sinogram_writer_put_views(struct sinogram_writer *writer, struct view_range views,
                              const float *host, struct error *err);
