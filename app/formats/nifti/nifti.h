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

/* Writes a plain file in the background, while its later frames are still being made. */
struct nifti_stream;

/* The values must outlive the stream, and so must the file, which belongs to `outputs`. */
int nifti_stream_create(struct outputs *outputs, const char *path, const struct volume *volume,
                        struct nifti_stream **out, struct error *err);
/* The first `frames` have their final values. */
void nifti_stream_advance(struct nifti_stream *stream, int frames);
/* All have; waits until they are written, and fails as nifti_write does. */
int nifti_stream_finish(struct nifti_stream *stream, struct error *err);
void nifti_stream_destroy(struct nifti_stream *stream);

/* One plane of constant z, averaged over the frames, as a volume. It reads no more of the file than
 * it must. On failure there is nothing to release. */
int nifti_read_plane(const char *path, int plane, struct volume *volume, struct error *err);
