#include "recon/data/thinning.h"

#include <stdlib.h>
#include <string.h>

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
static void sift_blocks(const struct holdout *share, const int64_t *numbers,
                        struct taken_events chunk, int counts[BLOCKS])
{
#pragma omp parallel for
    for (int block = 0; block < BLOCKS; block++) {
        const int64_t first = (int64_t)block * BLOCK_EVENTS;
        int kept = 0;

        for (int64_t i = first; i < min_int64(first + BLOCK_EVENTS, chunk.count); i++) {
            chunk.events[first + kept] = chunk.events[i];
            if (chunk.times_ms)
                chunk.times_ms[first + kept] = chunk.times_ms[i];
            kept += holdout_takes_event(share, numbers[i]);
        }
        counts[block] = kept;
    }
}

static struct taken_events make_room(int64_t room, bool with_times, struct pool *pool,
                                     struct error *err)
{
    return (struct taken_events){0, pool_host(pool, room, sizeof(struct event), err),
                                 with_times ? pool_host(pool, room, sizeof(int32_t), err) : NULL};
}

static void append(struct taken_events *all, struct taken_events chunk, int64_t first,
                   int64_t count)
{
    memcpy(all->events + all->count, chunk.events + first, (size_t)count * sizeof *all->events);
    if (all->times_ms && chunk.times_ms)
        memcpy(all->times_ms + all->count, chunk.times_ms + first, (size_t)count * sizeof(int32_t));
    all->count += count;
}

int thinning_take_events(const struct holdout *share, const struct numbered_events *source,
                         bool with_times, struct pool *pool, struct taken_events *taken,
                         struct error *err)
{
    const double mean = share->fraction * (double)source->count;
    /* Ten deviations above the mean. */
    const int64_t room = min_int64(source->count, (int64_t)(mean + 10 * sqrt(mean) + 30));
    const int64_t most = min_int64(source->count, (int64_t)BLOCKS * BLOCK_EVENTS);
    struct pool scratch = {0};
    struct taken_events chunk = make_room(most, with_times, &scratch, err);
    int64_t *numbers = pool_host(&scratch, most, sizeof *numbers, err);

    *taken = make_room(room, with_times, pool, err);

    const bool failed = scratch.failed || pool->failed;
    for (int64_t first = 0; !failed && first < source->count; first += most) {
        int counts[BLOCKS];

        chunk.count = min_int64(most, source->count - first);
        source->read(source->context, first, chunk.count, chunk.events, numbers, chunk.times_ms);
        sift_blocks(share, numbers, chunk, counts);
        for (int64_t block = 0; block * BLOCK_EVENTS < chunk.count; block++)
            append(taken, chunk, block * BLOCK_EVENTS,
                   min_int64(counts[block], room - taken->count));
    }
    pool_release(&scratch);
    return failed ? -1 : 0;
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
