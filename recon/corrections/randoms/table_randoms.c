/* A crystal's expected delayeds are its rate times the sum of its partners' rates. That sum would
 * take all pairs in every iteration, so the partners are counted once, group by group, and each
 * stands in with its group's mean rate. */
#include "recon/corrections/randoms/table_randoms.h"

#include "recon/corrections/randoms/table_randoms_kernels.h"

enum {
    MOST_GROUPS = 256,
    FEWEST_IN_GROUP = 8,
    CHUNK_PAIRS = 1 << 20,
    ITERATIONS = 20,
};

struct table_randoms {
    struct term *efficiency;
    int crystals, groups;
    int64_t *fan_counts; /* on the device; the rest is on the host */
    int64_t *host_counts;
    float *partners; /* [crystal][group] */
    double *counts, *exposure, *rate;
    float *singles;
    struct pool pool;
};

static int group_start(const struct table_randoms *r, int group)
{
    return first_of_group(r->crystals, r->groups, group);
}

static int count_all_partners(struct table_randoms *r, struct error *err)
{
    struct backend *backend = r->pool.backend;
    const int64_t rows = max_int(1, min_int(r->crystals, CHUNK_PAIRS / r->crystals));
    struct pool pool = {.backend = backend};
    struct event *events = pool_alloc(&pool, rows * r->crystals, sizeof *events, err);
    float *efficiency = pool_alloc(&pool, rows * r->crystals, sizeof *efficiency, err);
    float *partners = pool_alloc(&pool, rows * r->groups, sizeof *partners, err);
    int rc = pool.failed ? -1 : 0;

    for (int first = 0; first < r->crystals && rc == 0; first += (int)rows) {
        const int64_t count = min_int64(rows, r->crystals - first);
        const struct event_span span = {events, 0, count * r->crystals};
        const struct count_partners_args args = {first, r->crystals, r->groups, efficiency,
                                                 partners};

        if (list_fans_run(backend, span.count, &(struct list_fans_args){first, r->crystals, events},
                          err) ||
            term_events(r->efficiency, span, efficiency, err) ||
            count_partners_run(backend, count * r->groups, &args, err))
            rc = -1;
        else
            rc = backend_download(backend, r->partners + (int64_t)first * r->groups, partners,
                                  count * r->groups, sizeof *partners, err);
    }
    pool_release(&pool);
    return rc;
}

int table_randoms_create(struct term *efficiency, struct table_randoms **out, struct error *err)
{
    struct table_randoms *r = OBJECT_CREATE(err, struct table_randoms, .efficiency = efficiency,
                                            .pool.backend = efficiency->layout->backend);

    if (!r)
        return -1;
    r->crystals = scanner_crystals(&efficiency->layout->scanner);
    r->groups = max_int(1, min_int(MOST_GROUPS, r->crystals / FEWEST_IN_GROUP));
    r->fan_counts = pool_alloc(&r->pool, r->crystals, sizeof *r->fan_counts, err);
    r->host_counts = pool_host(&r->pool, r->crystals, sizeof *r->host_counts, err);
    r->partners = pool_host(&r->pool, (int64_t)r->crystals * r->groups, sizeof(float), err);
    r->counts = pool_host(&r->pool, r->crystals, sizeof *r->counts, err);
    r->exposure = pool_host(&r->pool, r->crystals, sizeof *r->exposure, err);
    r->rate = pool_host(&r->pool, r->crystals, sizeof *r->rate, err);
    r->singles = pool_host(&r->pool, r->crystals, sizeof *r->singles, err);
    if (r->pool.failed || count_all_partners(r, err)) {
        table_randoms_destroy(r);
        return -1;
    }
    *out = r;
    return 0;
}

void table_randoms_destroy(struct table_randoms *randoms)
{
    OBJECT_DESTROY(randoms);
}

int table_randoms_add(struct table_randoms *randoms, const struct event *events, int64_t count,
                      struct error *err)
{
    struct pool pool = {.backend = randoms->pool.backend};
    float *efficiency = pool_alloc(&pool, count, sizeof *efficiency, err);
    const struct count_table_fans_args args = {events, efficiency, randoms->fan_counts};
    int rc = efficiency ? 0 : -1;

    if (rc == 0)
        rc = term_events(randoms->efficiency, (struct event_span){events, 0, count}, efficiency,
                         err);
    if (rc == 0)
        rc = count_table_fans_run(pool.backend, count, &args, err);
    pool_release(&pool);
    return rc;
}

