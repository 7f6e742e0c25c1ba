/* NIfTI files. Read them through app/io/volume.h. */
#ifndef PETRECON_APP_IO_NIFTI_H
#define PETRECON_APP_IO_NIFTI_H

#include "app/io/output.h"
#include "app/io/volume.h"

/* Writes float32 with equal qform and sform, 4D if there are several frames, and gzipped if the
 * name ends in ".gz". A value that is not finite is a failure. Any thread may call it. */
int nifti_write(struct outputs *outputs, const char *path, const struct volume *volume,
                struct error *err);

#endif
