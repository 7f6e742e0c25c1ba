/* Exact CT projections of a few unequal spheres, and what an image of them must show. */
#pragma once

#include "projectors/ct/geometry.h"
#include "tests/support/suite.h"

/* They lie within 26 mm of the z axis and 17 mm of the plane z = 0. */
float *spheres_project(struct fixture *f, const struct ct_geometry *geometry);

/* Of a host image, z fastest: each sphere's inner mean within a fraction of its attenuation, its
 * centroid within a distance, and no offset between the spheres. */
void spheres_check(const struct grid *grid, const float *image, double fraction,
                   double distance_mm);

/* Evenly spaced views, from the fixture's pool. */
struct ct_view *spheres_orbit(struct fixture *f, struct ct_geometry *geometry,
                              const struct ct_orbit *orbit, double first_deg, double step_deg);
