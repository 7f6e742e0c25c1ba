/* Reads STIR's sinograms (.hs) and Siemens' uncompressed ones (.s.hdr), in any storage order and
 * number format. Take the scanner from app/formats/scan_header.h, or from the user. */
#ifndef PETRECON_APP_FORMATS_INTERFILE_SINOGRAM_FILE_H
#define PETRECON_APP_FORMATS_INTERFILE_SINOGRAM_FILE_H

#include "app/formats/scan_header.h"
#include "projectors/geometry/sinogram_shape.h"

enum sinogram_block {
    SINOGRAM_PROMPTS, /* or whatever else a file with one block holds */
    SINOGRAM_RANDOMS, /* where scan_header's has_randoms is set */
};

struct sinogram_file;

/* Checks the header against the scanner's rings and crystals, and against the data's length. */
int sinogram_file_open(const char *path, const struct scanner *scanner, enum sinogram_block block,
                       struct sinogram_file **out, struct error *err);
void sinogram_file_close(struct sinogram_file *file);

const struct scan_header *sinogram_file_header(const struct sinogram_file *file);
const struct sinogram_shape *sinogram_file_shape(const struct sinogram_file *file);
/* How many values the file holds for each line: 1 without TOF. */
int sinogram_file_slices(const struct sinogram_file *file);
/* Whether the file is just twice as long as its header describes, as if its numbers were wider. */
bool sinogram_file_is_doubled(const struct sinogram_file *file);

/* Fills a host array, laid out as projectors/geometry/sinogram_shape.h says, using all threads. A
 * value that is not finite is an input error. `minimum` may be NULL. */
int sinogram_file_read_views(const struct sinogram_file *file, struct view_range views, float *host,
                             float *minimum, struct error *err);

/* The shape that a sinogram or PETLINK header describes, whether or not its data exist. */
int sinogram_header_shape(const char *path, const struct scanner *scanner,
                          struct sinogram_shape *shape, struct error *err);

#endif
