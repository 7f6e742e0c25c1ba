/* How a plan will use the memory of a device and of the host. */
#pragma once

#include "app/plan/plan.h"

/* What recon.subsets = "auto" takes when counts are plentiful; else the setting itself. */
int plan_usual_subsets(const struct plan *plan);

/* Zeros, unless the settings are for a model. */
struct operator_needs plan_operator_needs(const struct plan *plan,
                                          const struct backend_info *device);

struct memory_question {
    const struct backend_info *device;
    int64_t available_bytes; /* on it; recon.memory_limit_mb may lower that */
    struct ranks ranks;      /* each needs memory only for its share of the data */
    const struct scan *scan; /* NULL for the one with the most events */
    int subsets;
};

/* Fails, with the figures, if even streaming cannot make do with the device or the host. */
int plan_memory(const struct plan *plan, struct memory_question question,
                struct memory_plan *memory, struct error *err);
