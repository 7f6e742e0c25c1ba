/* Transposes and flips of arrays. */
#pragma once

#include <stdint.h>

/* Fills target[i][j][k], k fastest, from source[i * stride[0] + j * stride[1] + k * stride[2]], in
 * tiles that stay in the cache. Strides may be negative. Large arrays use all threads. */
void reorder_floats(const float *source, const int64_t stride[3], const int size[3], float *target);
