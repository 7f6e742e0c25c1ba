/* Raw data as Siemens' scanners export them: an Interfile header inside a DICOM file, and its data
 * in a .bf file beside that, in the file itself (.IMA), or before it (.ptd). */
#pragma once

#include "app/formats/interfile/interfile.h"

#define GE_RAW_ADVICE                                                                              \
    "GE's raw files are not read; make an Interfile sinogram of them with STIR, and name its .hs " \
    "file"

/* Sets `header`, for the Interfile formats to read, or leaves it NULL if the file is no container.
 * Its data stay where they are, to be mapped. */
int siemens_container_open(const char *path, const struct mapped_file *file,
                           const struct interfile **header, struct pool *pool, struct error *err);

/* Narrows the header's mapped data file to the data, if it is a container. */
int siemens_container_strip(struct interfile *header, const char *path, struct mapped_file *file);
