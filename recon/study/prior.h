/* A Gibbs penalty whose scales may come from the data. */
#pragma once

#include "priors/gibbs.h"
#include "recon/study/part_data.h"

/* Under a strength, options.beta is ignored, and a delta or scalar of 0 follows from the object's
 * mean. */
struct prior {
    struct gibbs_options options; /* its kappa and guide are on the host; it has no support */
    bool has_strength;
    double strength;   /* without units: see docs/priors.md */
    bool auto_epsilon; /* a thousandth of the object's mean */
    bool auto_kappa;   /* from the data's curvature */
    bool bounds_kappa; /* an automatic one, beside hot spots */
};

/* The numbers with units that a penalty was made with; 0 for one that its potential lacks. */
struct prior_scales {
    double beta, epsilon, scalar, delta;
};

/* Refuses what prior_create would. Its arrays are only compared with NULL. `bytes` gets the device
 * memory of the penalty and its gradient, and of the pilot image if the prior or the method needs
 * one. */
int prior_check(const struct prior *prior, const struct convention *convention,
                bool method_needs_pilot, int64_t *bytes, struct error *err);

int prior_create(const struct prior *prior, struct part_data *data, struct gibbs **out,
                 struct prior_scales *scales, struct error *err);

/* Whether the potential turns linear far below the image's level. Its slope is then small enough
 * for plain OSL, while its curvature at zero would damp a flat start to a standstill. */
bool prior_is_total_variation(const struct prior_scales *scales,
                              const struct likelihood *likelihood);

struct objective {
    struct likelihood_fit fit;
    double penalty;
    double lost_counts; /* by which the penalty lowers the image, if it is at the optimum */
};

/* Of a device image. `penalty` may be NULL. */
int objective_evaluate(const struct part_data *data, struct gibbs *penalty, const float *image,
                       struct objective *objective, struct error *err);
