#include "core/reorder.h"

#include "core/portable.h"

enum {
    TILE = 16, /* a cache line of floats */
    SMALL_ARRAY = 1 << 18,
};

void reorder_floats(const float *source, const int64_t stride[3], const int size[3], float *target)
{
    const int64_t rows = size[1], length = size[2], step = stride[2];

#pragma omp parallel for collapse(2) if (size[0] * rows * length > SMALL_ARRAY)
    for (int64_t i0 = 0; i0 < size[0]; i0 += TILE)
        for (int64_t j0 = 0; j0 < rows; j0 += TILE)
            for (int64_t k0 = 0; k0 < length; k0 += TILE) {
                const int64_t i1 = min_int64(i0 + TILE, size[0]), j1 = min_int64(j0 + TILE, rows);
                const int64_t k1 = min_int64(k0 + TILE, length);

                for (int64_t j = j0; j < j1; j++)
                    for (int64_t i = i0; i < i1; i++) {
                        const float *from = source + i * stride[0] + j * stride[1];
                        float *to = target + (i * rows + j) * length;

                        for (int64_t k = k0; k < k1; k++)
                            to[k] = from[k * step];
                    }
            }
}
