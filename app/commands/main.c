#include "app/commands/options.h"
#include "app/report/log.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int run(int argc, const char *const *argv, const char **overrides, struct error *err)
{
    struct command_line line;

    if (command_line_parse(argc, argv, overrides, &line, err))
        return -1;
    /* A limit on the size of files then fails a write, which tidies up, instead of killing us. */
    signal(SIGXFSZ, SIG_IGN);
    log_set_quiet(line.arguments.quiet);
    if (line.command(&line.arguments, err))
        return -1;
    if (fflush(stdout) != 0 || ferror(stdout))
        return error_failure(err, "cannot write to standard output: %s", strerror(errno));
    return 0;
}

int main(int argc, char **argv)
{
    const char **overrides = calloc((size_t)argc + 1, sizeof *overrides);
    struct error err = {0};
    const int status = overrides ? run(argc, (const char *const *)argv, overrides, &err)
                                 : error_failure(&err, "out of memory");

    free((void *)overrides);
    if (status == 0)
        return 0;
    log_error(&err);
    return err.kind == ERROR_INPUT ? 2 : 1;
}
