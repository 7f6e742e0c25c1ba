/* The image that a scan is reconstructed on. */
#ifndef PETRECON_APP_INPUTS_IMAGE_GRID_H
#define PETRECON_APP_INPUTS_IMAGE_GRID_H

#include "app/inputs/scan.h"
#include "recon/system.h"

/* The volume that gives the grid, or NULL. */
const struct volume_setting *image_grid_model(const struct settings *settings);

/* Fills the grid, the field of view and the point spread function, and resolves their settings. */
int image_grid_choose(struct settings *settings, const struct scan *scan,
                      struct system_options *options, struct error *err);

#endif
