/* Files that appear whole or not at all, and together.
 *
 *     struct outputs outputs = {0};
 *     status = nifti_write(&outputs, "out/a.nii", &volume, err) ||
 *              outputs_write(&outputs, "out/a.json", text, length, err) ||
 *              outputs_commit(&outputs, err);
 *     outputs_discard(&outputs);
 *
 * Until the commit each file has a hidden name of its own beside its target, so an old result is
 * unharmed by a failure. One thread at a time may use a set; different sets are independent. */
#pragma once

#include "core/error.h"

#include <stdio.h>
#include <time.h>

struct outputs {
    struct output_file *files;
    /* Optional. For a set of several files, called once they are whole, and when no other job can
     * commit a set to their folder; its failure is that of the commit. It may itself commit single
     * files. */
    int (*approve)(const void *context, struct error *err);
    const void *context;
};

/* Makes missing folders. The file belongs to the set. */
struct output_file *outputs_open(struct outputs *outputs, const char *path, struct error *err);
/* Adds a whole file. */
int outputs_write(struct outputs *outputs, const char *path, const void *bytes, size_t size,
                  struct error *err);
/* Adds a file to print to. The set closes the stream, and reports failed writes at the commit. */
FILE *outputs_stream(struct outputs *outputs, const char *path, struct error *err);
bool outputs_hold(const struct outputs *outputs, const char *path);

int output_append(struct output_file *file, const void *bytes, size_t size, struct error *err);
/* Does not move the end that output_append writes to. Threads may call it at once. */
int output_write_at(struct output_file *file, int64_t offset, const void *bytes, size_t size,
                    struct error *err);
/* Writes the whole file, with all threads: one gzip member that holds `head` and then `body`. Its
 * bytes do not depend on the number of threads. */
int output_write_gzip(struct output_file *file, const void *head, size_t head_size,
                      const void *body, size_t body_size, struct error *err);

/* As file_checksum, of what the set will put at `path`, or else of what is there. */
int outputs_checksum(const struct outputs *outputs, const char *path, uint64_t *checksum,
                     struct error *err);

/* Forces the files to disk. Then gives them their names, in the order in which they were opened,
 * and empties the set. Jobs that commit to one folder take turns. */
int outputs_commit(struct outputs *outputs, struct error *err);
/* Removes what was not committed, and empties the set. */
void outputs_discard(struct outputs *outputs);

/* Removes the hidden files that killed processes left in a folder. Those of other machines must not
 * have changed since `foreign_before`. */
void output_remove_stale(const char *folder, time_t foreign_before);

/* Refuses, as an input error and without creating anything, a path that could not be written. */
int output_check(const char *path, struct error *err);
