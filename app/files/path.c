#include "app/files/path.h"

#include <string.h>
#include <strings.h>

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