/* Sums the partners' rates for each crystal. A dead crystal has a rate of 0, and no partners. */
static void sum_partners(const struct table_randoms *r)
{
    double mean[MOST_GROUPS];

    for (int group = 0; group < r->groups; group++) {
        double sum = 0, live = 0;

        for (int n = group_start(r, group); n < group_start(r, group + 1); n++) {
            sum += r->rate[n];
            live += r->rate[n] > 0;
        }
        mean[group] = sum / fmax(live, 1);
    }
#pragma omp parallel for if (r->crystals > 4096)
    for (int n = 0; n < r->crystals; n++) {
        r->exposure[n] = 0;
        for (int group = 0; group < r->groups; group++)
            r->exposure[n] += r->partners[(int64_t)n * r->groups + group] * mean[group];
    }
}

/* How many counts the expectations are worth against the data: the inverse of the relative variance
 * that Poisson noise does not explain. `expected` has been scaled to the total. */
static double prior_counts(const double *counts, const double *expected, int count)
{
    double excess = 0, squares = 0, live = 0;

    for (int n = 0; n < count; n++)
        live += expected[n] > 0;
    for (int n = 0; n < count; n++) {
        excess += pow(counts[n] - expected[n], 2) * live / fmax(live - 1, 1) - counts[n];
        squares += expected[n] * expected[n];
    }
    return squares / fmax(excess, 1e-9 * squares);
}

/* Each estimate is the mean of a gamma distribution, given the counts. */
static void update_rates(const struct table_randoms *r, double total)
{
    double counts[MOST_GROUPS] = {0}, expected[MOST_GROUPS] = {0}, level[MOST_GROUPS], sum = 0;

    for (int group = 0; group < r->groups; group++)
        for (int n = group_start(r, group); n < group_start(r, group + 1); n++) {
            counts[group] += r->counts[n];
            expected[group] += r->exposure[n];
            sum += r->exposure[n];
        }
    for (int group = 0; group < r->groups; group++)
        expected[group] *= total / sum;

    const double of_groups = prior_counts(counts, expected, r->groups);
    for (int group = 0; group < r->groups; group++) {
        level[group] = total / sum * (counts[group] + of_groups) / (expected[group] + of_groups);
        for (int n = group_start(r, group); n < group_start(r, group + 1); n++)
            r->exposure[n] *= level[group];
    }

    /* Half a step, because a crystal's partners make the other half. */
    const double of_crystals = prior_counts(r->counts, r->exposure, r->crystals);
    for (int group = 0; group < r->groups; group++)
        for (int n = group_start(r, group); n < group_start(r, group + 1); n++)
            r->rate[n] = sqrt(r->rate[n] * level[group] * (r->counts[n] + of_crystals) /
                              (r->exposure[n] + of_crystals));
}

/* Returns the number of delayeds. */
static double fit_singles(const struct table_randoms *r)
{
    double total = 0, expected = 0;

    for (int n = 0; n < r->crystals; n++) {
        total += r->counts[n] = (double)r->host_counts[n];
        r->rate[n] = 1;
    }
    sum_partners(r);
    for (int n = 0; n < r->crystals; n++)
        r->rate[n] = r->exposure[n] > 0 && total > 0;
    for (int iteration = 0; iteration < ITERATIONS && total > 0; iteration++) {
        sum_partners(r);
        update_rates(r, total);
    }
    sum_partners(r);
    for (int n = 0; n < r->crystals; n++)
        expected += r->rate[n] * r->exposure[n];
    for (int n = 0; n < r->crystals; n++)
        r->singles[n] = total > 0 ? (float)(r->rate[n] * sqrt(total / expected)) : 0;
    return total / 2;
}

struct singles_term {
    struct term term;
    struct term *efficiency;
    const float *singles;
    struct pool pool;
};

static int evaluate(struct term *term, struct event_span span, float *values, struct error *err)
{
    const struct singles_term *own = (const struct singles_term *)term;
    const struct multiply_singles_args args = {span.events, own->singles, values};

    if (term_events(own->efficiency, span, values, err))
        return -1;
    return multiply_singles_run(term->layout->backend, span.count, &args, err);
}

static void destroy(struct term *term)
{
    OBJECT_DESTROY((struct singles_term *)term);
}

int table_randoms_fit(struct table_randoms *r, struct term **out, double *total, struct error *err)
{
    static const struct term_ops ops = {
        .views = term_of_table_views, .events = evaluate, .destroy = destroy};
    struct backend *backend = r->pool.backend;

    if (backend_download(backend, r->host_counts, r->fan_counts, r->crystals, sizeof(int64_t),
                         err) ||
        backend_zero(backend, r->fan_counts, r->crystals, sizeof(int64_t), err))
        return -1;
    *total = fit_singles(r);

    struct singles_term *own = OBJECT_CREATE(err, struct singles_term,
                                             .term = {.ops = &ops, .layout = r->efficiency->layout},
                                             .efficiency = r->efficiency, .pool.backend = backend);
    if (!own)
        return -1;
    own->singles = pool_upload(&own->pool, r->singles, r->crystals, sizeof *r->singles, err);
    if (!own->singles) {
        destroy(&own->term);
        return -1;
    }
    *out = &own->term;
    return 0;
}
