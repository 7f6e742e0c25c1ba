/* A DICOM series as a volume: a folder of slices, or one file. volume.h reads its values. */
#pragma once

#include "app/formats/dicom/image.h"
#include "app/formats/volume.h"

struct series_header {
    struct volume volume; /* without values */
    struct series_facts facts;
    int pet_index[2]; /* of the first frame's first and last slice; 0 if they have none */
};

/* Whether the path is a folder or a DICOM file. It loads no module. */
bool dicom_is_series(const char *path);
int dicom_series_probe(const char *path, struct series_header *header, struct error *err);

/* Opens a file that speaks for a series, even for one that is no volume. Close it in any case. */
int dicom_series_open_one(const char *path, struct dicom_file *file, struct error *err);
