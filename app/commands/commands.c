/* What `run` and `simulate` share. */
#include "app/commands/commands.h"

#include <stdio.h>
#include <string.h>

/* A text beyond the limit is read far enough to be refused for its size. */
static const char *read_standard_input(struct pool *pool, struct error *err)
{
    char *text = pool_host(pool, SETTINGS_MAX_FILE_BYTES + 2, 1, err);

    if (!text)
        return NULL;
    if (fread(text, 1, SETTINGS_MAX_FILE_BYTES + 1, stdin) == strlen(text) && !ferror(stdin))
        return text;
    error_input(err, "standard input cannot be read as text; pipe a config into it");
    return NULL;
}

int command_load_config(const struct arguments *arguments, enum settings_command command,
                        const struct log *log, struct config **out, struct error *err)
{
    struct settings_request request = {.path = arguments->operand,
                                       .overrides = arguments->overrides,
                                       .override_count = arguments->override_count,
                                       .command = command};
    struct pool pool = {0};
    int rc = 0;

    if (strcmp(request.path, "-") == 0) {
        request.path = SETTINGS_TEXT_NAME;
        request.text = read_standard_input(&pool, err);
        rc = request.text ? 0 : -1;
    }
    if (rc == 0)
        rc = config_load(&request, out, err);
    pool_release(&pool);
    if (rc != 0)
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
