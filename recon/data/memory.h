/* How much device memory a reconstruction takes, and how it is shared out when there is less. */
#pragma once

#include "recon/model/system.h"

/* All that the prediction needs; none of it has to be on a device. */
struct workload {
    const struct backend_info *device;
    const struct scanner *scanner;
    const struct sinogram_shape *shape; /* NULL for a table of crystals */
    const struct sinogram_lines *lines; /* likewise */
    struct tof tof;
    struct convention convention;
    struct system_options system;
    struct operator_needs needs;
    int subsets;
    bool listmode, exact_sensitivity;
    bool projects_twice; /* the solver holds a second projection of each batch */
    int64_t events;
    double holdout_fraction;
    int flat_terms, tof_terms; /* arrays that the model's terms need at once, by kind */
    bool tof_factor;           /* the factor is one of those with TOF bins */
    bool has_offset;           /* there is a background or an additive term */
    int mu_maps;               /* each has a projector, taken to be like the image's */
    double map_reach_mm;       /* the largest x or y, of either sign, that those hold */
    int64_t held_bytes;        /* by the terms, throughout */
    int64_t estimate_bytes;    /* to estimate a term, beside data that are within their budget */
    int64_t solver_bytes;      /* the image, the solver's other images and the penalty */
};

struct memory_plan {
    int64_t resident_bytes; /* with all the data on the device */
    int64_t minimum_bytes;  /* with everything streamed that can be */
    int64_t planned_bytes;  /* with the budgets, for recon/data/sensitivity.h and measurement.h */
    int64_t sensitivity_budget_bytes, data_budget_bytes, holdout_budget_bytes;
    int64_t data_bytes;    /* those that exceed their budgets wait on the host */
    int64_t working_bytes; /* the least that is needed beside them */
};

struct memory_plan memory_plan(const struct workload *workload, int64_t available_bytes);
