#include "app/files/path.h"

#include "app/files/text.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int join(const char *head, size_t head_length, const char *tail, char result[PATH_MAX],
                struct error *err)
{
    const size_t tail_size = strlen(tail) + 1;

    if (head_length + tail_size > PATH_MAX)
        return error_input(err, "the path \"%.60s...\" is longer than %d bytes",
                           head_length > tail_size ? head : tail, PATH_MAX - 1);
    memmove(result + head_length, tail, tail_size);
    memmove(result, head, head_length);
    return 0;
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

bool path_ends_with(const char *path, const char *suffix)
{
    const size_t length = strlen(path), suffix_length = strlen(suffix);

    return length >= suffix_length && strcasecmp(path + length - suffix_length, suffix) == 0;
}

int path_folder(const char *path, char folder[PATH_MAX], struct error *err)
{
    size_t length = (size_t)(path_name(path) - path);

    while (length > 1 && path[length - 1] == '/')
        length--;
    return join(path, length, length > 0 ? "" : ".", folder, err);
}

int path_beside(const char *file, const char *name, char path[PATH_MAX], struct error *err)
{
    return join(file, name[0] == '/' ? 0 : (size_t)(path_name(file) - file), name, path, err);
}

int path_with_suffix(const char *path, const char *suffix, char result[PATH_MAX], struct error *err)
{
    const char *name = path_name(path), *dot = strrchr(name, '.');
    size_t length = strlen(path);

    if (path_ends_with(name, ".nii.gz"))
        length -= strlen(".nii.gz");
    else if (dot && dot != name)
        length = (size_t)(dot - path);
    return join(path, length, suffix, result, err);
}

/* `path` is a folder without its last slash: empty for the root. */
static void enter_folder(char path[PATH_MAX], const char *name, int length)
{
    char real[PATH_MAX];

    if (length == 2 && text_starts_with(name, "..")) {
        if (*path)
            *strrchr(path, '/') = 0;
    } else if (length > 1 || (length == 1 && *name != '.')) {
        text_append(path, PATH_MAX, "/%.*s", length, name);
        if (realpath(path, real))
            snprintf(path, PATH_MAX, "%s", real[1] ? real : "");
    }
}

char *path_absolute(const char *folder, const char *name, struct pool *pool, struct error *err)
{
    const char *home = getenv("HOME");
    char joined[PATH_MAX], path[PATH_MAX] = "";

    /* A shell leaves the tilde alone in `--set data.prompts=~/scan.hs`. */
    if (home && text_starts_with(name, "~/")) {
        folder = home;
        name += 2;
    }
    if (snprintf(joined, sizeof joined, "%s/%s", *name == '/' ? "" : folder, name) >= PATH_MAX) {
        error_input(err, "the path \"%.60s...\" is too long", name);
        return NULL;
    }
    const char *rest = joined;
    for (const char *slash = strchr(rest, '/'); slash; slash = strchr(rest, '/')) {
        enter_folder(path, rest, (int)(slash - rest));
        rest = slash + 1;
    }
    if (*rest && strcmp(rest, ".") != 0 && strcmp(rest, "..") != 0)
        return text_format(pool, err, "%s/%s", path, rest);
    enter_folder(path, rest, (int)strlen(rest));
    return text_format(pool, err, "%s", *path ? path : "/");
}

char *path_from_here(const char *name, struct pool *pool, struct error *err)
{
    char here[PATH_MAX] = "/";

    if (*name != '/' && !getcwd(here, sizeof here)) {
        error_failure(err, "the working directory is gone: %s", strerror(errno));
        return NULL;
    }
    return path_absolute(here, name, pool, err);
}
