/* STIR's Interfile images. Read them through app/formats/volume.h. */
#ifndef PETRECON_APP_FORMATS_INTERFILE_IMAGE_H
#define PETRECON_APP_FORMATS_INTERFILE_IMAGE_H

#include "app/files/output.h"
#include "app/formats/volume.h"
#include "core/grid.h"

/* Writes the header `path` (.hv) and its data (.v). `image` is on the host, z fastest. */
int interfile_image_write(struct outputs *outputs, const char *path, const struct grid *grid,
                          const float *image, enum patient_position position, struct error *err);

#endif
