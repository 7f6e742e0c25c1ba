#include "app/files/output.h"

#include "app/files/path.h"
#include "app/files/text.h"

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
    FILE *stream;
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

/* A writer holds a lock on its hidden file, which ends with the process. Some file systems keep
 * locks to one machine, so the file must also have rested. */
static bool is_abandoned(int folder, const char *name, time_t before)
{
    const int file = openat(folder, name, O_WRONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    struct stat status;
    const bool abandoned = file >= 0 && fstat(file, &status) == 0 && status.st_mtime <= before &&
                           flock(file, LOCK_EX | LOCK_NB) == 0;

    if (file >= 0)
        close(file);
    return abandoned;
}

void output_remove_stale(const char *folder, time_t foreign_before)
{
    const struct hidden_prefix prefix = hidden_prefix();
    DIR *listing = opendir(folder);

    if (!listing)
        return;
    for (const struct dirent *entry = readdir(listing); entry; entry = readdir(listing)) {
        const char *name = entry->d_name;

        if (!text_starts_with(name, ".petrecon-") || !path_ends_with(name, ".part"))
            continue;
        if (text_starts_with(name, prefix.text)
                ? kill((pid_t)strtol(name + strlen(prefix.text), NULL, 10), 0) != 0 &&
                      errno == ESRCH
                : is_abandoned(dirfd(listing), name, foreign_before))
            unlinkat(dirfd(listing), name, 0);
    }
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
    flock(fileno(file->stream), LOCK_EX | LOCK_NB);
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
    /* The disk then works while the program does, and the commit has less to wait for. */
    if (size >= 1 << 20)
        sync_file_range(fileno(file->stream), offset, (off_t)size, SYNC_FILE_RANGE_WRITE);
    return 0;
}

int output_append(struct output_file *file, const void *bytes, size_t size, struct error *err)
{
    const int64_t offset = file->end;

    file->end += (int64_t)size;
    return output_write_at(file, offset, bytes, size, err);
}

int outputs_checksum(const struct outputs *outputs, const char *path, uint64_t *checksum,
                     struct error *err)
{
    for (const struct output_file *file = outputs->files; file; file = file->next)
        if (strcmp(file->path, path) == 0)
            return fflush(file->stream) ? write_failed(path, err)
                                        : file_checksum(file->hidden_path, checksum, err);
    return file_checksum(path, checksum, err);
}

/* Otherwise a power cut could leave a file with its name, but without its content. */
static int sync_all(const struct outputs *outputs, struct error *err)
{
    for (const struct output_file *file = outputs->files; file; file = file->next) {
        errno = ENOSPC; /* the usual cause, if an earlier write failed and the last does not */
        if (ferror(file->stream) || fflush(file->stream) != 0)
            return write_failed(file->path, err);
        if (fsync(fileno(file->stream)) != 0 && errno != EINVAL)
            return write_failed(file->path, err);
    }
    return 0;
}

static void sync_folder(const char *path)
{
    const int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (folder >= 0) {
        fsync(folder);
        close(folder);
    }
}

/* NFS passes on only the lock of a file that is open for writing. Its holder removes it, so one who
 * has waited may have to try again. Returns -1 if it cannot be opened. */
static int take_lock(const char *path)
{
    for (;;) {
        const int lock = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
        struct stat held, named;

        if (lock < 0)
            return -1;
        if (flock(lock, LOCK_EX) != 0 && errno != EINTR)
            return lock;
        if (fstat(lock, &held) != 0 || (stat(path, &named) == 0 && named.st_ino == held.st_ino &&
                                        flock(lock, LOCK_EX | LOCK_NB) == 0))
            return lock;
        close(lock);
    }
}

static int rename_all(const struct outputs *outputs, struct error *err)
{
    char lock_path[PATH_MAX];

    if (path_beside(outputs->files->path, ".petrecon.lock", lock_path, err))
        return -1;

    /* The lock keeps two jobs from mixing their sets. Without it, each file is still whole. */
    const int lock = outputs->files->next ? take_lock(lock_path) : -1;
    int status = outputs->approve ? outputs->approve(outputs->context, err) : 0;
    for (struct output_file *file = outputs->files; file && !status; file = file->next) {
        if (rename(file->hidden_path, file->path) == 0)
            file->hidden_path[0] = '\0';
        else
            status = write_failed(file->path, err);
        if (!file->next || strcmp(file->next->folder, file->folder) != 0)
            sync_folder(file->folder);
    }
    if (lock >= 0) {
        unlink(lock_path);
        close(lock);
    }
    return status;
}

int outputs_commit(struct outputs *outputs, struct error *err)
{
    const bool failed = outputs->files && (sync_all(outputs, err) || rename_all(outputs, err));

    outputs_discard(outputs);
    return failed ? -1 : 0;
}

void outputs_discard(struct outputs *outputs)
{
    while (outputs->files) {
        struct output_file *file = outputs->files;

        outputs->files = file->next;
        fclose(file->stream);
        if (file->hidden_path[0])
            unlink(file->hidden_path);
        free(file);
    }
}
