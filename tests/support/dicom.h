/* Makes DICOM files element by element, without the writer of PET series. */
#pragma once

#include "app/formats/dicom/dicom.h"
#include "core/volume.h"
#include "tests/support/containers.h"
#include "tests/support/suite.h"

/* A list ends in a zero tag. Later elements replace earlier ones. */
struct test_element {
    uint32_t tag;
    const char *text;
};

#define ELEMENTS(...) ((const struct test_element[]){__VA_ARGS__, {0, NULL}})

/* Writes one slice of the volume's first frame as a CT's, rounded to whole numbers, to a scratch
 * file whose folder it makes. `elements` may be NULL. */
void test_write_slice(struct fixture *f, const char *name, const struct volume *volume, int slice,
                      const struct test_element *elements);
/* All slices, under names that are in no useful order. */
void test_write_series(struct fixture *f, const char *folder, const struct volume *volume,
                       const struct test_element *elements);

/* Wraps an Interfile header and its data as a Siemens scanner does, and returns the file's path. */
const char *test_wrap_raw(struct fixture *f, const char *name, enum test_container container,
                          const char *header, const void *data, size_t size);
