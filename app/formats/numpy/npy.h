/* The syntax of NumPy's .npy files. */
#pragma once

#include "app/files/file.h"
#include "app/files/output.h"
#include "core/numbers.h"
#include "projectors/geometry/event.h"

#define NPY_MAGIC "\x93NUMPY"

/* A mapped array of one or two dimensions, in either memory order. A vector is one column. */
struct npy_array {
    struct mapped_file file;
    struct number_format format;
    int64_t rows, columns;
    const uint8_t *first;
    int64_t row_stride, column_stride; /* in bytes */
};

/* Call file_unmap on `array->file` whether or not this succeeds. */
int npy_map(const char *path, struct npy_array *array, struct error *err);

static inline const uint8_t *npy_element(const struct npy_array *array, int64_t row, int64_t column)
{
    return array->first + row * array->row_stride + column * array->column_stride;
}

/* The caller appends exactly `count` floats, or events. Events are int32 columns: two crystals,
 * and then optionally the TOF bin and the time. */
struct output_file *npy_open_vector(struct outputs *outputs, const char *path, int64_t count,
                                    struct error *err);
struct output_file *npy_open_events(struct outputs *outputs, const char *path, int64_t count,
                                    int columns, struct error *err);
int npy_append_events(struct output_file *file, const struct event *events, const int32_t *times_ms,
                      int64_t count, int columns, struct error *err);
