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
/* The `open` and `shape` of these formats. */
int interfile_scan_open(const struct probe *probe, struct dataset *dataset, struct pool *pool,
                        struct error *err);
int interfile_scan_shape(const struct dataset *dataset, const struct scanner *scanner,
                         struct sinogram_shape *shape, struct error *err);

/* Fills the system, the preset, the scanner and, given `tof.bins`, the rest of the TOF fields. */
void interfile_read_scanner(struct interfile *header, struct scan_header *scan);
/* Refuses a scanner whose rings or crystals are not as many as the header says. */
void interfile_check_scanner(struct interfile *header, const struct scanner *scanner);
void interfile_print_scanner(FILE *stream, const struct scanner *scanner, const struct tof *tof,
                             int tangential_bins);

/* The order in which bins are stored, or addressed in list mode. From slowest to fastest: TOF bin,
 * segment, plane and view (or view and plane), tangential bin. */
struct sinogram_storage {
    struct sinogram_shape shape;
    bool views_outside_planes;
    int planes_before[SINOGRAM_MAX_SEGMENTS]; /* in the file, for each of the shape's segments */
    int slices;
    int stored_slice[SCAN_MAX_TOF_BINS]; /* where each of our TOF slices is in the file */
};

int sinogram_storage_parse(struct interfile *header, const struct scan_header *scan,
                           const struct scanner *scanner, struct sinogram_storage *storage);

/* Puts the segments in the order 0, -1, +1, ... and the TOF bins in 0, +1, -1, ..., planes outside
 * views. The shape and an odd number of slices must be set. */
void sinogram_storage_order_as_siemens(struct sinogram_storage *storage);
