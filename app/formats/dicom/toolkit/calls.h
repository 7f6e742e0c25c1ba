/* The calls into DCMTK and OpenJPEG. They are a module that is loaded for the first DICOM file, so
 * that other runs do not wait for those libraries to start.
 *
 * A tag is 0xGGGGEEEE. Threads may work on different files at once. */
#pragma once

#include "core/portable.h"

BEGIN_C_DECLS

#define DICOM_MODULE_FILE "petrecon-dicom.so"
#define DICOM_MODULE_SYMBOL "petrecon_dicom_calls"

struct toolkit_file;
struct toolkit_item; /* a file's data set, or an item of a sequence; it belongs to the file */

struct toolkit_cause {
    char text[160];
};

/* Of an image with one sample for each pixel. */
struct toolkit_pixels {
    int columns, rows, frames, bytes;
};

struct dicom_calls {
    /* Long values stay on the disk until they are asked for. NULL on failure. */
    struct toolkit_file *(*open)(const char *path, struct toolkit_cause *cause);
    struct toolkit_file *(*parse)(const uint8_t *bytes, int64_t size, struct toolkit_cause *cause);
    struct toolkit_file *(*create)(void);
    void (*close)(struct toolkit_file *file);
    struct toolkit_item *(*data_set)(struct toolkit_file *file);

    /* NULL if there is none. */
    struct toolkit_item *(*item)(struct toolkit_item *parent, uint32_t tag, int index);
    /* All values, numbers too, with backslashes between them and cut to fit; "" if absent. */
    void (*text)(struct toolkit_item *item, uint32_t tag, char *text, size_t size);
    /* The value's bytes, or -1 if it is absent. `offset` gets the place of a long value in an
     * uncompressed file, or -1. */
    int64_t (*locate)(struct toolkit_item *item, uint32_t tag, int64_t *offset);
    bool (*copy)(struct toolkit_item *item, uint32_t tag, void *bytes, int64_t size);
    bool (*is_compressed)(struct toolkit_file *file);
    /* All frames, in the host's byte order. `out` needs a byte to spare. */
    bool (*decode)(struct toolkit_file *file, const struct toolkit_pixels *pixels, uint8_t *out,
                   struct toolkit_cause *cause);

    /* "" gives an empty element, or an empty sequence. */
    bool (*put_text)(struct toolkit_item *item, uint32_t tag, const char *text);
    bool (*put_pixels)(struct toolkit_item *item, const int16_t *values, int64_t count);
    struct toolkit_item *(*add_item)(struct toolkit_item *parent, uint32_t tag);
    /* The whole file, in explicit little endian. Returns its size, or -1 if it does not fit. */
    int64_t (*encode)(struct toolkit_file *file, uint8_t *bytes, int64_t capacity);
};

END_C_DECLS
