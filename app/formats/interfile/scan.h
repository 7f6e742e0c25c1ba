/* The Interfile headers of scans, which sinograms and PETLINK list mode share. */
#pragma once

#include "app/formats/interfile/interfile.h"

#include <stdio.h>

enum interfile_scan {
    INTERFILE_NO_SCAN,
    INTERFILE_STIR_SINOGRAM,
    INTERFILE_SIEMENS_SINOGRAM,
    INTERFILE_LISTMODE,
};

/* The header may be NULL. */
enum interfile_scan interfile_scan_kind(const struct interfile *header);
/* Which "scan data type" of a Siemens sinogram is the randoms, counted from 1; or 0. */
int interfile_randoms_part(const struct interfile *header);
/* The `open` and `shape` of these formats. */
int interfile_scan_open(const struct probe *probe, struct dataset *dataset, struct pool *pool,
                        struct error *err);
int interfile_scan_shape(const struct dataset *dataset, const struct scanner *scanner,
                         struct sinogram_shape *shape, struct error *err);

/* The second line of every header that is written. */
#define INTERFILE_SIGNATURE "; written by petrecon\n"

enum patient_position interfile_read_position(const struct interfile *header);
void interfile_read_acquisition(struct interfile *header, struct acquisition *acquisition);

/* The first lines of a header for little-endian data in the file `data_path`. */
void interfile_print_preamble(FILE *stream, const char *data_path, enum patient_position position);
/* All but the position, which the preamble has. */
void interfile_print_acquisition(FILE *stream, const struct acquisition *acquisition);

/* Fills the header's system, preset, scanner and arc correction and, given `tof.bins`, the rest of
 * its TOF fields. */
void interfile_read_scanner(struct interfile *header, struct dataset *dataset, struct pool *pool);
/* Refuses a scanner whose rings or crystals are not as many as the header says. */
void interfile_check_scanner(struct interfile *header, const struct scan_header *scan,
                             const struct scanner *scanner);
void interfile_print_scanner(FILE *stream, const struct scanner *scanner,
                             const struct sinogram_shape *shape, const struct tof *tof);

/* How many rings a STIR sinogram's planes fill, if it is a single slice or has span 1; else 0. */
int sinogram_storage_rings(const struct interfile *header);
int sinogram_storage_parse(struct interfile *header, const struct scan_header *scan,
                           const struct scanner *scanner, struct sinogram_storage *storage);
