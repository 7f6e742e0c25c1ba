/* The Siemens mMR's component normalisation (.n.hdr). */
#ifndef PETRECON_APP_FORMATS_SIEMENS_MMR_NORMALISATION_H
#define PETRECON_APP_FORMATS_SIEMENS_MMR_NORMALISATION_H

#include "core/error.h"

#include <limits.h>

enum {
    MMR_RINGS = 64,
    MMR_CRYSTALS_PER_RING = 504,
    MMR_BLOCK_CRYSTALS = 9,
    MMR_TANGENTIAL_BINS = 344,
    MMR_SPAN11_PLANES = 837,
};

/* The components exactly as the file stores them, finite and not negative. About 320 KB. */
struct mmr_normalisation {
    float geometry[2 * MMR_RINGS - 1][MMR_TANGENTIAL_BINS];      /* by ring 1 + ring 2 */
    float interference[MMR_TANGENTIAL_BINS][MMR_BLOCK_CRYSTALS]; /* by view mod 9 */
    float crystals[MMR_RINGS][MMR_CRYSTALS_PER_RING];            /* position d is at d - 1 */
    float axial[MMR_SPAN11_PLANES]; /* divides; segments in the order 0, -1, +1, ... */
    char data_path[PATH_MAX];
};

/* Whether a name is that of such a file rather than of a sinogram. */
bool mmr_normalisation_named(const char *path);
int mmr_normalisation_read(const char *path, struct mmr_normalisation *normalisation,
                           struct error *err);

#endif
