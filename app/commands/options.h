#ifndef PETRECON_APP_COMMANDS_OPTIONS_H
#define PETRECON_APP_COMMANDS_OPTIONS_H

#include "app/commands/commands.h"

struct command_line {
    int (*command)(const struct arguments *arguments, struct error *err);
    struct arguments arguments;
};

/* `overrides` has room for `argc` strings, and becomes that of the arguments. --help and --version
 * are commands too. */
int command_line_parse(int argc, const char *const *argv, const char **overrides,
                       struct command_line *line, struct error *err);

#endif
