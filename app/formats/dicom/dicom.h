/* The elements of a DICOM file, in any transfer syntax. */
#pragma once

#include "app/files/file.h"
#include "app/formats/dicom/tags.h"
#include "app/formats/dicom/toolkit/calls.h"

/* A file's data set or an item of a sequence. With a NULL `item` it has no elements. */
struct dicom_item {
    const struct dicom_calls *calls;
    struct toolkit_item *item;
};

struct dicom_file {
    struct dicom_item set;
    struct toolkit_file *file;
};

enum {
    DICOM_MAGIC_BYTES = 132
};

/* By the first DICOM_MAGIC_BYTES, and without loading the module. */
bool dicom_has_magic(const uint8_t *bytes, int64_t size);

/* Close the file in any case. */
int dicom_open(const char *path, struct dicom_file *file, struct error *err);
/* The same for bytes in memory, which messages call `path`. */
int dicom_parse(const char *path, const uint8_t *bytes, int64_t size, struct dicom_file *file,
                struct error *err);
int dicom_create(struct dicom_file *file, struct error *err);
void dicom_close(struct dicom_file *file);

struct dicom_item dicom_item_at(struct dicom_item parent, uint32_t tag, int index);

struct dicom_text {
    char text[200];
};

/* All values, with backslashes between them; "" if there are none. */
struct dicom_text dicom_text(struct dicom_item item, uint32_t tag);
/* Whether one of the element's values is `word`. */
bool dicom_has_value(struct dicom_item item, uint32_t tag, const char *word);
/* Whether the element begins with `count` finite numbers. */
bool dicom_numbers(struct dicom_item item, uint32_t tag, int count, double *values);
double dicom_number(struct dicom_item item, uint32_t tag, double fallback);
/* `fallback` also stands for a number that is negative, not whole or too large. */
int dicom_count(struct dicom_item item, uint32_t tag, int fallback);
