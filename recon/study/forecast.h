/* The memory that a study takes with a given method, from descriptions alone. */
#pragma once

#include "recon/data/memory.h"
#include "recon/solvers/method.h"

struct forecast_request {
    const struct method *method;
    struct solver_problem problem; /* its options; for CT also its geometry and grid */
    /* Complete but for the lines and the method's share. For CT it has only the device. */
    struct workload workload;
    bool estimates_randoms, estimates_scatter;
    int64_t result_bytes; /* on the host */
};

int memory_forecast(const struct forecast_request *request, int64_t available_bytes,
                    struct memory_plan *memory, struct error *err);
