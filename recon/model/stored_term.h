/* Terms whose values come from outside: a sinogram, or a number for each event. */
#pragma once

#include "recon/model/term.h"

struct sinogram_source {
    const struct sinogram_shape *shape;
    bool has_tof; /* the layout's TOF bins */
    /* Fills a host array with those views. */
    int (*read)(void *context, struct view_range views, float *values, struct error *err);
    void *context;

    /* Optional: as `read`, for a device array. A GPU then uses this. */
    int (*load)(void *context, struct view_range views, float *values, struct error *err);
    /* Optional: fills a host array with single bins, each given by its index in all the views, or
     * by -1 for a value of 0. Without it, the whole sinogram is read to serve any events. */
    int (*look_up)(void *context, const int64_t *bins, int64_t count, float *values,
                   struct error *err);
};

struct stored_meaning {
    /* The values are correction factors, and the term is their inverse. A factor of 0, or of 1e19
     * and more as STIR writes for gaps, marks a bin that records nothing: the term is 0 there. */
    bool divides;
    /* A compressed bin holds the mean over its crystal pairs (attenuation, the additive term)
     * rather than their sum (counts, efficiencies). */
    bool is_mean;
};

/* The source must outlive the term. It has the layout's shape or, if that is not compressed, any
 * shape that holds all the layout's crystal pairs. */
int sinogram_term_create(const struct layout *layout, const struct sinogram_source *source,
                         struct stored_meaning meaning, struct term **out, struct error *err);

/* `values` is on the host and borrowed. Such a term has no views. */
int event_vector_term_create(const struct layout *layout, const float *values, bool has_tof,
                             struct stored_meaning meaning, struct term **out, struct error *err);
