#include "library/parallelproj/devices.h"
#include "library/parallelproj/include/parallelproj_cuda.h"

#include <stdlib.h>

/* The caller gets the first member. */
struct array_list {
    float *arrays[MAX_DEVICES];
    struct petrecon_device *owners[MAX_DEVICES];
};

static size_t bytes_of(long long count)
{
    if (count < 0 || (unsigned long long)count > PTRDIFF_MAX / sizeof(float))
        exit_with_message("an array's length is negative or too large");
    return (size_t)count * sizeof(float);
}

static void *host_memory(size_t bytes)
{
    void *memory = calloc(bytes + 1, 1);

    if (!memory)
        exit_with_message("out of memory");
    return memory;
}

static void copy_with(int index, float *to, const float *from, long long count)
{
    struct petrecon_device *device = NULL;
    struct petrecon_error error;

    exit_on_failure(petrecon_device_create(index, &device, &error), &error);
    exit_on_failure(petrecon_array_copy(device, to, from, bytes_of(count), &error), &error);
    petrecon_device_destroy(device);
}

float **copy_float_array_to_all_devices(const float *host, long long count)
{
    const struct devices devices = devices_required();
    const size_t bytes = bytes_of(count);
    struct array_list *list = host_memory(sizeof *list);
    struct petrecon_error error;

    for (int n = 0; n < devices.count; n++) {
        void *array = NULL;
        exit_on_failure(petrecon_device_create(devices.index[n], &list->owners[n], &error), &error);
        exit_on_failure(petrecon_array_create(list->owners[n], bytes, &array, &error), &error);
        exit_on_failure(petrecon_array_copy(list->owners[n], array, host, bytes, &error), &error);
        list->arrays[n] = array;
    }
    return list->arrays;
}

void free_float_array_on_all_devices(float **arrays)
{
    struct array_list *list = (struct array_list *)arrays;

    for (int n = 0; list && n < MAX_DEVICES; n++)
        petrecon_device_destroy(list->owners[n]);
    free(list);
}

void sum_float_arrays_on_first_device(float **arrays, long long count)
{
    const struct devices devices = devices_required();

    if (devices.count == 1)
        return;

    float *sum = host_memory(bytes_of(count)), *part = host_memory(bytes_of(count));
    for (int n = 0; n < devices.count; n++) {
        copy_with(devices.index[n], part, arrays[n], count);
        for (long long i = 0; i < count; i++)
            sum[i] += part[i];
    }
    copy_with(devices.index[0], arrays[0], sum, count);
    free(part);
    free(sum);
}

void get_float_array_from_device(float **arrays, long long count, int device, float *host)
{
    const struct devices devices = devices_required();

    if (device < 0 || device >= devices.count)
        exit_with_message("get_float_array_from_device was given a device that is not in use");
    copy_with(devices.index[device], host, arrays[device], count);
}
