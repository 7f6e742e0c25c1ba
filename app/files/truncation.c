/* Reading a mapped file beyond its new end raises SIGBUS. Only calls that are safe in a signal
 * handler are made here. */
#include "app/files/file.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

static uintptr_t read_hexadecimal(const char **text)
{
    uintptr_t value = 0;

    for (; **text && **text != '-' && **text != ' '; ++*text)
        value = 16 * value + (uintptr_t)(**text >= 'a' ? **text - 'a' + 10 : **text - '0');
    ++*text;
    return value;
}

/* Leaves in `line` that of /proc/self/maps which holds the address, and returns its path; or NULL.
 */
static const char *find_mapping(uintptr_t address, char *line, size_t size)
{
    const int maps = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);

    for (size_t used = 0; maps >= 0 && read(maps, line + used, 1) == 1;) {
        const char *at = line;

        if (line[used] != '\n') {
            used += used + 1 < size;
            continue;
        }
        line[used] = '\0';
        used = 0;
        if (read_hexadecimal(&at) <= address && address < read_hexadecimal(&at))
            return strchr(line, '/');
    }
    return NULL;
}

static void on_bus_error(int number, siginfo_t *fault, void *context)
{
    static const char rest[] = " was cut short, or could not be read, while this run needed it; "
                               "restore it and run the same command again\n";
    char line[PATH_MAX + 128];
    const char *path = find_mapping((uintptr_t)fault->si_addr, line, sizeof line);

    (void)context;
    if (!path) {
        signal(number, SIG_DFL);
        raise(number);
        return;
    }

    const struct iovec message[] = {
        {"error: ", 7}, {(char *)path, strlen(path)}, {(char *)rest, sizeof rest - 1}};
    (void)!writev(STDERR_FILENO, message, COUNT_OF(message));
    _exit(2);
}

void file_catch_truncation(void)
{
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO},
              NULL);
}
