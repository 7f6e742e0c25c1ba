/* Volumes as their files hold them, in any format. A stack of
 * CT projections is a volume too, whose affine means nothing. core/placement.h turns a
 * volume into an image in the scanner. */
#pragma once

#include "app/formats/acquisition.h"

#include <limits.h>

#define VOLUME_MAX_VALUES ((int64_t)1 << 36)

/* Fills all but the values. Refuses a file that is too short, or has no affine. */
int volume_probe(const char *path, struct volume *volume, struct error *err);
/* On failure there is nothing to release. */
int volume_read(const char *path, struct volume *volume, struct error *err);

/* The same for a stack of pictures, whose file need not say where it lies. */
int volume_probe_stack(const char *path, struct volume *volume, struct error *err);
int volume_read_stack(const char *path, struct volume *volume, struct error *err);

/* For a format: sets the sizes (three axes and the frames), or refuses them. */
int volume_set_size(const char *path, const int64_t size[4], struct volume *volume,
                    struct error *err);
