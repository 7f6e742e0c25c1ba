/* The mMR's dead time, from the singles rates of its buckets.
 *
 * A block that counts s singles a second is live for the share 1 + P s + N s^2 of the time, and a
 * crystal pair for the product of its two blocks' shares. */
#pragma once

#include "recon/corrections/singles.h"
#include "recon/model/term.h"

enum {
    MMR_BUCKET_RINGS = 8
};

struct dead_time_model {
    double linear[MMR_BUCKET_RINGS], quadratic[MMR_BUCKET_RINGS]; /* P and N */
};

/* A value for each bucket. */
struct live_shares {
    float of_bucket[MMR_BUCKETS];
};

bool dead_time_is_modelled(const struct scanner *scanner);
/* From a normalisation's P and N for each ring of crystals. If those are NULL, from the values that
 * real normalisations have. */
struct dead_time_model dead_time_model_of(const float *linear, const float *quadratic);

/* NaN for a rate beyond the model's range. */
double dead_time_live_share(const struct dead_time_model *model, int bucket, double per_s);

/* Both give a bucket without a rate the mean of the others, and return false if none has one. */
bool dead_time_of_rates(const struct dead_time_model *model, const float per_s[MMR_BUCKETS],
                        struct live_shares *live);
/* The means over a window that is not empty. Each report holds until halfway to the next, and
 * counts by its rate, as the coincidences do. The reports are in order of time. */
bool dead_time_of_reports(const struct dead_time_model *model, const struct singles_report *reports,
                          int64_t count, int64_t start_ms, int64_t end_ms,
                          struct live_shares *live);

/* Divides the shares by their mean, which leaves their pattern. Returns the factor that corrects
 * for the mean. */
double dead_time_split(struct live_shares *live);

/* Frames that share a pattern share their sensitivity. So a run of frames gets one pattern that is
 * within this of each one's own, in every bucket. */
#define DEAD_TIME_PATTERN_TOLERANCE 0.0025

/* Gives that pattern for as many of the first frames as can share one, and returns how many. It is
 * exactly even if that will do. */
int dead_time_share_pattern(const struct live_shares *patterns, int count,
                            struct live_shares *shared, bool *is_even);

/* A bin gets the mean over its crystal pairs of the product of their two shares. */
int dead_time_term_create(const struct layout *layout, const struct live_shares *live,
                          struct term **out, struct error *err);
