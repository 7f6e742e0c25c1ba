/* The counts of a simulated scan: as terms for a frame, or as streams of events for a bed. */
#pragma once

#include "core/pose.h"
#include "recon/simulation/scene.h"
#include "recon/simulation/stream.h"
#include "recon/simulation/subject.h"

/* Each bed is recorded from 0 to `duration_ms` on a clock of its own, without a pause between. */
struct protocol {
    struct system_options system;
    int beds, frames;
    int32_t duration_ms;
    const double *offsets_mm;            /* by bed */
    const int32_t *edges_ms;             /* frame n lasts from edge n to edge n + 1 */
    const double *dead_time;             /* correction factors, by bed and then by frame */
    bool timed;                          /* otherwise a bed counts as one second */
    double start_s, decay_time_s;        /* after time zero; activities are those at the second */
    double half_life_s, branching_ratio; /* 0 leaves either out */
    double calibration, prompts;         /* the first follows from the second if it is 0 */
    double randoms_fraction, singles_variation;
    double singles_per_s; /* of an mMR's bucket at the highest count rate; 0 loses no counts */
    const struct pair_model *pairs; /* as in struct scene_options */
    bool scatter, solid_angle;
    uint64_t seed; /* below 2^32 */

    /* For the events of one bed. Each pose holds until the next onset, and the first onset is 0.
     * The calibration and the randoms are those of the subject as it is given. */
    const struct pose *poses;
    const int64_t *onsets_ms;
    int pose_count;
};

struct acquired_frame {
    double exposures[SUBJECT_MAX_SOURCES]; /* the sums of the exposures of its milliseconds */
    double randoms;                        /* expected */
};

struct acquired_bed {
    struct scene *scene;
    double responses[SUBJECT_MAX_SOURCES]; /* trues and scatter, for a weight of 1 */
    struct acquired_frame *frames;
    float *singles_per_s; /* of every bucket, for each millisecond; or NULL */
};

struct acquired {
    const struct protocol *protocol;
    const struct subject *subject;
    const struct layout *layout;
    struct acquired_bed *beds;
    double calibration;
    double prompts;       /* expected, in all */
    const float *singles; /* of each crystal; or NULL */
    double *scratch;      /* a value for each millisecond */
    struct pool pool;
};

/* Borrows its arguments. Release the struct in any case. Ask for counts only if `prompts` is
 * positive and finite, which it is not without activity in the field of view. */
int acquire(const struct layout *layout, const struct protocol *protocol,
            const struct subject *subject, struct acquired *acquired, struct error *err);
void acquired_release(struct acquired *acquired);

/* A different one for each bed and each of its streams, from 0. */
uint64_t acquired_seed(const struct acquired *acquired, int bed, int stream);

/* The terms last until this bed is next asked for counts or events. */
int acquired_counts(const struct acquired *acquired, int bed, int frame,
                    struct scene_counts *counts, struct error *err);

/* The rate of a bucket whose losses are those of the whole bed; 0 without singles. */
double acquired_mean_singles(const struct acquired *acquired, int bed);

/* Fills empty streams. `delayeds` may be NULL. */
int acquired_events(const struct acquired *acquired, int bed, struct event_stream *prompts,
                    struct event_stream *delayeds, struct error *err);

/* Overwrites a host image with the true activity of a frame. In the mean of a curve each
 * moment counts by its decay, as it does in a decay-corrected image. */
void acquired_truth(const struct acquired *acquired, int frame, float *image);
