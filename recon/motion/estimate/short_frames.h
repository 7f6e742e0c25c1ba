/* Quick images of a few seconds each, without correction for the head's attenuation, which would
 * have to know where the head is (Spangler-Bickell et al., Med. Phys. 48, 3031, 2021). */
#pragma once

#include "recon/data/likelihood.h"
#include "recon/motion/estimate/timeline.h"
#include "recon/motion/head.h"

struct short_frames_options {
    const struct layout *layout;
    struct term *efficiency; /* tells which lines are dead */
    struct term *factor;     /* that, with the attenuation of the bed */
    bool may_compress;       /* as in struct sensitivity_options */
    double fov_radius_mm;
    int crown_side;
};

/* Read-only once built. All is borrowed. */
struct short_frames {
    struct short_frames_options options;
    const struct event_source *source;
    struct head_box head;  /* in all its poses */
    struct system *system; /* around the head */
    struct sensitivity *sensitivity;
    struct spare_projector spare;
};

/* Finds the head. Release `frames` in any case. */
int short_frames_build(const struct short_frames_options *options,
                       const struct event_source *source, const struct timeline *timeline,
                       struct short_frames *frames, struct error *err);
void short_frames_release(struct short_frames *frames);

/* Overwrites a host image on the grid of the system. */
int short_frames_reconstruct(struct short_frames *frames, struct interval window, float *image,
                             struct error *err);
