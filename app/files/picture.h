/* 8-bit pictures, saved as PNG. */
#pragma once

#include "app/files/output.h"
#include "core/pool.h"

struct picture {
    int width, height;
    int channels;          /* 1 for grey, 3 for RGB */
    const uint8_t *pixels; /* [row][column][channel], top row first */
};

/* The bytes of the PNG file belong to `pool`. */
int picture_encode(const struct picture *picture, struct pool *pool, uint8_t **bytes, size_t *size,
                   struct error *err);
int picture_write(struct outputs *outputs, const char *path, const struct picture *picture,
                  struct error *err);
