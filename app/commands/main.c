#include "app/commands/commands.h"
#include "app/files/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* GNU OpenMP's threads spin for milliseconds while they wait, which starves other jobs on the same
 * cores. It reads its settings as it is loaded, so the program starts again before that happens. */
static void shorten_openmp_waits(int argc, char **argv, char **environment)
{
    static char *const setting = "GOMP_SPINCOUNT=1000";
    char program[PATH_MAX] = "";
    size_t count = 0;

    (void)argc;
    for (; environment[count]; count++)
        if (strstr(environment[count], "GOMP_SPINCOUNT=") ||
            strstr(environment[count], "OMP_WAIT_POLICY="))
            return;

    char **longer = __builtin_alloca((count + 2) * sizeof *longer);
    for (size_t n = 0; n <= count; n++)
        longer[n + 1] = environment[n];
    longer[0] = setting;
    /* Under a loader or an emulator, the running file is not this program. */
    if (readlink("/proc/self/exe", program, sizeof program - 1) > 0 &&
        strstr(basename(program), "petrecon"))
        execve(program, argv, longer);
}

#ifndef __SANITIZE_ADDRESS__
__attribute__((section(".preinit_array")))
#endif
__attribute__((used)) static void (*const before_libraries)(int, char **,
                                                            char **) = shorten_openmp_waits;

/* A file that is opened later would take a closed stream's place, and get the log written into it.
 * These are read-only, so writing still fails. */
static void occupy_closed_streams(void)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", O_RDONLY);
}

static int run(int argc, char **argv, const char **overrides, struct error *err)
{
    struct arguments arguments;

    if (arguments_parse(argc, argv, overrides, &arguments, err))
        return -1;
    /* Exceeding the file size limit then fails the write, and we can clean up. */
    signal(SIGXFSZ, SIG_IGN);
    /* A job goes on without its terminal, or the reader of its log. */
    if ((arguments.command == command_run || arguments.command == command_simulate) &&
        !arguments.dry_run) {
        signal(SIGHUP, SIG_IGN);
        signal(SIGPIPE, SIG_IGN);
    }
    file_catch_truncation();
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

    occupy_closed_streams();

    const int status =
        overrides ? run(argc, argv, overrides, &err) : error_failure(&err, "out of memory");
    free((void *)overrides);
    if (status == 0)
        return 0;
    log_error(&err);
    return err.kind == ERROR_INPUT ? 2 : 1;
}
