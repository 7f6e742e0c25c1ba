/* The containers in which a Siemens scanner exports raw data. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum test_container {
    CONTAINER_BF, /* NAME.dcm and NAME.bf */
    CONTAINER_IMA,
    CONTAINER_PTD,
    CONTAINER_COUNT,
};

enum {
    CONTAINER_OWN_BYTES = 1024 /* at most, beyond the header and the data */
};

const char *container_suffix(enum test_container container);
/* Wraps an Interfile header and its data in `bytes`, which are zero, and returns their number. A
 * .bf file is the bare data, and is left to the caller. */
size_t container_wrap(enum test_container container, const char *header, const void *data,
                      size_t size, uint8_t *bytes);
