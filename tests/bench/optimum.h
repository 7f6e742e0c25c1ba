/* The MAP image by a method that has nothing but the objective in common with recon/solvers/svrg.c:
 * projected L-BFGS on whole gradients, run on the host. */
#pragma once

#include "recon/solvers/solver.h"

/* How far an image is from the conditions of Karush, Kuhn and Tucker: the gradient is zero where
 * the image is positive, and points below zero elsewhere. A voxel's violation is
 * |min(x / level, gradient / sensitivity)|, with the object's mean as the level. */
struct optimality {
    double rms, worst;
    int gradients; /* that were computed, each a pass over the data */
};

/* Improves a host image, zero where no line reaches, until the RMS violation is below `tolerance`
 * or `most_gradients` are spent. With 1, it only judges the image. */
int optimum_find(struct likelihood *likelihood, struct gibbs *penalty, double tolerance,
                 int most_gradients, float *image, struct optimality *optimality,
                 struct error *err);
