/* Blocks of dead time give the share of the time that each detection bin, and each pair of modules,
 * was alive. An empty list stands for ones, so it is the losses that are summed. */
#include "app/formats/petsird/petsird.h"

/* Of the fractions that are not 0, which marks what never records. */
struct mean {
    double sum, count;
};

static int take_fraction(struct yardl_list *list, struct mean *mean, double *fraction,
                         struct error *err)
{
    *fraction = yardl_number(yardl_next(list));
    if (!(*fraction >= 0 && *fraction <= 1.001))
        return error_input(err, "it has a live fraction of %g; that must be 0 to 1", *fraction);
    mean->sum += *fraction;
    mean->count += *fraction > 0;
    return 0;
}

static double mean_of(struct mean mean)
{
    return mean.count > 0 ? mean.sum / mean.count : 1;
}

static int add_bins(const struct live_sums *sums, const struct petsird *p, struct yardl_value all,
                    double weight_ms, struct mean *mean, struct error *err)
{
    for (int t = 0; t < p->type_count; t++) {
        struct yardl_list list = yardl_items(yardl_item(all, t));
        double *loss = sums->bin_loss + p->types[t].first_bin, fraction = 1;

        if (list.count != 0 && list.count != module_type_bins(&p->types[t]))
            return error_input(err, "it has %lld live fractions for %d detection bins",
                               (long long)list.count, module_type_bins(&p->types[t]));
        for (; list.count > 0; loss++) {
            if (take_fraction(&list, mean, &fraction, err))
                return -1;
            *loss += weight_ms * (1 - fraction);
        }
    }
    return 0;
}

/* Since 0.10 the schema wraps the matrix in an array, which we take to have one item. */
static struct yardl_list matrix_of(struct yardl_value value)
{
    const struct yardl_list outer = yardl_items(value);
    const struct yardl_type *item = outer.next.type;
    const bool wrapped =
        outer.count == 1 && item->kind == YARDL_LIST && item->item->kind == YARDL_LIST;

    return wrapped ? yardl_items(outer.next) : outer;
}

static int prepare_pairs(struct live_sums *sums, const struct petsird *p, struct pool *pool,
                         struct error *err)
{
    const int64_t pairs = triangle_size(p->modules);

    if (sums->pair_loss)
        return 0;
    if (petsird_check_pairing(p, err))
        return -1;
    sums->pair_loss = pool_host(pool, pairs, sizeof *sums->pair_loss, err);
    sums->block_pairs = pool_host(pool, pairs, sizeof *sums->block_pairs, err);
    if (!sums->pair_loss || !sums->block_pairs)
        return -1;
    for (int64_t n = 0; n < pairs; n++)
        sums->block_pairs[n] = -1;
    return 0;
}

/* A square matrix may have zeros in either triangle, so a pair takes the greater of its two. */
static int read_matrix(const struct live_sums *sums, const struct module_type *first,
                       const struct module_type *second, struct yardl_list matrix,
                       struct mean *mean, struct error *err)
{
    bool fits = yardl_rows(&matrix) == first->modules;

    for (int m1 = 0; fits && m1 < first->modules; m1++) {
        struct yardl_list row = yardl_next_row(&matrix);
        double fraction = 1;

        fits = row.count == second->modules || (first == second && row.count == m1 + 1);
        for (int m2 = 0; fits && row.count > 0; m2++) {
            float *slot = &sums->block_pairs[triangle_index(first->first_module + m1,
                                                            second->first_module + m2)];

            if (take_fraction(&row, mean, &fraction, err))
                return -1;
            *slot = fmaxf(*slot, (float)fraction);
        }
    }
    if (!fits)
        return error_input(err, "its live fractions do not fit %d x %d modules", first->modules,
                           second->modules);
    return 0;
}

static int add_pairs(struct live_sums *sums, const struct petsird *p, struct yardl_value all,
                     double weight_ms, struct mean *mean, struct pool *pool, struct error *err)
{
    const int types = p->type_count;
    bool any = false;

    for (int n = 0; n < types * types; n++) {
        const struct yardl_list matrix =
            matrix_of(yardl_item(yardl_item(all, n / types), n % types));

        if (matrix.count == 0)
            continue;
        if (prepare_pairs(sums, p, pool, err) ||
            read_matrix(sums, &p->types[n / types], &p->types[n % types], matrix, mean, err))
            return -1;
        any = true;
    }
    for (int64_t n = 0; any && n < triangle_size(p->modules); n++) {
        if (sums->block_pairs[n] >= 0)
            sums->pair_loss[n] += weight_ms * (1 - sums->block_pairs[n]);
        sums->block_pairs[n] = -1;
    }
    return 0;
}

static int make_room(struct live_sums *sums, const struct petsird *p, struct pool *pool,
                     struct error *err)
{
    if (!sums->bin_loss)
        sums->bin_loss = pool_host(pool, p->bins, sizeof *sums->bin_loss, err);
    if (sums->count == sums->capacity) {
        const struct live_interval *old = sums->intervals;

        sums->capacity = max_int64(64, 2 * sums->capacity);
        sums->intervals = pool_host(pool, sums->capacity, sizeof *old, err);
        if (old && sums->intervals)
            memcpy(sums->intervals, old, (size_t)sums->count * sizeof *old);
    }
    return sums->bin_loss && sums->intervals ? 0 : -1;
}

int live_sums_add(struct live_sums *sums, const struct petsird *p, struct yardl_value block,
                  struct pool *pool, struct error *err)
{
    const struct yardl_value all = yardl_field(block, "aliveTimeFractions");
    struct yardl_value pairs = yardl_field(all, "modulePairAliveTimeFractions");
    struct live_interval interval = {0};
    struct mean of_bins = {0}, of_pairs = {0};

    if (!pairs.type)
        pairs = yardl_field(all, "moduleCoincidenceAliveTimeFractions");
    if (make_room(sums, p, pool, err) ||
        petsird_read_interval(yardl_field(block, "timeInterval"), &interval.start_ms,
                              &interval.end_ms, err))
        return -1;

    const double weight_ms = (double)(interval.end_ms - interval.start_ms);
    if (add_bins(sums, p, yardl_field(all, "singlesAliveTimeFractions"), weight_ms, &of_bins, err))
        return -1;
    if (add_pairs(sums, p, pairs, weight_ms, &of_pairs, pool, err))
        return -1;
    interval.bin = mean_of(of_bins);
    interval.module_pair = mean_of(of_pairs);
    sums->intervals[sums->count++] = interval;
    sums->weight_ms += weight_ms;
    return 0;
}

static const float *live_shares(const double *loss, int64_t count, double weight_ms,
                                struct pool *pool, struct error *err)
{
    float *shares = loss ? pool_host(pool, count, sizeof *shares, err) : NULL;

    for (int64_t n = 0; shares && n < count; n++)
        shares[n] = (float)fmax(0, 1 - loss[n] / weight_ms);
    return shares;
}

int live_sums_finish(const struct live_sums *sums, const struct petsird *p, struct pool *pool,
                     const struct live_time **out, struct error *err)
{
    if (sums->count == 0)
        return 0;

    struct live_time *live = pool_host(pool, 1, sizeof *live, err);
    if (!live)
        return -1;
    *live =
        (struct live_time){.bin = live_shares(sums->bin_loss, p->bins, sums->weight_ms, pool, err),
                           .module_pair = live_shares(sums->pair_loss, triangle_size(p->modules),
                                                      sums->weight_ms, pool, err),
                           .intervals = sums->intervals,
                           .interval_count = sums->count};
    *out = live;
    return pool->failed ? -1 : 0;
}
