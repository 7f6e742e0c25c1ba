/* The activity that causes scatter: the coarse image where it is believed, and what lies beyond the
 * rings. All arrays are on the host. */
#pragma once

#include "core/resample.h"
#include "recon/corrections/scatter/fit.h"
#include "recon/corrections/scatter/transport.h"

/* Read-only outside sources.c. */
struct sources {
    struct detector_cylinder cylinder;
    struct grid inner, grid; /* the image's, and that made longer at both ends */
    int overhang;            /* the planes that each end gains */
    float *activity;
    float *matter;      /* as a share of water's density, up to 1 */
    bool *known_planes; /* which hold the image, or activity that was given */
    bool *body;         /* on the inner grid */
    float *support;     /* likewise: 1 where the last image was kept, and else 0 */
    double body_radius_mm;
    float *scratch[3];
};

struct grid sources_grid(const struct grid *inner, double radius_mm);

/* The arrays belong to `pool`. */
int sources_build(const struct grid *inner, const struct mu_map *medium,
                  struct detector_cylinder cylinder, struct pool *pool, struct sources *sources,
                  struct error *err);

/* Starts a frame. Beyond the image, a plane takes `gain` times the first volume that covers it. */
int sources_begin(struct sources *sources, const struct affine_image *volumes, int count,
                  double gain, struct error *err);

/* Whether a volume covers the plane beyond the image, in a direction along z. */
bool sources_end_is_given(const struct sources *sources, int direction);

/* Takes the image, after clearing it outside the body of the mu-maps. Activity there, as in arms
 * that a map has cut, is kept if it stands out from the noise of so many `counts`; never if they
 * are 0. The last planes are carried on through the matter that has no activity given. Returns the
 * level from which the cleared voxels should start again. */
float sources_take_image(struct sources *sources, float *image, double counts);

struct activity sources_part(const struct sources *sources, enum scatter_source source);
/* Multiplies each part by its gain over that of the inside, and gives them all. */
struct activity sources_join(struct sources *sources, const struct fit_gains *gains);
