/* Errors, devices, arrays and grids.
 *
 * A function that can fail returns a status and describes the failure in `error`, which may be
 * NULL. None prints or exits, and each returns once its work is done. Destroy functions accept
 * NULL. One thread at a time may use a device and the objects made on it.
 *
 * A struct that starts with `struct_size` may grow in later releases, and zero will stand for
 * today's behaviour. Set that member to the struct's sizeof, and zero those that you do not use. */
#ifndef PETRECON_BASE_H
#define PETRECON_BASE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum petrecon_status {
    PETRECON_OK = 0,
    PETRECON_FAILURE = 1,  /* too little memory, no driver, a fault of the device */
    PETRECON_BAD_INPUT = 2 /* an argument that the caller can correct; nothing was changed */
};

struct petrecon_error {
    char message[512];
};

/* Such as "1.2.3". */
const char *petrecon_version(void);

/* A device's index is CUDA's, from 0, or this. The CPU uses OpenMP's number of threads. */
#define PETRECON_CPU (-1)

/* 0 without a card, a driver or a CUDA build. */
int petrecon_cuda_device_count(void);

/* Any call that uses a CUDA device makes it the thread's current one. */
struct petrecon_device;

enum petrecon_status petrecon_device_create(int index, struct petrecon_device **device,
                                            struct petrecon_error *error);
/* Also frees the device's arrays. Destroy its other objects first. */
void petrecon_device_destroy(struct petrecon_device *device);
/* Valid as long as the device. */
const char *petrecon_device_name(const struct petrecon_device *device);

/* Where the caller's arrays are. On the CPU both are the same. */
enum petrecon_memory {
    PETRECON_ON_HOST = 0,  /* copied to the device, and back, in each call */
    PETRECON_ON_DEVICE = 1 /* used in place: from petrecon_array_create or any CUDA allocator */
};

/* A zeroed array on the device. */
enum petrecon_status petrecon_array_create(struct petrecon_device *device, size_t bytes,
                                           void **array, struct petrecon_error *error);
void petrecon_array_destroy(struct petrecon_device *device, void *array);
/* Each side may be on the host or on the device. */
enum petrecon_status petrecon_array_copy(struct petrecon_device *device, void *to, const void *from,
                                         size_t bytes, struct petrecon_error *error);

/* An image is an array of floats, with voxel (x, y, z) at (x * size[1] + y) * size[2] + z. */
struct petrecon_grid {
    int size[3];
    float voxel_mm[3];
    float origin_mm[3]; /* the centre of voxel (0, 0, 0) */
};

#ifdef __cplusplus
}
#endif

#endif
