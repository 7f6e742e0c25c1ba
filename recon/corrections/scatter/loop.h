/* Estimates a frame's scatter, by turns reconstructing a coarse image, following photons from it
 * and fitting their scatter to the counts. One loop serves all frames that have the same mu-maps
 * and factors, and no frame's estimate depends on the one before. */
#pragma once

#include "core/resample.h"
#include "recon/corrections/scatter/coarse_bins.h"
#include "recon/corrections/scatter/fit.h"
#include "recon/corrections/scatter/transport.h"
#include "recon/data/memory.h"

/* The terms are borrowed for the life of the loop; the maps are copied. */
struct scatter_loop_options {
    const struct mu_map *maps;
    int map_count;
    bool maps_end;           /* where their slices do; else the body is taken to go on */
    struct term *factor;     /* the model's: efficiency times attenuation */
    struct term *efficiency; /* the same without attenuation */
    enum scatter_orders orders;
    int64_t decays; /* in the last turn; 0 for as many as suit a frame's counts */
};

struct scatter_loop;

int scatter_loop_create(const struct layout *layout, const struct scatter_loop_options *options,
                        struct scatter_loop **out, struct error *err);
void scatter_loop_destroy(struct scatter_loop *loop);

/* Adds what a loop needs to a workload that is otherwise complete. */
int scatter_loop_add_memory(struct workload *workload, struct error *err);

struct scatter_loop_frame {
    struct coarse_frame counts; /* its background is the model's without scatter: the randoms */
    double scale;               /* times the factor, turns a projection in mm into counts */
    /* Activity beyond the rings, in the image's unit. The first that covers a plane is taken. */
    const struct affine_image *outside;
    int outside_count;
    bool only_image;        /* stop early, with a rough scatter_loop_image and no estimate */
    bool scan_has_none;     /* more counts of the same scan clearly hold no scatter */
    struct watcher watcher; /* after each turn */
};

/* Counts that clearly hold no scatter get none. Those that leave it open follow the scan. */
int scatter_loop_run(struct scatter_loop *loop, const struct scatter_loop_frame *frame,
                     struct scatter_fit *fit, struct error *err);

/* The last frame's scatter, in counts, to add to the background. The term belongs to the loop. */
struct term *scatter_loop_counts(struct scatter_loop *loop);
/* Its coarse image, on the host and in the image's unit, until the next frame. */
struct activity scatter_loop_image(const struct scatter_loop *loop);
