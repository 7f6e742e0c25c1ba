/* A checkpoint: a JSON header and an array of floats, under one checksum. docs/sweeps.md has the
 * format. */
#pragma once

#include "app/files/file.h"

#include <jansson.h>

struct checkpoint_file {
    json_t *header;
    const float *values;
    int64_t count;
    uint64_t claimed_sum, header_sum;
    struct mapped_file file;
};

int checkpoint_file_write(const char *path, const json_t *header, const float *values,
                          int64_t count, struct error *err);

/* Reads only the header. Close the file in any case. */
int checkpoint_file_open(const char *path, struct checkpoint_file *checkpoint, struct error *err);
/* Reads all of it, and refuses one that is torn or altered. */
int checkpoint_file_verify(const char *path, const struct checkpoint_file *checkpoint,
                           struct error *err);
void checkpoint_file_close(struct checkpoint_file *checkpoint);
