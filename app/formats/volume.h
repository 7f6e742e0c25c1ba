/* Volumes as their files hold them, in any format. A stack of
 * CT projections is a volume too, whose affine means nothing. app/formats/placement.h turns a
 * volume into an image in the scanner. */
#pragma once

#include "app/formats/acquisition.h"
#include "core/error.h"

#include <limits.h>

#define VOLUME_MAX_VALUES ((int64_t)1 << 36)

struct volume {
    int size[3];
    int frames;
    /* From a voxel's indices to the position of its centre in mm: in the patient's RAS, or in the
     * scanner's frame if `in_scanner_frame` is set, as it is for Interfile. */
    double affine[3][4];
    bool in_scanner_frame;
    enum patient_position position; /* what an Interfile header says */
    float *values;                  /* [frame][k][j][i], i fastest; scaled and finite */
};

/* In one frame. */
static inline int64_t volume_voxels(const struct volume *volume)
{
    return (int64_t)volume->size[0] * volume->size[1] * volume->size[2];
}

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
/* Gives a described volume its values, which are not set. */
int volume_allocate(struct volume *volume, struct error *err);
/* Frees values that came from volume_read or volume_allocate; they may be NULL. */
void volume_release(struct volume *volume);
