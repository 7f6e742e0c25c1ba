/* The image that a scan is reconstructed on. */
#pragma once

#include "app/plan/scan.h"
#include "recon/model/system.h"

enum {
    IMAGE_MAX_VOXELS = 1 << 30 /* four gigabytes */
};

/* The volume that gives the grid, or NULL. */
const struct volume_setting *image_grid_model(const struct settings *settings);

/* Fills the grid, the field of view and the point spread function, and resolves their settings. */
int image_grid_choose(const struct planning *planning, const struct scan *scan,
                      struct system_options *options, struct error *err);
