#include "app/formats/numpy/npy.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAGIC_BYTES = 6,
    MAX_DICTIONARY_BYTES = 4096,
    WRITTEN_HEAD_BYTES = 128,
    ROWS_PER_WRITE = 4096,
};

/* The header is a Python literal: {'descr': '<i4', 'fortran_order': False, 'shape': (9, 3), } */
static const char *find_value(const char *dictionary, const char *key)
{
    const char *found = strstr(dictionary, key);

    return found ? found + strlen(key) + strspn(found + strlen(key), "'\": ") : "";
}

static int parse_type(const char *path, const char *type, struct number_format *format,
                      struct error *err)
{
    static const char kinds[] = {
        [NUMBER_UNSIGNED] = 'u', [NUMBER_SIGNED] = 'i', [NUMBER_FLOAT] = 'f', 0};
    const char *kind =
        type[0] && strchr("<>|=", type[0]) && type[1] ? strchr(kinds, type[1]) : NULL;

    if (kind && type[2] && (type[3] == '\'' || type[3] == '"')) {
        *format = (struct number_format){.kind = (enum number_kind)(kind - kinds),
                                         .bytes = type[2] - '0',
                                         .big_endian = type[0] == '>',
                                         .scale = 1};
        if (number_format_is_known(format))
            return 0;
    }
    return error_input(err,
                       "%s holds records, objects, text or another unusual type; save a plain "
                       "array of integers, float32 or float64",
                       path);
}

static int parse_shape(const char *path, const char *text, struct npy_array *array,
                       struct error *err)
{
    int64_t size[2] = {1, 1};
    int dimensions = 0;

    for (text += *text == '('; dimensions < 2; dimensions++) {
        char *end = NULL;
        const int64_t value = strtoll(text, &end, 10);

        if (end == text || value < 0 || value > (int64_t)1 << 56)
            break;
        size[dimensions] = value;
        text = end + strspn(end, "L, ");
    }
    if (dimensions == 0 || *text != ')')
        return error_input(err, "%s must hold an array of one or two dimensions", path);
    array->rows = size[0];
    array->columns = size[1];
    return 0;
}

/* Returns where the data begin, or -1. */
static int64_t copy_dictionary(const char *path, const struct mapped_file *file,
                               char dictionary[MAX_DICTIONARY_BYTES], struct error *err)
{
    uint32_t length = 0;

    if (file->size < MAGIC_BYTES + 6 || memcmp(file->bytes, NPY_MAGIC, MAGIC_BYTES) != 0)
        return error_input(err, "%s is not a .npy file, as numpy.save writes one", path);
    const int length_bytes = file->bytes[MAGIC_BYTES] == 1 ? 2 : 4;
    const int64_t start = MAGIC_BYTES + 2 + length_bytes;
    memcpy(&length, file->bytes + MAGIC_BYTES + 2, (size_t)length_bytes);
    if (file_check_length(path, file->size, start, length, err))
        return -1;

    /* Whatever lies beyond is padding. */
    const size_t kept = (size_t)min_int64(length, MAX_DICTIONARY_BYTES - 1);
    memcpy(dictionary, file->bytes + start, kept);
    dictionary[kept] = '\0';
    return start + length;
}

int npy_map(const char *path, struct npy_array *array, struct error *err)
{
    char dictionary[MAX_DICTIONARY_BYTES];

    *array = (struct npy_array){0};
    if (file_map(path, &array->file, err))
        return -1;
    const int64_t offset = copy_dictionary(path, &array->file, dictionary, err);
    if (offset < 0 || parse_type(path, find_value(dictionary, "descr"), &array->format, err))
        return -1;
    if (parse_shape(path, find_value(dictionary, "shape"), array, err))
        return -1;
    const int bytes = array->format.bytes;
    if (file_check_length(path, array->file.size, offset,
                          (double)array->rows * (double)array->columns * bytes, err))
        return -1;

    const bool by_column = find_value(dictionary, "fortran_order")[0] == 'T';
    array->first = array->file.bytes + offset;
    array->row_stride = by_column ? bytes : array->columns * bytes;
    array->column_stride = by_column ? array->rows * bytes : bytes;
    return 0;
}

/* With no columns, the array is a vector. */
static struct output_file *open_array(struct outputs *outputs, const char *path, const char *type,
                                      int64_t rows, int columns, struct error *err)
{
    enum {
        START = MAGIC_BYTES + 4
    };
    char head[WRITTEN_HEAD_BYTES] = NPY_MAGIC "\1";
    struct output_file *file = outputs_open(outputs, path, err);

    head[START - 2] = WRITTEN_HEAD_BYTES - START;
    const int end = START + snprintf(head + START, sizeof head - START,
                                     "{'descr': '%s', 'fortran_order': False, 'shape': (%lld,%.d)}",
                                     type, (long long)rows, columns);
    memset(head + end, ' ', sizeof head - (size_t)end);
    head[sizeof head - 1] = '\n';
    return file && !output_append(file, head, sizeof head, err) ? file : NULL;
}

struct output_file *npy_open_vector(struct outputs *outputs, const char *path, int64_t count,
                                    struct error *err)
{
    return open_array(outputs, path, "<f4", count, 0, err);
}

struct output_file *npy_open_events(struct outputs *outputs, const char *path, int64_t count,
                                    int columns, struct error *err)
{
    return open_array(outputs, path, "<i4", count, columns, err);
}

int npy_append_events(struct output_file *file, const struct event *events, const int32_t *times_ms,
                      int64_t count, int columns, struct error *err)
{
    for (int64_t first = 0; first < count; first += ROWS_PER_WRITE) {
        int32_t rows[ROWS_PER_WRITE * 4];
        size_t used = 0;

        for (int64_t i = first; i < min_int64(first + ROWS_PER_WRITE, count); i++) {
            const int32_t row[4] = {events[i].crystal[0], events[i].crystal[1], events[i].tof_bin,
                                    times_ms ? times_ms[i] : 0};

            memcpy(rows + used, row, sizeof row);
            used += (size_t)columns;
        }
        if (output_append(file, rows, used * sizeof *rows, err))
            return -1;
    }
    return 0;
}
