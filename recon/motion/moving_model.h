/* The model of a head that moves in a scanner that does not.
 *
 * The sensitivity of a voxel in one pose is the scanner's field where the voxel then is, times the
 * share of its lines that get through the head. That share hardly changes with the pose, so it is
 * computed for a few anchors: the mean poses of a frame's groups of stays. */
#pragma once

#include "recon/data/measurement.h"
#include "recon/motion/head_map.h"
#include "recon/motion/scanner_field.h"
#include "recon/study/factors.h"

/* The factors that stay with the scanner. */
struct fixed_factors {
    struct term *efficiency; /* without a frame's pattern of dead time */
    struct term *bed;        /* the attenuation of all maps but the head's; or NULL */
    struct term *product;    /* all of them */
    struct term *steady;     /* the same without that pattern */
    struct mu_map *maps;     /* of `bed` */
    int map_count;
    struct pool pool;
};

/* `head_map` indexes the factors' maps, if they have any. Release `fixed` in any case. */
int fixed_factors_compose(const struct factors *factors, int head_map, struct fixed_factors *fixed,
                          struct error *err);
void fixed_factors_release(struct fixed_factors *fixed);

/* All is borrowed for the life of the model. */
struct moving_model_options {
    const struct system *system;
    const struct factors *factors;
    int head_map;
    struct head_map_options head;
    const struct track *track;
    struct sensitivity_options sensitivity; /* without a factor or a watcher */
    struct scanner_field *field; /* built when first needed, and good for other factors */
};

struct moving_model;

int moving_model_create(const struct moving_model_options *options, struct moving_model **out,
                        struct error *err);
void moving_model_destroy(struct moving_model *model);

/* The model's factor, and the rest of what a list of events needs but for its reader. */
struct term *moving_model_factor(const struct moving_model *model);
struct event_motion moving_model_events(const struct moving_model *model);

int moving_model_sensitivity(struct moving_model *model, struct window window,
                             const struct watcher *watcher, struct sensitivity **out,
                             struct error *err);

/* For scatter: the factors with the head's mean map over the window. They last until the next call
 * that sets `*changed`. NULL on failure. */
const struct factors *moving_model_mean_factors(struct moving_model *model, struct window window,
                                                bool *changed, struct error *err);
