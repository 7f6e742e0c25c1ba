/* What each function of the public interface does around its work. */
#pragma once

#include "core/grid.h"
#include "core/pool.h"

#include <petrecon/base.h>

/* Zero it, then begin. Once a step has failed, later ones keep the first message. */
struct call {
    struct pool copies; /* of the caller's host arrays, on the device */
    struct error err;
};

int call_begin(struct call *call, struct backend *backend);
/* Waits for the device, frees the copies and reports. `status` is the work's 0 or -1. */
enum petrecon_status call_end(struct call *call, int status, struct petrecon_error *error);

/* Refuses a NULL argument. */
#define CALL_NEEDS(call, argument)                                                                 \
    ((argument) ? 0 : error_input(&(call)->err, #argument " is NULL"))

/* Copies a caller's struct that starts with its size. */
int call_read_struct(struct call *call, const char *name, const void *given, void *copy,
                     size_t size);
int call_check_memory(struct call *call, enum petrecon_memory memory);
int call_read_grid(struct call *call, const struct petrecon_grid *given, struct grid *grid);

/* Whether arrays in that memory have to be copied. */
bool call_copies(const struct call *call, enum petrecon_memory memory);
/* These give the array itself or a copy on the device, and NULL for NULL. Test call->copies.failed
 * afterwards. An output's copy starts from zeros; call_return brings it back. */
const void *call_input(struct call *call, enum petrecon_memory memory, const void *array,
                       int64_t count, size_t item_bytes);
float *call_output(struct call *call, enum petrecon_memory memory, float *array, int64_t count);
int call_return(struct call *call, float *array, const float *on_device, int64_t count);

struct backend *device_backend(const struct petrecon_device *device);
