#include "recon/corrections/dead_time.h"

#include "recon/corrections/pair_product.h"

enum {
    RINGS = 64,
    POSITIONS = 504,
    BUCKETS_AROUND = MMR_BUCKETS / MMR_BUCKET_RINGS,
    BUCKET_BLOCKS = 2,
    REACH_MS = 4000, /* two of the scanner's reports */
};

bool dead_time_is_modelled(const struct scanner *scanner)
{
    return scanner->rings == RINGS && scanner->crystals_per_ring == POSITIONS &&
           scanner->shape != SCANNER_TABLE;
}

struct dead_time_model dead_time_model_of(const float *linear, const float *quadratic)
{
    const int rings_in_block = RINGS / MMR_BUCKET_RINGS;
    struct dead_time_model model = {0};

    for (int ring = 0; ring < RINGS; ring++) {
        model.linear[ring / rings_in_block] +=
            (linear ? linear[ring] : -1.1160e-6) / rings_in_block;
        model.quadratic[ring / rings_in_block] +=
            (quadratic ? quadratic[ring] : 4.8832e-13) / rings_in_block;
    }
    return model;
}

double dead_time_live_share(const struct dead_time_model *model, int bucket, double per_s)
{
    const double p = model->linear[bucket / BUCKETS_AROUND];
    const double n = model->quadratic[bucket / BUCKETS_AROUND];
    const double s = per_s / BUCKET_BLOCKS, live = 1 + p * s + n * s * s;

    /* The parabola holds only while it falls. */
    return p + 2 * n * s <= 0 && live > 0 ? live : NAN;
}

struct bucket_mean {
    double weight, live;
    const struct singles_report *latest;
    double until_ms; /* which the sums have reached */
};

static void add_rate(const struct dead_time_model *model, int bucket, double per_s, double time,
                     struct bucket_mean *mean)
{
    if (!(time * per_s > 0))
        return;
    mean->weight += time * per_s;
    mean->live += time * per_s * dead_time_live_share(model, bucket, per_s);
}

static bool finish_means(const struct bucket_mean *means, struct live_shares *live)
{
    double sum = 0;
    int known = 0;

    for (const struct bucket_mean *mean = means; mean < means + MMR_BUCKETS; mean++)
        if (mean->weight > 0) {
            sum += mean->live / mean->weight;
            known++;
        }
    for (int n = 0; n < MMR_BUCKETS; n++)
        live->of_bucket[n] = (float)(means[n].weight > 0 ? means[n].live / means[n].weight
                                     : known > 0         ? sum / known
                                                         : 1);
    return known > 0;
}

bool dead_time_of_rates(const struct dead_time_model *model, const float per_s[MMR_BUCKETS],
                        struct live_shares *live)
{
    struct bucket_mean means[MMR_BUCKETS] = {0};

    for (int n = 0; n < MMR_BUCKETS; n++)
        add_rate(model, n, per_s[n], 1, &means[n]);
    return finish_means(means, live);
}

