/* Opens, checks and decodes large files of events. Each is a small file of the test data, repeated.
 */
#include "tests/bench/workloads.h"

#include "app/files/output.h"
#include "app/formats/petsird/petsird.h"
#include "tests/support/containers.h"
#include "tests/support/formats.h"
#include "tests/support/mmr.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define STEM "petrecon-bench"

enum {
    LEAST_PROMPTS = 50 * 1000 * 1000,
    ANY_TOF_BINS = 1001,
};

struct decoding {
    char path[PATH_MAX];
    const struct scanner *scanner; /* NULL if the file describes it */
    int tof_bins;
    struct event *events; /* from `pool`, at the first call */
    int64_t count;
    struct pool *pool;
};

static int decode(void *context, struct error *err)
{
    struct decoding *d = context;
    struct listmode_file *file = NULL;
    struct listmode_selection *selection = NULL;
    bool failed = open_events_at(d->path, d->scanner, d->tof_bins, &file, err) ||
                  listmode_select(file, EVENT_PROMPT, LISTMODE_ALL_TIMES, &selection, err);

    if (!failed && !d->events) {
        d->count = listmode_selection_count(selection);
        d->events = pool_host(d->pool, d->count, sizeof *d->events, err);
        failed = !d->events;
    }
    if (!failed)
        listmode_read(selection, 0, d->count, d->events, NULL);
    listmode_selection_destroy(selection);
    listmode_close(file);
    return failed ? -1 : 0;
}

static int64_t repeats_of(const struct decoding *original)
{
    return divide_up(LEAST_PROMPTS, original->count);
}

static int save(const char *path, const void *bytes, size_t size, struct error *err)
{
    struct outputs outputs = {0};
    const bool failed =
        outputs_write(&outputs, path, bytes, size, err) || outputs_commit(&outputs, err);

    outputs_discard(&outputs);
    return failed ? -1 : 0;
}

static int check(struct bench *bench, const struct decoding *original, const struct decoding *large)
{
    int64_t wrong = large->count != original->count * repeats_of(original);

    for (int64_t first = 0; first < large->count && wrong == 0; first += original->count)
        wrong += memcmp(large->events + first, original->events,
                        (size_t)original->count * sizeof *original->events) != 0;
    return bench_check(bench, "differs from the repeated events", (double)wrong, 0);
}

static int time_file(struct bench *bench, const struct decoding *original, const char *suffix,
                     const uint8_t *bytes, size_t size)
{
    struct pool pool = {0};
    struct decoding large = {
        .scanner = original->scanner, .tof_bins = original->tof_bins, .pool = &pool};
    struct timing timing;

    snprintf(large.path, sizeof large.path, STEM "%s", suffix);

    const bool failed = save(large.path, bytes, size, &bench->err) || decode(&large, &bench->err) ||
                        check(bench, original, &large) ||
                        bench_time(bench, suffix, decode, &large, &timing);
    if (!failed)
        printf("  %.0f M prompts a second\n", (double)large.count / timing.median_ms / 1e3);
    remove(large.path);
    pool_release(&pool);
    return failed ? -1 : 0;
}

/* The header, with another number of words. */
static const char *restate_words(const struct mapped_file *header, int64_t words, struct pool *pool,
                                 struct error *err)
{
    static const char key[] = "word counts:=";
    const char *text = (const char *)header->bytes;
    const char *found = memmem(text, (size_t)header->size, key, strlen(key));
    const char *rest = found ? memchr(found, '\n', (size_t)(text + header->size - found)) : NULL;
    const int64_t capacity = header->size + 32;

    if (!rest) {
        error_input(err, "the mMR's header does not state its words");
        return NULL;
    }

    char *restated = pool_host(pool, capacity, 1, err);
    if (restated)
        snprintf(restated, (size_t)capacity, "%.*s%s%lld%.*s", (int)(found - text), text, key,
                 (long long)words, (int)(text + header->size - rest), rest);
    return restated;
}

static int time_containers(struct bench *bench, const struct decoding *original,
                           const struct mapped_file *header, const struct mapped_file *words)
{
    struct error *err = &bench->err;
    const int64_t size = words->size * repeats_of(original);
    const char *text = restate_words(header, size / 4, &bench->pool, err);
    uint8_t *data = text ? pool_host(&bench->pool, size, 1, err) : NULL;
    int rc = data ? 0 : -1;

    for (int64_t first = 0; first < size && rc == 0; first += words->size)
        memcpy(data + first, words->bytes, (size_t)words->size);
    for (enum test_container container = 0; container < CONTAINER_COUNT && rc == 0; container++) {
        struct pool pool = {0};
        uint8_t *bytes =
            pool_host(&pool, size + (int64_t)strlen(text) + CONTAINER_OWN_BYTES, 1, err);

        if (!bytes || (container == CONTAINER_BF && save(STEM ".bf", data, (size_t)size, err)) ||
            time_file(bench, original, container_suffix(container), bytes,
                      container_wrap(container, text, data, (size_t)size, bytes)))
            rc = -1;
        remove(STEM ".bf");
        pool_release(&pool);
    }
    return rc;
}

static int time_petlink(struct bench *bench, const char *folder)
{
    const struct scanner scanner = mmr_scanner();
    struct decoding original = {.scanner = &scanner, .pool = &bench->pool};
    struct mapped_file header = {0}, words = {0};
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/mmr-listmode/small_listmode_file.l", folder);
    snprintf(original.path, sizeof original.path, "%s/mmr-listmode/small_listmode_file.l.hdr",
             folder);

    const bool failed =
        decode(&original, &bench->err) || file_map(original.path, &header, &bench->err) ||
        file_map(path, &words, &bench->err) || time_containers(bench, &original, &header, &words);
    file_unmap(&words);
    file_unmap(&header);
    return failed ? -1 : 0;
}

/* The stream of time blocks ends the file, and a zero ends the stream. */
static int time_repeated_blocks(struct bench *bench, const struct decoding *original,
                                const struct mapped_file *file, const uint8_t *blocks)
{
    const int64_t head_bytes = blocks - file->bytes, block_bytes = file->size - 1 - head_bytes;
    const int64_t size = head_bytes + repeats_of(original) * block_bytes + 1;
    uint8_t *bytes = pool_host(&bench->pool, size, 1, &bench->err);

    if (!bytes)
        return -1;
    memcpy(bytes, file->bytes, (size_t)head_bytes);
    for (int64_t first = head_bytes; first < size - 1; first += block_bytes)
        memcpy(bytes + first, blocks, (size_t)block_bytes);
    return time_file(bench, original, ".petsird", bytes, (size_t)size);
}

static int time_petsird(struct bench *bench, const char *folder)
{
    struct decoding original = {.tof_bins = ANY_TOF_BINS, .pool = &bench->pool};
    struct mapped_file file = {0};
    struct petsird header;

    snprintf(original.path, sizeof original.path, "%s/open-formats/petsird-points/points.petsird",
             folder);

    const bool failed = decode(&original, &bench->err) ||
                        file_map(original.path, &file, &bench->err) ||
                        petsird_parse(&file, &bench->pool, &header, &bench->err) ||
                        time_repeated_blocks(bench, &original, &file, header.blocks.at);
    file_unmap(&file);
    return failed ? -1 : 0;
}

int bench_decoding(struct bench *bench)
{
    const char *folder = getenv("PETRECON_TEST_DATA");

    if (!folder)
        return error_input(
            &bench->err, "set PETRECON_TEST_DATA to the folder with mmr-listmode and open-formats");
    return time_petlink(bench, folder) || time_petsird(bench, folder) ? -1 : 0;
}
