#include "app/files/output.h"

#include "app/files/path.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

struct output_file {
    struct output_file *next;
    FILE *stream; /* NULL once closed */
    int64_t end;
    char path[PATH_MAX], folder[PATH_MAX];
    char hidden_path[PATH_MAX]; /* empty unless that file exists */
};

static int write_failed(const char *path, struct error *err)
{
    return error_failure(err, "cannot write %s: %s", path, strerror(errno));
}

int output_check(const char *path, struct error *err)
{
    char folder[PATH_MAX];
    struct stat status;

    if (stat(path, &status) == 0) {
        if (!S_ISREG(status.st_mode))
            return error_input(err, "cannot write %s: it is a folder or a device", path);
    } else if (errno != ENOENT) {
        return error_input(err, "cannot write %s: %s", path, strerror(errno));
    }
    if (!*path_name(path))
        return error_input(err, "cannot write \"%s\": the name of the file is missing", path);
    if (path_folder(path, folder, err))
        return -1;
    /* The nearest folder that exists decides. */
    while (lstat(folder, &status) != 0 && strcmp(folder, ".") != 0)
        if (path_folder(folder, folder, err))
            return -1;
    if (access(folder, W_OK | X_OK) != 0)
        return error_input(err, "cannot write %s in the folder %s: %s", path, folder,
                           strerror(errno));
    return 0;
}

static int make_folders(char *folder, struct error *err)
{
    const size_t length = strlen(folder);

    for (size_t end = 1; end <= length; end++) {
        const char next = folder[end];

        if (next != '/' && next != '\0')
            continue;
        folder[end] = '\0';
        if (mkdir(folder, 0777) != 0 && errno != EEXIST)
            return error_failure(err, "cannot make the folder %s: %s", folder, strerror(errno));
        folder[end] = next;
    }
    return 0;
}

struct hidden_prefix {
    char text[32];
};

/* Alike for the processes that can see each other's ids: those of one machine and container. */
static struct hidden_prefix hidden_prefix(void)
{
    struct hidden_prefix prefix;
    char host[HOST_NAME_MAX + 1] = "";
    struct stat ids = {0};

    gethostname(host, HOST_NAME_MAX);
    stat("/proc/self/ns/pid", &ids);
    snprintf(prefix.text, sizeof prefix.text, ".petrecon-%016llx-",
             (unsigned long long)XXH3_64bits_withSeed(host, strlen(host), ids.st_ino));
    return prefix;
}

void output_remove_stale(const char *folder)
{
    const struct hidden_prefix prefix = hidden_prefix();
    const size_t length = strlen(prefix.text);
    DIR *listing = opendir(folder);

    if (!listing)
        return;
    for (const struct dirent *entry = readdir(listing); entry; entry = readdir(listing))
        if (strncmp(entry->d_name, prefix.text, length) == 0 &&
            path_ends_with(entry->d_name, ".part") &&
            kill((pid_t)strtol(entry->d_name + length, NULL, 10), 0) != 0 && errno == ESRCH)
            unlinkat(dirfd(listing), entry->d_name, 0);
    closedir(listing);
}

static int open_hidden(struct output_file *file, struct error *err)
{
    char name[NAME_MAX + 1], hidden_path[PATH_MAX];
    unsigned long long unique = 0;

    if (getentropy(&unique, sizeof unique) != 0)
        return write_failed(file->path, err);
    snprintf(name, sizeof name, "%s%d-%016llx.part", hidden_prefix().text, getpid(), unique);
    if (path_beside(file->path, name, hidden_path, err))
        return -1;
    file->stream = fopen(hidden_path, "wxe");
    if (!file->stream)
        return write_failed(file->path, err);
    memcpy(file->hidden_path, hidden_path, sizeof hidden_path);
    return 0;
}

bool outputs_hold(const struct outputs *outputs, const char *path)
{
    for (const struct output_file *file = outputs->files; file; file = file->next)
        if (strcmp(file->path, path) == 0)
            return true;
    return false;
}

struct output_file *outputs_open(struct outputs *outputs, const char *path, struct error *err)
{
    struct output_file **last = &outputs->files;

    if (output_check(path, err))
        return NULL;
    if (outputs_hold(outputs, path)) {
        error_input(err, "two outputs are both named %s", path);
        return NULL;
    }
    while (*last)
        last = &(*last)->next;

    struct output_file *file = calloc(1, sizeof *file);
    if (!file) {
        write_failed(path, err);
        return NULL;
    }
    snprintf(file->path, sizeof file->path, "%s", path);
    if (path_folder(path, file->folder, err) || make_folders(file->folder, err) ||
        open_hidden(file, err)) {
        free(file);
        return NULL;
    }
    *last = file;
    return file;
}

int outputs_write(struct outputs *outputs, const char *path, const void *bytes, size_t size,
                  struct error *err)
{
    struct output_file *file = outputs_open(outputs, path, err);

    return file ? output_append(file, bytes, size, err) : -1;
}

FILE *outputs_stream(struct outputs *outputs, const char *path, struct error *err)
{
    const struct output_file *file = outputs_open(outputs, path, err);

    return file ? file->stream : NULL;
}

int output_write_at(struct output_file *file, int64_t offset, const void *bytes, size_t size,
                    struct error *err)
{
    for (size_t done = 0; done < size;) {
        const ssize_t written = pwrite(fileno(file->stream), (const char *)bytes + done,
                                       size - done, offset + (int64_t)done);
        if (written < 0 && errno != EINTR)
            return write_failed(file->path, err);
        done += (size_t)max_int64(written, 0);
    }
    return 0;
}

int output_append(struct output_file *file, const void *bytes, size_t size, struct error *err)
{
    const int64_t offset = file->end;

    file->end += (int64_t)size;
    return output_write_at(file, offset, bytes, size, err);
}

static int close_all(const struct outputs *outputs, struct error *err)
{
    for (struct output_file *file = outputs->files; file; file = file->next) {
        const bool lost = ferror(file->stream);

        errno = ENOSPC; /* the usual cause, if an earlier write failed and the last does not */
        const bool closed = fclose(file->stream) == 0;
        file->stream = NULL;
        if (lost || !closed)
            return write_failed(file->path, err);
    }
    return 0;
}

static int rename_all(const struct outputs *outputs, struct error *err)
{
    /* The lock keeps two jobs from mixing their sets. Where the file system has none, each file is
     * still whole. */
    const int lock = outputs->files->next
                         ? open(outputs->files->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)
                         : -1;

    while (lock >= 0 && flock(lock, LOCK_EX) != 0 && errno == EINTR)
        continue;

    int status = outputs->approve ? outputs->approve(outputs->context, err) : 0;
    for (struct output_file *file = outputs->files; file && !status; file = file->next) {
        if (rename(file->hidden_path, file->path) == 0)
            file->hidden_path[0] = '\0';
        else
            status = write_failed(file->path, err);
    }
    if (lock >= 0)
        close(lock);
    return status;
}

int outputs_commit(struct outputs *outputs, struct error *err)
{
    const bool failed = outputs->files && (close_all(outputs, err) || rename_all(outputs, err));

    outputs_discard(outputs);
    return failed ? -1 : 0;
}

void outputs_discard(struct outputs *outputs)
{
    while (outputs->files) {
        struct output_file *file = outputs->files;

        outputs->files = file->next;
        if (file->stream)
            fclose(file->stream);
        if (file->hidden_path[0])
            unlink(file->hidden_path);
        free(file);
    }
}
