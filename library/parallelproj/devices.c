#include "library/parallelproj/devices.h"

#include "library/parallelproj/include/parallelproj_cuda.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DEVICES_VARIABLE "PETRECON_PARALLELPROJ_DEVICES"

void exit_with_message(const char *message)
{
    fprintf(stderr, "petrecon, standing in for parallelproj: %s\n", message);
    exit(EXIT_FAILURE);
}

void exit_on_failure(enum petrecon_status status, const struct petrecon_error *error)
{
    if (status != PETRECON_OK)
        exit_with_message(error->message);
}

static struct devices parse_devices(const char *list)
{
    struct devices devices = {0};

    do {
        list += strspn(list, " ");

        char *end = NULL;
        const long index = strtol(list, &end, 10);
        const int is_cpu = strncasecmp(list, "cpu", 3) == 0;
        const char *next = is_cpu ? list + 3 : end;
        const char *separator = next + strspn(next, " ");
        if (next == list || index < 0 || index > INT16_MAX || (*separator && *separator != ',') ||
            devices.count == MAX_DEVICES)
            exit_with_message(DEVICES_VARIABLE " must list up to 64 devices, such as 0,1 or cpu");
        devices.index[devices.count++] = is_cpu ? PETRECON_CPU : (int)index;
        list = separator;
    } while (*list++ == ',');
    return devices;
}

static struct devices find_devices(void)
{
    const char *list = getenv(DEVICES_VARIABLE);
    struct devices devices = {0};

    if (list && *list)
        return parse_devices(list);
    for (const int visible = petrecon_cuda_device_count();
         devices.count < visible && devices.count < MAX_DEVICES; devices.count++)
        devices.index[devices.count] = devices.count;
    return devices;
}

struct devices devices_required(void)
{
    const struct devices devices = find_devices();

    if (devices.count == 0)
        exit_with_message("no CUDA device is visible; " DEVICES_VARIABLE "=cpu uses the CPU");
    return devices;
}

int get_cuda_device_count(void)
{
    return find_devices().count;
}
