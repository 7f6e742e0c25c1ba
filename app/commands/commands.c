/* What `run` and `simulate` share. */
#include "app/commands/commands.h"

#include <stdio.h>

int command_load_config(const struct arguments *arguments, enum settings_command command,
                        const struct log *log, struct config **out, struct error *err)
{
    const struct settings_request request = {arguments->operand, arguments->overrides,
                                             arguments->override_count, command};

    if (config_load(&request, out, err))
        return -1;
    for (int n = 0; n < (*out)->note_count; n++)
        log_note(log, "%s", (*out)->notes[n]);
    return 0;
}

int device_describe(const struct arguments *arguments, const struct log *log,
                    const struct rank_place *place, struct backend_info *info, int *sharers,
                    struct error *err)
{
    struct error why_none = {0};
    const int cards = arguments->device == DEVICE_CPU ? 0 : backend_cuda_device_count(&why_none);
    const bool cuda = arguments->device == DEVICE_CUDA || cards > 0;
    const int choices = arguments->cuda_device >= 0 ? 1 : max_int(1, cards);
    const int turn = place->local_index % choices;
    char rank[32] = "";

    *sharers = (int)divide_up(place->local_count - turn, choices);
    if (backend_describe(cuda ? BACKEND_CUDA : BACKEND_CPU, max_int(turn, arguments->cuda_device),
                         info, err))
        return error_context(err, "--device cuda");
    if (place->count > 1)
        snprintf(rank, sizeof rank, " of rank %d", place->index);
    if (cuda)
        log_info(log, "device%s: cuda:%d, %s", rank, info->device, info->name);
    else if (arguments->device == DEVICE_AUTO)
        log_info(log, "device%s: %s (%s)", rank, info->name, why_none.message);
    else
        log_info(log, "device%s: %s", rank, info->name);
    return 0;
}
