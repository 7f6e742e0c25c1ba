/* Makes sample files byte by byte, without the writers under test. */
#pragma once

#include "tests/support/suite.h"

#include <stdio.h>
#include <string.h>

/* A number type, spelt as NumPy does: "<f4", ">i2", "|u1". */
static inline int sample_bytes(const char *type)
{
    return type[2] - '0';
}

static inline void sample_store(const char *type, double value, uint8_t *array, int64_t index)
{
    const int size = sample_bytes(type);
    union {
        float narrow;
        double wide;
        int64_t whole;
        uint8_t bytes[8];
    } number;

    if (type[1] != 'f')
        number.whole = (int64_t)value;
    else if (size == 4)
        number.narrow = (float)value;
    else
        number.wide = value;
    for (int n = 0; n < size; n++)
        array[index * size + n] = number.bytes[type[0] == '>' ? size - 1 - n : n];
}

static inline const char *sample_text(struct fixture *f, const char *name, const char *text)
{
    return test_write_file(f, name, text, strlen(text));
}

/* The text with every `old` replaced; there must be one. */
static inline char *sample_edit(struct fixture *f, const char *text, const char *old,
                                const char *replacement)
{
    char *edited = test_host(f, (int64_t)(strlen(text) * (strlen(replacement) + 1) + 1), 1);
    char *end = edited;

    assert_that(strstr(text, old));
    for (const char *found; (found = strstr(text, old)); text = found + strlen(old))
        end = stpcpy(mempcpy(end, text, (size_t)(found - text)), replacement);
    memcpy(end, text, strlen(text) + 1);
    return edited;
}

/* `values` are row by row, whatever the order of the file. */
static inline const char *sample_npy(struct fixture *f, const char *type, bool by_column,
                                     int64_t rows, int columns, const double *values)
{
    enum {
        HEAD = 128
    };
    const int64_t size = HEAD + rows * columns * sample_bytes(type);
    uint8_t *bytes = test_host(f, size + 1, 1);
    const char *dictionary =
        test_format(f, "{'descr': '%s', 'fortran_order': %s, 'shape': (%lld, %d), }", type,
                    by_column ? "True" : "False", (long long)rows, columns);

    snprintf((char *)bytes, HEAD + 1, "\x93NUMPY\1%c%c%c%-117s\n", 0, HEAD - 10, 0, dictionary);
    for (int64_t row = 0; row < rows; row++)
        for (int column = 0; column < columns; column++)
            sample_store(type, values[row * columns + column], bytes + HEAD,
                         by_column ? column * rows + row : row * columns + column);
    return test_write_file(f, "sample.npy", bytes, (size_t)size);
}