static int64_t first_report_from(const struct singles_report *reports, int64_t count,
                                 int64_t time_ms)
{
    int64_t low = 0, high = count;

    while (low < high) {
        const int64_t middle = (low + high) / 2;

        if (reports[middle].time_ms < time_ms)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void hold_latest(const struct dead_time_model *model, double until_ms,
                        struct bucket_mean *mean)
{
    if (!mean->latest || until_ms <= mean->until_ms)
        return;
    add_rate(model, mean->latest->bucket, mean->latest->per_s, until_ms - mean->until_ms, mean);
    mean->until_ms = until_ms;
}

/* A rate of 0 is a report that was missed. */
static bool average_reports(const struct dead_time_model *model, const struct singles_report *first,
                            const struct singles_report *end, double start_ms, double end_ms,
                            struct live_shares *live)
{
    struct bucket_mean means[MMR_BUCKETS];

    for (int n = 0; n < MMR_BUCKETS; n++)
        means[n] = (struct bucket_mean){.until_ms = start_ms};
    for (const struct singles_report *report = first; report < end; report++) {
        struct bucket_mean *mean = &means[report->bucket];

        if (report->per_s == 0)
            continue;
        if (mean->latest)
            hold_latest(model, fmin(end_ms, (mean->latest->time_ms + report->time_ms) / 2.0), mean);
        mean->latest = report;
    }
    for (int n = 0; n < MMR_BUCKETS; n++)
        hold_latest(model, end_ms, &means[n]);
    return finish_means(means, live);
}

bool dead_time_of_reports(const struct dead_time_model *model, const struct singles_report *reports,
                          int64_t count, int64_t start_ms, int64_t end_ms, struct live_shares *live)
{
    for (int64_t reach_ms = REACH_MS;; reach_ms *= 4) {
        const int64_t first = first_report_from(reports, count, start_ms - reach_ms);
        const int64_t end = first_report_from(reports, count, end_ms + reach_ms);

        if (average_reports(model, reports + first, reports + end, (double)start_ms, (double)end_ms,
                            live))
            return true;
        if (first == 0 && end == count)
            return false;
    }
}

double dead_time_split(struct live_shares *live)
{
    double mean = 0;

    for (int n = 0; n < MMR_BUCKETS; n++)
        mean += (double)live->of_bucket[n] / MMR_BUCKETS;
    for (int n = 0; n < MMR_BUCKETS; n++)
        live->of_bucket[n] = (float)(live->of_bucket[n] / mean);
    return 1 / (mean * mean);
}

static bool fits_range(const struct live_shares *pattern, const float *low, const float *high)
{
    for (int n = 0; n < MMR_BUCKETS; n++)
        if (fmaxf(high[n], pattern->of_bucket[n]) - fminf(low[n], pattern->of_bucket[n]) >
            2 * DEAD_TIME_PATTERN_TOLERANCE)
            return false;
    return true;
}

int dead_time_share_pattern(const struct live_shares *patterns, int count,
                            struct live_shares *shared, bool *is_even)
{
    struct live_shares low = *patterns, high = *patterns;
    int taken = 1;

    for (; taken < count && fits_range(&patterns[taken], low.of_bucket, high.of_bucket); taken++)
        for (int n = 0; n < MMR_BUCKETS; n++) {
            low.of_bucket[n] = fminf(low.of_bucket[n], patterns[taken].of_bucket[n]);
            high.of_bucket[n] = fmaxf(high.of_bucket[n], patterns[taken].of_bucket[n]);
        }
    *is_even = true;
    for (int n = 0; n < MMR_BUCKETS; n++)
        *is_even &=
            fmaxf(1 - low.of_bucket[n], high.of_bucket[n] - 1) <= DEAD_TIME_PATTERN_TOLERANCE;
    for (int n = 0; n < MMR_BUCKETS; n++)
        shared->of_bucket[n] = *is_even ? 1 : (low.of_bucket[n] + high.of_bucket[n]) / 2;
    return taken;
}

/* A product over pairs is a sum for a bin, so the bins have their own, weighted to give a mean. */
struct live_term {
    struct term term;
    struct term *of_bins, *of_pairs;
    struct pool pool;
};

static int live_views(struct term *term, struct view_range views, float *values, struct error *err)
{
    return term_views(((struct live_term *)term)->of_bins, views, values, err);
}

static int live_events(struct term *term, struct event_span span, float *values, struct error *err)
{
    return term_events(((struct live_term *)term)->of_pairs, span, values, err);
}

static void live_destroy(struct term *term)
{
    struct live_term *live = (struct live_term *)term;

    term_destroy(live->of_bins);
    term_destroy(live->of_pairs);
    OBJECT_DESTROY(live);
}

/* `pairs` starts zeroed, with room for each plane. */
static void fill_mean_weights(const struct sinogram_shape *shape, int *pairs, float *ring_pair)
{
    for (int n = 0; n < RINGS * RINGS; n++) {
        const int plane = sinogram_shape_plane(shape, n / RINGS, n % RINGS);

        if (plane >= 0)
            pairs[plane] += shape->view_mashing;
    }
    for (int n = 0; n < RINGS * RINGS; n++) {
        const int plane = sinogram_shape_plane(shape, n / RINGS, n % RINGS);

        ring_pair[n] = plane >= 0 ? 1.0f / (float)pairs[plane] : 0;
    }
}

int dead_time_term_create(const struct layout *layout, const struct live_shares *live,
                          struct term **out, struct error *err)
{
    static const struct term_ops ops = {
        .views = live_views, .events = live_events, .destroy = live_destroy};
    struct live_term *term = OBJECT_CREATE(err, struct live_term, .term = {&ops, layout, false});

    if (!term)
        return -1;

    float *crystal = pool_host(&term->pool, (int64_t)RINGS * POSITIONS, sizeof *crystal, err);
    float *ring_pair = pool_host(&term->pool, (int64_t)RINGS * RINGS, sizeof *ring_pair, err);
    int *pairs = pool_host(&term->pool, layout->shape.planes, sizeof *pairs, err);
    if (term->pool.failed) {
        live_destroy(&term->term);
        return -1;
    }
    /* Siemens counts a ring from the first real crystal, which is our position 1. */
    for (int n = 0; n < RINGS * POSITIONS; n++)
        crystal[n] =
            live->of_bucket[(n + POSITIONS - 1) % POSITIONS / (POSITIONS / BUCKETS_AROUND) +
                            BUCKETS_AROUND * (n / POSITIONS / (RINGS / MMR_BUCKET_RINGS))];
    fill_mean_weights(&layout->shape, pairs, ring_pair);

    const struct pair_factors of_pairs = {.crystal = crystal, .counts_virtual = true};
    struct pair_factors of_bins = of_pairs;
    of_bins.ring_pair = ring_pair;
    if (pair_product_create(layout, &of_bins, &term->of_bins, err) ||
        pair_product_create(layout, &of_pairs, &term->of_pairs, err)) {
        live_destroy(&term->term);
        return -1;
    }
    *out = &term->term;
    return 0;
}
