/* The expected counts in the coarse bins: the trues of an image, the scatter of each source, and
 * the background. It improves the image, and gathers the sums that the fit needs. */
#pragma once

#include "recon/corrections/scatter/coarse_bins.h"
#include "recon/corrections/scatter/fit.h"

struct coarse_model;

/* The shape is borrowed. `window` is one TOF bin that stands for all the recorded ones, or has no
 * bins if those hold every true pair. */
int coarse_model_create(struct backend *backend, const struct coarse_shape *shape,
                        struct tof window, struct coarse_model **out, struct error *err);
void coarse_model_destroy(struct coarse_model *model);
int64_t coarse_model_bytes(const struct backend_info *device, const struct coarse_shape *shape);

/* Starts a frame without scatter, and gives the sum of its prompts. The sums are borrowed, and
 * their factors are the same for every frame. */
int coarse_model_begin(struct coarse_model *model, const struct coarse_sums *sums,
                       bool has_background, double *prompts, struct error *err);

/* Takes a host image through some passes of OSEM. Its projection in mm, times the factors, is in
 * counts. `uniform` gives the image to start from. */
int coarse_model_uniform(struct coarse_model *model, float *image, struct error *err);
int coarse_model_reconstruct(struct coarse_model *model, const struct fit_gains *gains, int passes,
                             float *image, struct error *err);

/* Replaces a source's scatter by a table with one slice, or by nothing if that is NULL. `places`
 * are those of the coarse lines among the table's detectors. */
int coarse_model_set_scatter(struct coarse_model *model, enum scatter_source source,
                             const struct scatter_table *table, const struct line_places *places,
                             struct error *err);

/* Compares the prompts with a host image's trues and the scatter. `support` is 1 where the image
 * may hold activity, and else 0. The sums last until the next call. */
int coarse_model_compare(struct coarse_model *model, const float *image, const float *support,
                         struct fit_evidence *evidence, struct error *err);
