#include "app/job/checkpoint_file.h"

#include "app/files/output.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#define NAME "petrecon checkpoint "

enum {
    VERSION = 1,
    FIRST_LINE_BYTES = 40, /* the name, the version, the checksum and a line end */
};

static void format_first_line(uint64_t sum, char line[FIRST_LINE_BYTES + 1])
{
    snprintf(line, FIRST_LINE_BYTES + 1, NAME "%-2d %016" PRIx64 "\n", VERSION, sum);
}

static uint64_t sum_values(const float *values, int64_t count, uint64_t header_sum)
{
    return XXH3_64bits_withSeed(values, (size_t)count * sizeof *values, header_sum);
}

int checkpoint_file_write(const char *path, const json_t *header, const float *values,
                          int64_t count, struct error *err)
{
    char *text = json_dumps(header, JSON_COMPACT | JSON_REAL_PRECISION(17));
    char first_line[FIRST_LINE_BYTES + 1];
    struct outputs outputs = {0};
    int rc = 0;

    if (!text)
        return error_failure(err, "out of memory for %s", path);

    /* Zeros end the header, and bring the floats to a multiple of four bytes. */
    const size_t length = strlen(text), padding = sizeof(float) - length % sizeof(float);
    format_first_line(sum_values(values, count, XXH3_64bits(text, length)), first_line);

    struct output_file *file = outputs_open(&outputs, path, err);
    if (!file || output_append(file, first_line, FIRST_LINE_BYTES, err) ||
        output_append(file, text, length, err) || output_append(file, "\0\0\0", padding, err) ||
        output_append(file, values, (size_t)count * sizeof *values, err) ||
        outputs_commit(&outputs, err))
        rc = -1;
    outputs_discard(&outputs);
    free(text);
    return rc;
}

static int refuse_damaged(const char *path, struct error *err)
{
    return error_input(err, "%s is damaged", path);
}

static int read_first_line(const char *path, struct checkpoint_file *checkpoint, struct error *err)
{
    char line[FIRST_LINE_BYTES + 1] = "", *end = NULL;

    memcpy(line, checkpoint->file.bytes,
           (size_t)min_int64(checkpoint->file.size, FIRST_LINE_BYTES));
    if (strlen(line) < FIRST_LINE_BYTES || strncmp(line, NAME, strlen(NAME)) != 0)
        return error_input(err, "%s is not a checkpoint", path);

    const long version = strtol(line + strlen(NAME), &end, 10);
    if (version != VERSION)
        return error_input(err, "%s has format %ld, but this petrecon reads format %d", path,
                           version, VERSION);
    checkpoint->claimed_sum = strtoull(end, NULL, 16);
    return 0;
}

int checkpoint_file_open(const char *path, struct checkpoint_file *checkpoint, struct error *err)
{
    *checkpoint = (struct checkpoint_file){0};
    if (file_map(path, &checkpoint->file, err) || read_first_line(path, checkpoint, err))
        return -1;

    const char *text = (const char *)checkpoint->file.bytes + FIRST_LINE_BYTES;
    const size_t left = (size_t)checkpoint->file.size - FIRST_LINE_BYTES;
    const size_t length = strnlen(text, left),
                 padded = (length / sizeof(float) + 1) * sizeof(float);

    checkpoint->header = padded <= left ? json_loadb(text, length, 0, NULL) : NULL;
    if (!checkpoint->header)
        return refuse_damaged(path, err);
    checkpoint->header_sum = XXH3_64bits(text, length);
    checkpoint->values = (const void *)(text + padded);
    checkpoint->count = (int64_t)((left - padded) / sizeof(float));
    return 0;
}

int checkpoint_file_verify(const char *path, const struct checkpoint_file *checkpoint,
                           struct error *err)
{
    const uint64_t sum = sum_values(checkpoint->values, checkpoint->count, checkpoint->header_sum);

    return sum == checkpoint->claimed_sum ? 0 : refuse_damaged(path, err);
}

void checkpoint_file_close(struct checkpoint_file *checkpoint)
{
    json_decref(checkpoint->header);
    file_unmap(&checkpoint->file);
    *checkpoint = (struct checkpoint_file){0};
}
