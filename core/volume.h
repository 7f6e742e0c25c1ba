/* Volumes: voxels in the order of a file, with an affine that says where they lie. */
#pragma once

#include "core/error.h"

enum patient_position {
    POSITION_UNKNOWN, /* placed like POSITION_HFS */
    POSITION_HFS,
    POSITION_HFP,
    POSITION_FFS,
    POSITION_FFP,
    POSITION_HFDR, /* decubitus right: lying on the right side */
    POSITION_HFDL,
    POSITION_FFDR,
    POSITION_FFDL,
};

/* "HFS" and so on; "" if unknown. */
const char *patient_position_name(enum patient_position position);
/* In any letter case; POSITION_UNKNOWN for any other text. */
enum patient_position patient_position_of_name(const char *name);

static inline bool patient_is_feet_first(enum patient_position position)
{
    return position == POSITION_FFS || position == POSITION_FFP || position == POSITION_FFDR ||
           position == POSITION_FFDL;
}

static inline bool patient_is_prone(enum patient_position position)
{
    return position == POSITION_HFP || position == POSITION_FFP;
}

static inline bool patient_is_on_side(enum patient_position position)
{
    return position >= POSITION_HFDR;
}

static inline bool patient_is_on_left_side(enum patient_position position)
{
    return position == POSITION_HFDL || position == POSITION_FFDL;
}

struct volume {
    int size[3];
    int frames;
    double frame_step_s; /* for writing: from one frame to the next if that is even, else 0 */
    /* From a voxel's indices to the position of its centre in mm: in the patient's RAS, or in the
     * scanner's frame if `in_scanner_frame` is set, as it is for Interfile. */
    double affine[3][4];
    bool in_scanner_frame;
    enum patient_position position; /* what its header or its placement says */
    float *values;                  /* [frame][k][j][i], i fastest; scaled and finite */
};

/* In one frame. */
static inline int64_t volume_voxels(const struct volume *volume)
{
    return (int64_t)volume->size[0] * volume->size[1] * volume->size[2];
}

/* The length of a step along one of the volume's own axes. */
double volume_voxel_mm(const struct volume *volume, int axis);
/* Whether the affine spans space, with sizes and offsets that a grid can hold. */
bool volume_has_place(const struct volume *volume);

/* Gives a described volume its values, which are not set. */
int volume_allocate(struct volume *volume, struct error *err);
/* Frees values that came from volume_read or volume_allocate; they may be NULL. */
void volume_release(struct volume *volume);
