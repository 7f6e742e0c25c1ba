/* The host's share of a reconstruction's memory, which streaming does not lower. */
#ifndef PETRECON_APP_PLAN_HOST_MEMORY_H
#define PETRECON_APP_PLAN_HOST_MEMORY_H

#include "app/plan/plan.h"

/* The result, and one frame more on its way there. */
int64_t host_result_bytes(const struct plan *plan);

/* Fails, with the figures, if the host cannot hold even the least that the plan needs. */
int host_memory_check(const struct plan *plan, const struct backend_info *device,
                      const struct memory_plan *memory, struct error *err);

#endif
