/* Weights that make a penalty's strength relative to the data's, and so the resolution more even
 * (Tsai et al., IEEE Trans. Med. Imaging 39, 11-22, 2020). */
#pragma once

#include "recon/data/likelihood.h"

/* The square root of the row sums of minus the likelihood's Hessian at `image`. */
int kappa_from_curvature(struct likelihood *likelihood, const float *image, float *kappa,
                         struct error *err);
