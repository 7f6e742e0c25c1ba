/* What the header of a scan says, whether STIR or a Siemens scanner wrote it. Reading one does not
 * need its data file. */
#ifndef PETRECON_APP_FORMATS_SCAN_HEADER_H
#define PETRECON_APP_FORMATS_SCAN_HEADER_H

#include "app/formats/acquisition.h"
#include "app/formats/interfile/interfile.h"
#include "projectors/geometry/scanner.h"
#include "projectors/geometry/tof.h"

#include <limits.h>

enum {
    SCAN_MAX_TOF_BINS = 4096
};

enum scan_format {
    SCAN_STIR_SINOGRAM,    /* .hs */
    SCAN_SIEMENS_SINOGRAM, /* .s.hdr */
    SCAN_PETLINK,          /* .l.hdr */
    SCAN_NPY_EVENTS,       /* .npy: has no header, so says nothing else */
};

struct scan_header {
    enum scan_format format;
    char data_path[PATH_MAX];

    char system[64]; /* the scanner's name, such as "Siemens mMR"; empty if there is none */
    char preset[32]; /* the file in configs/scanners for that system, such as "siemens-mmr" */
    bool has_scanner;
    struct scanner scanner; /* checked */

    /* `bins` is 0 for data without TOF. A width or resolution that is not given is 0: the bins then
     * share the scanner's whole TOF window. `sigmas` is always 0. */
    struct tof tof;

    bool has_randoms; /* a Siemens sinogram that holds them after the prompts */
    struct acquisition acquisition;
};

static inline bool scan_is_listmode(const struct scan_header *header)
{
    return header->format == SCAN_PETLINK || header->format == SCAN_NPY_EVENTS;
}

int scan_header_read(const char *path, struct scan_header *header, struct error *err);
/* The same, for readers that need more of the header. */
int scan_header_parse(struct interfile *header, struct scan_header *scan);

#endif
