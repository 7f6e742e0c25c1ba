#include "recon/data/thinning.h"

#include <stdlib.h>

enum {
    BLOCK_EVENTS = 1 << 15,
    BLOCKS = 64, /* that are read at once */
};

struct holdout thinning_share(double fraction, int replicate, int seed, int stream)
{
    /* The high bit keeps it apart from the counts that are held out under the same seed. */
    return (struct holdout){.fraction = fraction,
                            .seed = 1ULL << 63 | (uint64_t)stream << 32 | (uint64_t)seed,
                            .held_out = true,
                            .replicate = replicate};
}

/* Moves the taken events of each block to its front, and counts them. */
static void sift_blocks(const struct holdout *share, int64_t count, const int64_t *numbers,
                        struct event *events, int taken[BLOCKS])
{
#pragma omp parallel for
    for (int block = 0; block < BLOCKS; block++) {
        const int64_t first = (int64_t)block * BLOCK_EVENTS;
        int kept = 0;

        for (int64_t i = first; i < min_int64(first + BLOCK_EVENTS, count); i++) {
            events[first + kept] = events[i];
            kept += holdout_takes_event(share, numbers[i]);
        }
        taken[block] = kept;
    }
}

struct event *thinning_take_events(const struct holdout *share,
                                   const struct numbered_events *source, struct pool *pool,
                                   int64_t *count, struct error *err)
{
    const double mean = share->fraction * (double)source->count;
    /* Ten deviations above the mean. */
    const int64_t room = min_int64(source->count, (int64_t)(mean + 10 * sqrt(mean) + 30));
    const int64_t most = min_int64(source->count, (int64_t)BLOCKS * BLOCK_EVENTS);
    struct pool scratch = {0};
    struct event *chunk = pool_host(&scratch, most, sizeof *chunk, err);
    int64_t *numbers = pool_host(&scratch, most, sizeof *numbers, err);
    struct event *events = scratch.failed ? NULL : pool_host(pool, room, sizeof *events, err);

    *count = 0;
    for (int64_t first = 0; events && first < source->count; first += most) {
        const int64_t length = min_int64(most, source->count - first);
        int taken[BLOCKS];

        source->read(source->context, first, length, chunk, numbers);
        sift_blocks(share, length, numbers, chunk, taken);
        for (int64_t block = 0; block < BLOCKS; block++)
            for (int n = 0; n < taken[block] && *count < room; n++)
                events[(*count)++] = chunk[block * BLOCK_EVENTS + n];
    }
    pool_release(&scratch);
    return events;
}

int64_t thinning_compact(const struct holdout *share, int64_t count, float *values)
{
    int64_t taken = 0;

#pragma omp parallel for reduction(+ : taken) if (!values)
    for (int64_t i = 0; i < count; i++) {
        if (values)
            values[taken] = values[i];
        taken += holdout_takes_event(share, i);
    }
    return taken;
}

static int refuse_corrected(struct error *err)
{
    return error_input(err, "data.thin needs counts, but data.prompts has values that are not "
                            "whole numbers; give the uncorrected prompts, or set "
                            "data.thin.fraction to 1");
}

int thinning_deal_weights(const struct holdout *share, int64_t count, float *weights,
                          struct error *err)
{
    for (int64_t i = 0; i < count; i++) {
        struct random random = holdout_stream(share, i);

        if (weights[i] != floorf(weights[i]))
            return refuse_corrected(err);
        weights[i] = (float)holdout_deal(share, &random, weights[i]);
    }
    return 0;
}

struct thinned_term {
    struct term term;
    struct term *counts;
    struct holdout share;
    bool may_scale;
};

static int thinned_views(struct term *term, struct view_range views, float *values,
                         struct error *err)
{
    const struct thinned_term *t = (const struct thinned_term *)term;
    const int64_t view_bins = term_query_count(term, &(struct term_query){.views = {0, 1, 1}});
    bool are_whole = true;

    if (term_views(t->counts, views, values, err) ||
        holdout_deal_views(term->layout->backend, &t->share, views, view_bins, values, &are_whole,
                           err))
        return -1;
    return are_whole || t->may_scale ? 0 : refuse_corrected(err);
}

static void destroy(struct term *term)
{
    free(term);
}

int thinned_term_create(struct term *counts, const struct holdout *share, bool may_scale,
                        struct term **out, struct error *err)
{
    /* Counts are never looked up for events. */
    static const struct term_ops ops = {.views = thinned_views, .destroy = destroy};

    *out = (struct term *)OBJECT_CREATE(
        err, struct thinned_term,
        .term = {.ops = &ops, .layout = counts->layout, .has_tof = counts->has_tof},
        .counts = counts, .share = *share, .may_scale = may_scale);
    return *out ? 0 : -1;
}
