#include "app/commands/commands.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int run(int argc, char **argv, const char **overrides, struct error *err)
{
    struct arguments arguments;

    if (arguments_parse(argc, argv, overrides, &arguments, err))
        return -1;
    /* Exceeding the file size limit then fails the write, and we can clean up. */
    signal(SIGXFSZ, SIG_IGN);
    if (arguments.command(&arguments, err))
        return -1;
    if (fflush(stdout) != 0 || ferror(stdout))
        return error_failure(err, "cannot write to standard output: %s", strerror(errno));
    return 0;
}

int main(int argc, char **argv)
{
    const char **overrides = calloc((size_t)argc + 1, sizeof *overrides);
    struct error err = {0};
    const int status =
        overrides ? run(argc, argv, overrides, &err) : error_failure(&err, "out of memory");

    free((void *)overrides);
    if (status == 0)
        return 0;
    log_error(&err);
    return err.kind == ERROR_INPUT ? 2 : 1;
}
