#include "app/commands/device_opening.h"

static int open_backend(const struct backend_info *device, struct backend **out, struct error *err)
{
    struct backend *backend = NULL;

    if (backend_create(device->kind, device->device, &backend, err))
        return -1;
    /* On the CPU, fresh pages cost little beside the work, and take no memory until they are used.
     */
    if (device->kind == BACKEND_CUDA && backend_keep_memory(backend, err)) {
        backend_destroy(backend);
        return -1;
    }
    *out = backend;
    return 0;
}

static void *open_quietly(void *context)
{
    struct device_opening *opening = context;
    const struct log silent = {.stream = stderr, .mute = true};
    struct backend_info device;
    struct error unused = {0};
    int sharers = 0;

    if (!device_describe(opening->arguments, &silent, &opening->place, &device, &sharers, &unused))
        open_backend(&device, &opening->backend, &unused);
    return NULL;
}

void device_opening_start(struct device_opening *opening, const struct arguments *arguments,
                          const struct rank_place *place)
{
    opening->arguments = arguments;
    opening->place = *place;
    opening->is_running = arguments->device != DEVICE_CPU &&
                          pthread_create(&opening->thread, NULL, open_quietly, opening) == 0;
}

static void join(struct device_opening *opening)
{
    if (opening->is_running)
        pthread_join(opening->thread, NULL);
    opening->is_running = false;
}

int device_opening_finish(struct device_opening *opening, const struct backend_info *device,
                          struct backend **out, struct error *err)
{
    join(opening);
    if (!opening->backend)
        return open_backend(device, out, err);
    *out = opening->backend;
    opening->backend = NULL;
    return backend_activate(*out, err);
}

void device_opening_release(struct device_opening *opening)
{
    join(opening);
    if (opening->backend)
        backend_activate(opening->backend, &(struct error){0});
    backend_destroy(opening->backend);
    opening->backend = NULL;
}
