/* The counts that an image would give: terms that make up a simulated scan. */
#pragma once

#include "recon/model/model.h"
#include "recon/model/system.h"

/* The expected counts of every bin or event. The model and the image, on the device, are borrowed
 * and read whenever values are asked for. */
int expected_term_create(const struct system *system, const struct model *model, const float *image,
                         struct term **out, struct error *err);

/* A Poisson sample of a borrowed term. A count depends only on its mean, the seed, and the place of
 * its bin or the number of its event. */
int poisson_term_create(struct term *mean, uint64_t seed, struct term **out, struct error *err);
