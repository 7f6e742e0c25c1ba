/* The image that a scan is reconstructed on. */
#ifndef PETRECON_APP_PLAN_IMAGE_GRID_H
#define PETRECON_APP_PLAN_IMAGE_GRID_H

#include "app/plan/scan.h"
#include "recon/model/system.h"

/* The volume that gives the grid, or NULL. */
const struct volume_setting *image_grid_model(const struct settings *settings);

/* Fills the grid, the field of view and the point spread function, and resolves their settings. */
int image_grid_choose(struct settings *settings, const struct scan *scan,
                      struct system_options *options, struct error *err);

/* Whether any voxel in a plane of a host image has at least that level. */
bool image_grid_plane_reaches(const struct grid *grid, const float *image, int plane, float level);

/* How far the scanner's lines reach beyond all that they can sample of a grid, at its lower (0) or
 * upper (1) end. It is negative if the grid is long enough. */
double image_grid_shortfall_mm(const struct grid *grid, const struct scanner *scanner, int end);
/* Warns of an image that is too short for an iterative method. */
void image_grid_check_length(const struct grid *grid, const struct scanner *scanner);
/* Warns if such a method has piled activity up at the sides of a frame, which has x fastest. */
void image_grid_check_width(const struct settings *settings, const struct system_options *options,
                            const float *values);

#endif
