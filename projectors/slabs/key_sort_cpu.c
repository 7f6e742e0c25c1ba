#include "projectors/slabs/key_sort.h"

#include <string.h>

enum {
    DIGIT_BITS = 10,
    DIGITS = 1 << DIGIT_BITS,
    PARTS = 32, /* the threads take one each; their counts fit in the workspace */
};

struct keyed {
    uint64_t *keys;
    uint32_t *order;
};

static void sort_by_digit(struct keyed from, struct keyed to, int64_t count, int shift,
                          int32_t (*next)[DIGITS])
{
    int32_t total = 0;

    memset(next, 0, PARTS * sizeof *next);
#pragma omp parallel for
    for (int part = 0; part < PARTS; part++)
        for (int64_t i = count * part / PARTS; i < count * (part + 1) / PARTS; i++)
            next[part][(from.keys[i] >> shift) % DIGITS]++;
    for (int digit = 0; digit < DIGITS; digit++) {
        for (int part = 0; part < PARTS; part++) {
            total += next[part][digit];
            next[part][digit] = total - next[part][digit];
        }
    }
#pragma omp parallel for
    for (int part = 0; part < PARTS; part++) {
        for (int64_t i = count * part / PARTS; i < count * (part + 1) / PARTS; i++) {
            const int32_t place = next[part][(from.keys[i] >> shift) % DIGITS]++;
            to.keys[place] = from.keys[i];
            to.order[place] = from.order[i];
        }
    }
}

static void find_runs(const struct slab_key_sort *sort, const uint64_t *sorted_keys)
{
    int32_t runs = 0;

    for (int32_t i = 0; i < sort->count; i++) {
        if (runs == 0 || slab_run_key(sorted_keys[i]) != sort->run_keys[runs - 1]) {
            sort->run_keys[runs] = slab_run_key(sorted_keys[i]);
            sort->run_lengths[runs++] = 0;
        }
        sort->run_lengths[runs - 1]++;
    }
    *sort->run_count = runs;
}

void slab_key_sort_cpu(const struct slab_key_sort *sort)
{
    struct keyed from = {sort->keys, sort->order}, to = {sort->spare_keys, sort->spare_order};
    uint64_t varying = 0;

    for (int32_t i = 0; i < sort->count; i++)
        varying |= sort->keys[i] ^ sort->keys[0];
    while (varying != 0) {
        const int shift = __builtin_ctzll(varying);
        const struct keyed sorted = to;

        sort_by_digit(from, to, sort->count, shift, sort->workspace);
        varying &= ~((uint64_t)(DIGITS - 1) << shift);
        to = from;
        from = sorted;
    }
    if (from.order != sort->order)
        memcpy(sort->order, from.order, sort->count * sizeof *from.order);
    find_runs(sort, from.keys);
}
