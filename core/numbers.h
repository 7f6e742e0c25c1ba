/* Numbers as binary files store them, at any alignment. */
#pragma once

#include "core/error.h"

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "petrecon's readers and writers need a little-endian machine"
#endif

enum number_kind {
    NUMBER_UNSIGNED,
    NUMBER_SIGNED,
    NUMBER_FLOAT,
};

struct number_format {
    enum number_kind kind;
    int bytes;
    bool big_endian;
    double scale, shift; /* value = stored * scale + shift */
};

/* Integers of 1, 2, 4 or 8 bytes, and floats of 4 or 8. */
static inline bool number_format_is_known(const struct number_format *format)
{
    const int bytes = format->bytes;

    return bytes == 4 || bytes == 8 || (format->kind != NUMBER_FLOAT && (bytes == 1 || bytes == 2));
}

/* Convert `count` numbers that lie `stride` bytes apart. */
void numbers_to_floats(const struct number_format *format, const uint8_t *stored, int64_t stride,
                       int64_t count, float *values);
void numbers_to_doubles(const struct number_format *format, const uint8_t *stored, int64_t stride,
                        int64_t count, double *values);
/* Converts contiguous numbers, with all threads. */
void numbers_load(const struct number_format *format, const uint8_t *stored, int64_t count,
                  float *values);

/* The index of the first NaN or infinity, or -1. */
int64_t numbers_find_non_finite(const float *values, int64_t count);
/* For values on their way to the file `path`: one that is not finite is a failure. */
int numbers_check_finite(const char *path, const float *values, int64_t count, struct error *err);
