#include "app/device.h"

#include "app/report/log.h"

int device_describe(const struct arguments *arguments, struct backend_info *info, struct error *err)
{
    struct error why_none = {0};
    const bool cuda =
        arguments->device == DEVICE_CUDA ||
        (arguments->device == DEVICE_AUTO && backend_cuda_device_count(&why_none) > 0);

    if (backend_describe(cuda ? BACKEND_CUDA : BACKEND_CPU, max_int(0, arguments->cuda_device),
                         info, err))
        return error_context(err, "--device cuda");
    if (cuda)
        log_info("device: cuda:%d, %s", info->device, info->name);
    else if (arguments->device == DEVICE_AUTO)
        log_info("device: %s (%s)", info->name, why_none.message);
    else
        log_info("device: %s", info->name);
    return 0;
}

int device_open(const struct arguments *arguments, struct backend **out, struct error *err)
{
    struct backend_info info;

    return device_describe(arguments, &info, err)
               ? -1
               : backend_create(info.kind, info.device, out, err);
}
