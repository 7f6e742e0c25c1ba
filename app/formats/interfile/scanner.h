/* The Interfile keys that describe a scanner and its TOF bins. */
#ifndef PETRECON_APP_FORMATS_INTERFILE_SCANNER_H
#define PETRECON_APP_FORMATS_INTERFILE_SCANNER_H

#include "app/formats/interfile/interfile.h"
#include "app/formats/scan_header.h"

#include <stdio.h>

/* Fills the system, the preset, the scanner and, given `tof.bins`, the rest of the TOF fields. */
void interfile_read_scanner(struct interfile *header, struct scan_header *scan);
/* Refuses a scanner whose rings or crystals are not as many as the header says. */
void interfile_check_scanner(struct interfile *header, const struct scanner *scanner);

void interfile_print_scanner(FILE *stream, const struct scanner *scanner, const struct tof *tof,
                             int tangential_bins);

#endif
