#include "library/call.h"

#include "projectors/rays/ray_projector.h"

#include <stdio.h>
#include <string.h>

int call_begin(struct call *call, struct backend *backend)
{
    call->copies.backend = backend;
    return backend_activate(backend, &call->err);
}

enum petrecon_status call_end(struct call *call, int status, struct petrecon_error *error)
{
    if (status == 0 && call->copies.backend)
        status = backend_synchronize(call->copies.backend, &call->err);
    pool_release(&call->copies);
    if (status == 0)
        return PETRECON_OK;
    if (error)
        snprintf(error->message, sizeof error->message, "%.*s", (int)sizeof error->message - 1,
                 call->err.message);
    return call->err.kind == ERROR_INPUT ? PETRECON_BAD_INPUT : PETRECON_FAILURE;
}

/* Each public struct has had only one size so far. When one grows, accept its earlier sizes too,
 * and fill the new members with 0. */
int call_read_struct(struct call *call, const char *name, const void *given, void *copy,
                     size_t size)
{
    enum {
        MAX_STRUCT_BYTES = 4096
    };
    const unsigned char *bytes = given;
    size_t given_size = 0;

    if (!given)
        return error_input(&call->err, "the struct %s is NULL", name);
    memcpy(&given_size, given, sizeof given_size);
    if (given_size < size || given_size > MAX_STRUCT_BYTES)
        return error_input(&call->err, "struct_size is %zu; set it to sizeof(struct %s)",
                           given_size, name);
    for (size_t n = size; n < given_size; n++)
        if (bytes[n] != 0)
            return error_input(&call->err, "struct %s sets a member that is newer than petrecon %s",
                               name, PETRECON_VERSION);
    memcpy(copy, given, size);
    return 0;
}

int call_check_memory(struct call *call, enum petrecon_memory memory)
{
    if (memory != PETRECON_ON_HOST && memory != PETRECON_ON_DEVICE)
        return error_input(&call->err,
                           "memory %d is neither PETRECON_ON_HOST nor PETRECON_ON_DEVICE",
                           (int)memory);
    return 0;
}

int call_read_grid(struct call *call, const struct petrecon_grid *given, struct grid *grid)
{
    _Static_assert(sizeof *grid == sizeof *given, "the two structs have the same members");

    memcpy(grid, given, sizeof *grid);
    return rays_check(grid, &(struct rays){0}, &call->err);
}

bool call_copies(const struct call *call, enum petrecon_memory memory)
{
    return memory == PETRECON_ON_HOST && BACKEND_IS_CUDA(call->copies.backend);
}

const void *call_input(struct call *call, enum petrecon_memory memory, const void *array,
                       int64_t count, size_t item_bytes)
{
    if (!array || !call_copies(call, memory))
        return array;
    return pool_upload(&call->copies, array, count, item_bytes, &call->err);
}

float *call_output(struct call *call, enum petrecon_memory memory, float *array, int64_t count)
{
    if (!array || !call_copies(call, memory))
        return array;
    return pool_alloc(&call->copies, count, sizeof *array, &call->err);
}

int call_return(struct call *call, float *array, const float *on_device, int64_t count)
{
    if (array == on_device)
        return 0;
    return backend_download(call->copies.backend, array, on_device, count, sizeof *array,
                            &call->err);
}
