#include "library/call.h"

#include <stdlib.h>

struct array {
    struct array *next;
    struct pool pool;
    void *memory;
};

struct petrecon_device {
    struct backend *backend;
    struct array *arrays;
};

const char *petrecon_version(void)
{
    return PETRECON_VERSION;
}

int petrecon_cuda_device_count(void)
{
    struct error why_none;

    return backend_cuda_device_count(&why_none);
}

static int create_device(int index, struct petrecon_device **out, struct error *err)
{
    struct petrecon_device *device = OBJECT_CREATE(err, struct petrecon_device, 0);

    if (!device)
        return -1;
    if (backend_create(index == PETRECON_CPU ? BACKEND_CPU : BACKEND_CUDA, index, &device->backend,
                       err)) {
        free(device);
        return -1;
    }
    *out = device;
    return 0;
}

enum petrecon_status petrecon_device_create(int index, struct petrecon_device **device,
                                            struct petrecon_error *error)
{
    struct call call = {0};

    return call_end(&call, CALL_NEEDS(&call, device) || create_device(index, device, &call.err),
                    error);
}

void petrecon_device_destroy(struct petrecon_device *device)
{
    if (!device)
        return;
    while (device->arrays)
        petrecon_array_destroy(device, device->arrays->memory);
    backend_destroy(device->backend);
    free(device);
}

const char *petrecon_device_name(const struct petrecon_device *device)
{
    return backend_info(device->backend)->name;
}

struct backend *device_backend(const struct petrecon_device *device)
{
    return device->backend;
}

static int create_array(struct petrecon_device *device, size_t bytes, void **out, struct error *err)
{
    struct array *array = OBJECT_CREATE(err, struct array, .pool.backend = device->backend);

    if (!array)
        return -1;
    array->memory = pool_alloc(&array->pool, (int64_t)bytes, 1, err);
    if (!array->memory) {
        free(array);
        return -1;
    }
    array->next = device->arrays;
    device->arrays = array;
    *out = array->memory;
    return 0;
}

enum petrecon_status petrecon_array_create(struct petrecon_device *device, size_t bytes,
                                           void **array, struct petrecon_error *error)
{
    struct call call = {0};

    if (CALL_NEEDS(&call, device) || CALL_NEEDS(&call, array))
        return call_end(&call, -1, error);

    const int status =
        call_begin(&call, device->backend) || create_array(device, bytes, array, &call.err);

    return call_end(&call, status, error);
}

void petrecon_array_destroy(struct petrecon_device *device, void *array)
{
    if (!array)
        return;
    for (struct array **link = &device->arrays; *link; link = &(*link)->next) {
        struct array *entry = *link;
        if (entry->memory == array) {
            *link = entry->next;
            OBJECT_DESTROY(entry);
            return;
        }
    }
}

enum petrecon_status petrecon_array_copy(struct petrecon_device *device, void *to, const void *from,
                                         size_t bytes, struct petrecon_error *error)
{
    struct call call = {0};

    if (CALL_NEEDS(&call, device))
        return call_end(&call, -1, error);
    if (bytes > 0 && (CALL_NEEDS(&call, to) || CALL_NEEDS(&call, from)))
        return call_end(&call, -1, error);

    const int status = call_begin(&call, device->backend) ||
                       backend_copy(device->backend, to, from, (int64_t)bytes, 1, &call.err);

    return call_end(&call, status, error);
}
