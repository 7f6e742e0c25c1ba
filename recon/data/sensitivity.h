/* The back projection of the factors, G' A' m, for each subset of views and for all of them.
 * It leaves out what scales a whole frame, so the frames of a study can share it. */
#pragma once

#include "recon/model/system.h"
#include "recon/model/term.h"
#include "recon/model/watcher.h"

struct sensitivity_options {
    struct term *factor;
    int subsets;          /* 1 for list mode */
    bool may_compress;    /* with one subset: see sensitivity_compresses */
    int64_t budget_bytes; /* for the subsets' images; beyond it they are streamed */
    struct watcher watcher;
};

struct sensitivity;

/* Covers every crystal pair of the layout, and only the TOF bins that it records. */
int sensitivity_create(const struct system *system, const struct sensitivity_options *options,
                       struct sensitivity **out, struct error *err);
/* With one subset, from the user's image on the host, taken as it is within the field of view. */
int sensitivity_from_image(const struct system *system, const float *image,
                           struct sensitivity **out, struct error *err);
/* Scales the subsets, voxel by voxel, so that they add up to such an image. It takes two more. */
int sensitivity_follow_image(struct sensitivity *sensitivity, const struct system *system,
                             const float *image, struct error *err);
/* With one subset, from A' m of all ranks on the device, which still lacks G'. */
int sensitivity_from_lines(const struct system *system, const float *back, struct sensitivity **out,
                           struct error *err);
void sensitivity_destroy(struct sensitivity *sensitivity);

/* Whether it takes a projection of each TOF bin, which is far slower than one of whole lines. Only
 * the layout's description is read, not its arrays. */
bool sensitivity_needs_tof(const struct layout *layout, float support_radius_mm,
                           bool factor_has_tof);
/* Whether the crystal pairs are so many that sensitivity_compressed.h takes over, if it may. */
bool sensitivity_compresses(const struct layout *layout, bool factor_has_tof);

int sensitivity_subsets(const struct sensitivity *sensitivity);
const float *sensitivity_total(const struct sensitivity *sensitivity);
/* Lasts until the next call. */
const float *sensitivity_subset(struct sensitivity *sensitivity, int subset, struct error *err);
