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

/* Lists the cards that the arguments allow and that can run our kernels. */
static int list_cards(const struct arguments *arguments, struct backend_info *cards, int most,
                      struct error *why_none)
{
    const int present = arguments->device == DEVICE_CPU ? 0 : backend_cuda_device_count(why_none);
    int count = 0;

    if (arguments->cuda_device >= 0)
        return backend_describe(BACKEND_CUDA, arguments->cuda_device, cards, why_none) == 0;
    for (int n = 0; n < present && count < most; n++)
        count += backend_describe(BACKEND_CUDA, n, &cards[count], why_none) == 0;
    if (present == 0 && arguments->device == DEVICE_CUDA)
        backend_describe(BACKEND_CUDA, 0, cards, why_none);
    return count;
}

int device_describe(const struct arguments *arguments, const struct log *log,
                    const struct rank_place *place, struct backend_info *info, int *sharers,
                    struct error *err)
{
    struct backend_info cards[32];
    struct error why_none = {0};
    const int count = list_cards(arguments, cards, COUNT_OF(cards), &why_none);
    const int turn = place->local_index % max_int(1, count);
    char rank[32] = "";

    *sharers = max_int(1, (int)divide_up(place->local_count - turn, max_int(1, count)));
    if (place->count > 1)
        snprintf(rank, sizeof rank, " of rank %d", place->index);
    if (count > 0) {
        *info = cards[turn];
        log_info(log, "device%s: cuda:%d, %s", rank, info->device, info->name);
        return 0;
    }
    if (arguments->device == DEVICE_CUDA) {
        *err = why_none;
        return error_context(err, "--device cuda");
    }
    if (backend_describe(BACKEND_CPU, 0, info, err))
        return -1;
    if (arguments->device == DEVICE_AUTO)
        log_info(log, "device%s: %s (%s)", rank, info->name, why_none.message);
    else
        log_info(log, "device%s: %s", rank, info->name);
    return 0;
}
