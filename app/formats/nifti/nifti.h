/* NIfTI files. Read them through app/formats/volume.h. */
#pragma once

#include "app/files/output.h"
#include "app/formats/volume.h"

/* Writes float32 with equal qform and sform, 4D if there are several frames, and gzipped if the
 * name ends in ".gz". A value that is not finite is a failure. Any thread may call it. */
int nifti_write(struct outputs *outputs, const char *path, const struct volume *volume,
                struct error *err);

/* Whether petrecon wrote it. */
bool nifti_is_own(const char *path);

/* One plane of constant z, averaged over the frames, as a volume. It reads no more of the file than
 * it must. On failure there is nothing to release. */
int nifti_read_plane(const char *path, int plane, struct volume *volume, struct error *err);
