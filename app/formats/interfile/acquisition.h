/* The Interfile keys that describe an acquisition. */
#pragma once

#include "app/formats/acquisition.h"
#include "app/formats/interfile/interfile.h"

#include <stdio.h>

/* The second line of every header that is written. */
#define INTERFILE_SIGNATURE "; written by petrecon\n"

enum patient_position interfile_read_position(const struct interfile *header);
void interfile_read_acquisition(struct interfile *header, struct acquisition *acquisition);

/* The first lines of a header for little-endian data in the file `data_path`. */
void interfile_print_preamble(FILE *stream, const char *data_path, enum patient_position position);
/* All but the position, which the preamble has. */
void interfile_print_acquisition(FILE *stream, const struct acquisition *acquisition);
