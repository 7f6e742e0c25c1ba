#include "core/numbers.h"

#include <string.h>

enum {
    BATCH = 256,         /* numbers that are converted through the stack at a time */
    LOAD_PIECE = 1 << 20 /* numbers that one thread converts at a time */
};

#define SAME_BITS(bits) (bits)

#define CONVERT(type, bits_type, swap)                                                             \
    for (int64_t i = 0; i < count; i++) {                                                          \
        bits_type bits;                                                                            \
        type value;                                                                                \
        memcpy(&bits, stored + i * stride, sizeof bits);                                           \
        bits = big_endian ? swap(bits) : bits;                                                     \
        memcpy(&value, &bits, sizeof value);                                                       \
        values[i] = (double)value * scale + shift;                                                 \
    }                                                                                              \
    break

#define FORMAT_CODE(kind, bytes) ((kind)*16 + (bytes))

void numbers_to_doubles(const struct number_format *format, const uint8_t *stored, int64_t stride,
                        int64_t count, double *values)
{
    const bool big_endian = format->big_endian;
    const double scale = format->scale, shift = format->shift;

    switch (FORMAT_CODE(format->kind, format->bytes)) {
    case FORMAT_CODE(NUMBER_UNSIGNED, 1):
        CONVERT(uint8_t, uint8_t, SAME_BITS);
    case FORMAT_CODE(NUMBER_UNSIGNED, 2):
        CONVERT(uint16_t, uint16_t, __builtin_bswap16);
    case FORMAT_CODE(NUMBER_UNSIGNED, 4):
        CONVERT(uint32_t, uint32_t, __builtin_bswap32);
    case FORMAT_CODE(NUMBER_UNSIGNED, 8):
        CONVERT(uint64_t, uint64_t, __builtin_bswap64);
    case FORMAT_CODE(NUMBER_SIGNED, 1):
        CONVERT(int8_t, uint8_t, SAME_BITS);
    case FORMAT_CODE(NUMBER_SIGNED, 2):
        CONVERT(int16_t, uint16_t, __builtin_bswap16);
    case FORMAT_CODE(NUMBER_SIGNED, 4):
        CONVERT(int32_t, uint32_t, __builtin_bswap32);
    case FORMAT_CODE(NUMBER_SIGNED, 8):
        CONVERT(int64_t, uint64_t, __builtin_bswap64);
    case FORMAT_CODE(NUMBER_FLOAT, 4):
        CONVERT(float, uint32_t, __builtin_bswap32);
    default:
        CONVERT(double, uint64_t, __builtin_bswap64);
    }
}

void numbers_to_floats(const struct number_format *format, const uint8_t *stored, int64_t stride,
                       int64_t count, float *values)
{
    if (format->kind == NUMBER_FLOAT && format->bytes == 4 && stride == 4 && !format->big_endian &&
        format->scale == 1 && format->shift == 0) {
        memcpy(values, stored, (size_t)count * sizeof *values);
        return;
    }
    for (int64_t first = 0; first < count; first += BATCH) {
        const int64_t size = min_int64(BATCH, count - first);
        double wide[BATCH];

        numbers_to_doubles(format, stored + first * stride, stride, size, wide);
        for (int64_t i = 0; i < size; i++)
            values[first + i] = (float)wide[i];
    }
}

int64_t numbers_find_non_finite(const float *values, int64_t count)
{
    int found = 0;

    /* A loop without an exit is vectorised. */
#pragma omp parallel for reduction(| : found) if (count > 1 << 24)
    for (int64_t i = 0; i < count; i++)
        found |= !isfinite(values[i]);
    for (int64_t i = 0; found && i < count; i++)
        if (!isfinite(values[i]))
            return i;
    return -1;
}

void numbers_load(const struct number_format *format, const uint8_t *stored, int64_t count,
                  float *values)
{
#pragma omp parallel for if (count > LOAD_PIECE)
    for (int64_t first = 0; first < count; first += LOAD_PIECE)
        numbers_to_floats(format, stored + first * format->bytes, format->bytes,
                          min_int64(LOAD_PIECE, count - first), values + first);
}

int numbers_check_finite(const char *path, const float *values, int64_t count, struct error *err)
{
    if (numbers_find_non_finite(values, count) >= 0)
        return error_failure(err, "%s was not written: the result holds NaN or infinity", path);
    return 0;
}
