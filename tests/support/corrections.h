/* What the tests of the corrections share. Host arrays come from the fixture's pool. */
#pragma once

#include "recon/model/term.h"
#include "tests/support/suite.h"

/* Without TOF if `tof` is NULL. The caller destroys it. */
struct layout *make_layout(struct fixture *f, struct scanner scanner,
                           struct sinogram_binning binning, const struct tof *tof);

static inline struct view_range every_view(const struct layout *layout)
{
    return (struct view_range){0, 1, layout->shape.views};
}

float *values_of_views(struct fixture *f, struct term *term, struct view_range views);
float *values_of_events(struct fixture *f, struct term *term, const struct event *events,
                        int64_t count);
struct event_span upload_events(struct fixture *f, const struct event *events, int64_t count);

/* A whole sinogram on the host, borrowed, as a term. It needs no destroying. */
struct term *sinogram_as_term(struct fixture *f, const struct layout *layout, const float *values,
                              bool has_tof);

/* Every pair of crystals that the layout records, virtual ones too, as TOF bin 0 and in either
 * order. `lines` gets the index of each pair's line in a whole sinogram without TOF. */
struct event *every_pair(struct fixture *f, const struct layout *layout, int64_t **lines,
                         int64_t *count);

/* A row of STIR's reference tables for the mMR: segment, axial, view, tangential, value. */
struct reference_bin {
    struct bin bin;
    double value;
};

struct reference_bin *read_reference_bins(struct fixture *f, const char *name,
                                          const struct sinogram_shape *shape, int *count);

double sum_of(const float *values, int64_t count);
