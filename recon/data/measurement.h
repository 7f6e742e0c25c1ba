/* Measured counts with their corrections, cut into subsets and ready to be projected: a sinogram
 * or a list of events. It keeps nothing of the model or the source that it was made from. */
#pragma once

#include "projectors/geometry/event_options.h"
#include "recon/data/event_list.h"
#include "recon/data/holdout.h"
#include "recon/data/store.h"
#include "recon/model/model.h"
#include "recon/model/system.h"
#include "recon/model/watcher.h"

/* The event projector of an earlier measurement on the same system. Start it zeroed. */
struct spare_projector {
    struct event_projector *projector;
    int64_t max_events;
    int subsets;
};

/* How the events of a body that moves are brought into the image's pose. */
struct event_motion {
    struct event_poses poses; /* borrowed for the life of the measurement, and of a spare */
    /* Writes the number of each event's pose, as an int32_t. */
    items_maker *read_poses;
    const void *context;
    struct term *factor; /* multiplies the model's, and takes events with their poses; or NULL */
};

struct measurement_options {
    const struct model *model;
    int subsets;
    int64_t budget_bytes; /* on the device; batches beyond it are streamed */
    struct watcher watcher;
    struct holdout holdout;        /* the model describes all the counts, whichever are taken */
    struct spare_projector *spare; /* may be NULL; a list of events takes it if it can */
    struct operator_needs needs;
    const struct event_motion *motion; /* NULL for none; only for a list of events */
};

/* Over all ranks. */
struct measurement_totals {
    double counts;          /* that take part */
    double counts_left_out; /* in dead bins, or outside the layout */
    double dead_bins;       /* 0 in list mode */
    double background;      /* expected counts that do not come from the image; 0 in list mode */
    double log_gain;        /* the sum of counts * log(gain) */
};

/* One batch on the device. The arrays have `count` values, in the order of a projection. */
struct measured {
    struct batch batch;
    int64_t count;
    const void *lines;   /* sorted events */
    const float *counts; /* NULL for events that count once each */
    const float *offset; /* see model_values.h; NULL for zeros; negative for an event left out */
    /* NULL unless they are kept. One serves `factor_repeats` TOF bins; 0 for an event left out. */
    const float *factors;
};

struct measurement {
    const struct system *system;
    struct batching batching;
    bool by_views;       /* its subsets are of views, not of events */
    int64_t most_values; /* in a batch */
    double scale;        /* the model's, times the system's length gain and the share taken */
    bool has_background; /* the model has such a term, or an additive one */
    bool has_weights;    /* its events have */
    int factor_repeats;  /* 0 unless the model's factors are kept */
    struct measurement_totals totals;
    struct store *store;

    int64_t view_bins; /* these two for a sinogram */
    struct sinogram_projector *sinogram_projector;
    struct event_projector *event_projector;
    int64_t max_events; /* of that projector */
};

/* Brings a batch to the device, where it stays until the next is read. An empty one has no arrays.
 *
 * In the store, a batch of views holds its counts and then, if the model has any, its offsets. One
 * of events holds its offsets, its weights if it has any, and then its sorted events. Factors that
 * are kept follow the offsets of views, and precede the events. */
int measurement_read(const struct measurement *data, int index, struct measured *measured,
                     struct error *err);
int measurement_forward(struct measurement *data, const struct measured *measured,
                        const float *image, float *values, struct error *err);
int measurement_back(struct measurement *data, const struct measured *measured, const float *values,
                     float *image, struct error *err);

int sinogram_measurement_create(const struct system *system, struct term *prompts,
                                const struct measurement_options *options, struct measurement **out,
                                struct error *err);

int event_measurement_create(const struct system *system, struct event_list list,
                             const struct measurement_options *options, struct measurement **out,
                             struct error *err);

void measurement_destroy(struct measurement *data);
/* Moves the event projector of data that are about to be destroyed, and may be NULL. */
void measurement_spare(struct measurement *data, struct spare_projector *spare);
void spare_projector_release(struct spare_projector *spare);

/* For both kinds: makes the store, has `fill` write each batch's block and add to the totals,
 * and sums those over the ranks. `begin` may be NULL; it is called once the store exists. */
struct measurement_loader {
    int64_t (*block_bytes)(void *context, struct batch batch);
    int (*begin)(void *context, struct error *err);
    int (*fill)(void *context, int index, void *block, struct error *err);
    void *context;
};

int measurement_load(struct measurement *data, const struct measurement_options *options,
                     const struct measurement_loader *loader, struct error *err);

static inline int64_t event_offset_bytes(struct batch batch)
{
    return store_aligned(batch.count * (int64_t)sizeof(float));
}

static inline int64_t event_factors_at(const struct measurement *data, struct batch batch)
{
    return (1 + data->has_weights) * event_offset_bytes(batch);
}

static inline int64_t event_lines_at(const struct measurement *data, struct batch batch)
{
    return event_factors_at(data, batch) + (data->factor_repeats > 0) * event_offset_bytes(batch);
}

/* In a batch; 0 unless they are kept. */
static inline int64_t measurement_factor_count(const struct measurement *data, struct batch batch)
{
    if (data->factor_repeats == 0)
        return 0;
    return batch.count * (data->by_views ? data->view_bins / data->factor_repeats : 1);
}
