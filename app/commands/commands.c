#include "app/commands/commands.h"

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
