#include "app/files/file.h"

#include "core/pool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

enum {
    CHECKSUM_PIECE_BYTES = 4 << 20,
    CHECKSUM_READ_BYTES = 120 << 10, /* just too few for malloc to map */
};

static int open_input(const char *path, struct error *err)
{
    /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    return descriptor >= 0 ? descriptor
                           : error_input(err, "cannot open %s: %s", path, strerror(errno));
}

static int size_of_regular(const char *path, int descriptor, int64_t *size, struct error *err)
{
    struct stat status;

    if (fstat(descriptor, &status) != 0)
        return error_failure(err, "cannot read %s: %s", path, strerror(errno));
    if (!S_ISREG(status.st_mode))
        return error_input(err, "%s is %s, not a file", path,
                           S_ISDIR(status.st_mode) ? "a folder" : "a pipe or a device");
    *size = status.st_size;
    return 0;
}

static int map_descriptor(const char *path, int descriptor, struct mapped_file *file,
                          struct error *err)
{
    const void *bytes = "";
    int64_t size = 0;

    if (size_of_regular(path, descriptor, &size, err))
        return -1;
    if (size > 0)
        bytes = mmap(NULL, (size_t)size, PROT_READ, MAP_SHARED, descriptor, 0);
    if (bytes == MAP_FAILED)
        return error_failure(err, "cannot map the %.1f MB of %s: %s", (double)size / 1e6, path,
                             strerror(errno));
    *file = (struct mapped_file){.bytes = bytes, .size = size};
    return 0;
}

int file_map(const char *path, struct mapped_file *file, struct error *err)
{
    const int descriptor = open_input(path, err);

    *file = (struct mapped_file){0};
    if (descriptor < 0)
        return -1;
    const int status = map_descriptor(path, descriptor, file, err);
    close(descriptor);
    return status;
}

/* How far an address lies within its page. */
static size_t page_offset(const uint8_t *address)
{
    return (uintptr_t)address % (size_t)sysconf(_SC_PAGESIZE);
}

void file_unmap(struct mapped_file *file)
{
    const size_t before = page_offset(file->bytes);

    if (file->size > 0)
        munmap((void *)(file->bytes - before), before + (size_t)file->size);
    *file = (struct mapped_file){0};
}

void file_narrow(struct mapped_file *file, int64_t offset, int64_t size)
{
    if (size == 0) {
        file_unmap(file);
        file->bytes = (const uint8_t *)"";
        return;
    }

    const uint8_t *first = file->bytes + offset, *last = first + size - 1;
    const uint8_t *next_page = last - page_offset(last) + sysconf(_SC_PAGESIZE);
    file_unmap(&(struct mapped_file){file->bytes, first - page_offset(first) - file->bytes});
    file_unmap(&(struct mapped_file){next_page, file->bytes + file->size - next_page});
    *file = (struct mapped_file){first, size};
}

int file_check_length(const char *path, int64_t size, int64_t offset, double bytes,
                      struct error *err)
{
    const double needed = (double)offset + bytes;

    if (needed > (double)size)
        return error_input(err,
                           "%s is truncated: it holds %lld bytes, but its header describes %.0f",
                           path, (long long)size, needed);
    return 0;
}

/* Returns an errno. It reads rather than maps: a buffer that stays in the cache is faster than
 * page faults, and a second mapping would count twice in the process's memory. */
static int sum_piece(int descriptor, int64_t start, int64_t end, XXH64_canonical_t *sum)
{
    XXH3_state_t *state = XXH3_createState();
    char *buffer = malloc(CHECKSUM_READ_BYTES);
    int status = state && buffer ? 0 : ENOMEM;

    XXH3_64bits_reset(state);
    while (start < end && status == 0) {
        const ssize_t got =
            pread(descriptor, buffer, (size_t)min_int64(CHECKSUM_READ_BYTES, end - start), start);

        if (got > 0)
            XXH3_64bits_update(state, buffer, (size_t)got);
        else if (got == 0 || errno != EINTR)
            status = got == 0 ? ENODATA : errno;
        start += max_int64(got, 0);
    }
    if (status == 0)
        XXH64_canonicalFromHash(sum, XXH3_64bits_digest(state));
    free(buffer);
    XXH3_freeState(state);
    return status;
}

static int sum_descriptor(const char *path, int descriptor, uint64_t *checksum, struct error *err)
{
    struct pool pool = {0};
    int64_t size = 0;
    int status = 0;

    if (size_of_regular(path, descriptor, &size, err))
        return -1;

    const int64_t pieces = divide_up(size, CHECKSUM_PIECE_BYTES);
    XXH64_canonical_t *sums = pool_host(&pool, pieces, sizeof *sums, err);
    if (!sums)
        return -1;
#pragma omp parallel for schedule(dynamic) reduction(max : status) if (pieces > 1)
    for (int64_t piece = 0; piece < pieces; piece++) {
        const int64_t start = piece * CHECKSUM_PIECE_BYTES;

        status =
            max_int(status, sum_piece(descriptor, start,
                                      min_int64(start + CHECKSUM_PIECE_BYTES, size), &sums[piece]));
    }
    *checksum = XXH3_64bits(sums, (size_t)pieces * sizeof *sums);
    pool_release(&pool);
    return status == 0 ? 0 : error_failure(err, "cannot read %s: %s", path, strerror(status));
}

int file_checksum(const char *path, uint64_t *checksum, struct error *err)
{
    const int descriptor = open_input(path, err);

    if (descriptor < 0)
        return -1;
    const int status = sum_descriptor(path, descriptor, checksum, err);
    close(descriptor);
    return status;
}

bool file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool file_contains(const char *path, const char *text, int64_t most_bytes)
{
    struct mapped_file file = {0};
    const bool found =
        file_map(path, &file, &(struct error){0}) == 0 &&
        memmem(file.bytes, (size_t)min_int64(file.size, most_bytes), text, strlen(text));

    file_unmap(&file);
    return found;
}

bool file_same(const char *a, const char *b)
{
    struct stat first, second;

    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}
