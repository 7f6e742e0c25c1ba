/* A measurement's model as a linear operator, for callers that write their own algorithm:
 *
 *     expected counts = operator_forward(image) + background
 *
 * Arrays are on the device, need no alignment, and are overwritten. Voxels outside the field of
 * view count as zero. The values of views are in the order of sinogram_shape.h. Those of events are
 * subset by subset, and within a subset in the order in which they are projected. */
#pragma once

#include "recon/data/likelihood.h"

enum {
    ALL_SUBSETS = -1
};

struct data_operator;

/* The likelihood is borrowed. Its measurement must keep its factors, and belong to one rank. The
 * watcher is asked between batches. */
int operator_create(struct likelihood *likelihood, struct watcher watcher,
                    struct data_operator **out, struct error *err);
void operator_destroy(struct data_operator *op);

/* Views or events, and the values that they have. */
int64_t operator_items(const struct data_operator *op, int subset);
int64_t operator_values(const struct data_operator *op, int subset);

/* The trues that an image is expected to give, and the adjoint of that. */
int operator_forward(struct data_operator *op, int subset, const float *image, float *values,
                     struct error *err);
int operator_back(struct data_operator *op, int subset, const float *values, float *image,
                  struct error *err);

/* Both are in counts, and zero in dead bins and for events that are left out. */
int operator_prompts(struct data_operator *op, int subset, float *values, struct error *err);
int operator_background(struct data_operator *op, int subset, float *values, struct error *err);

/* These are those of likelihood.h. */
int operator_sensitivity(struct data_operator *op, int subset, float *image, struct error *err);
int operator_log_likelihood(struct data_operator *op, const float *image, double *value,
                            struct error *err);
int operator_gradient(struct data_operator *op, int subset, const float *image, float *gradient,
                      struct error *err);

/* Copies `factor` times an image, with zeros outside the field of view. It may be in place. */
int operator_mask(const struct data_operator *op, const float *image, float factor, float *masked,
                  struct error *err);
