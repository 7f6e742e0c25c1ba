/* The order in which a header says that its bins are stored, or addressed in list mode. */
#ifndef PETRECON_APP_FORMATS_INTERFILE_SINOGRAM_STORAGE_H
#define PETRECON_APP_FORMATS_INTERFILE_SINOGRAM_STORAGE_H

#include "app/formats/interfile/interfile.h"
#include "app/formats/scan_header.h"
#include "projectors/geometry/sinogram_shape.h"

/* From slowest to fastest: TOF bin, segment, plane and view (or view and plane), tangential bin. */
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

#endif
