/* The figures of NEMA NU 2's image-quality test, and the circles that they are measured in.
 *
 * Positions are in mm along the volume's own axes, from the centre of its first voxel. The third
 * axis must be the phantom's. */
#pragma once

#include "core/volume.h"

enum {
    NEMA_SPHERES = 6,
    NEMA_BACKGROUND_CIRCLES = 12,
    NEMA_BACKGROUND_PLANES = 5,
};

extern const double nema_diameters_mm[NEMA_SPHERES];

struct nema_regions {
    double spheres_mm[NEMA_SPHERES][3]; /* the smallest first */
    int cold_spheres;                   /* the largest: 2 up to NU 2-2012, and 0 since */
    double background_mm[NEMA_BACKGROUND_CIRCLES][2];
    int background_planes[NEMA_BACKGROUND_PLANES];
    double lung_mm[2];
    int lung_planes[2]; /* the first and the last */
};

/* Searches the mean of the frames for the phantom, which may be shifted, turned about its axis or
 * mirrored. `ratio` is the hot spheres' activity over the background's. If it is not found,
 * `*missing` says what was not, and is NULL otherwise. */
int nema_find(const struct volume *volume, double ratio, struct nema_regions *regions,
              const char **missing, struct error *err);

/* As fractions; NaN where the background is empty. */
struct nema_figures {
    double contrast_recovery[NEMA_SPHERES], background_variability[NEMA_SPHERES];
    double lung_residual;
};

struct nema_figures nema_measure(const struct volume *volume, int frame,
                                 const struct nema_regions *regions, double ratio);

/* The plane that is nearest to a position along the third axis. */
int nema_plane(const struct volume *volume, double z_mm);
