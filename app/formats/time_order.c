#include "app/formats/time_order.h"

#include <string.h>

enum block_state {
    STATE_UNKNOWN,
    STATE_IN_ORDER,
    STATE_SORTED,
};

_Static_assert(LISTMODE_BLOCK_RECORDS <= UINT16_MAX, "a block's records are numbered in 16 bits");

int time_order_build(struct time_order *order, int64_t records, struct pool *pool,
                     struct error *err)
{
    order->states = pool_host(pool, divide_up(records, LISTMODE_BLOCK_RECORDS), 1, err);
    order->by_time = pool_host(pool, records, sizeof *order->by_time, err);
    return pool->failed ? -1 : 0;
}

/* A radix sort, by as many bytes as the block's span of time has. */
static void sort_records(const double *times_ms, const struct listmode_block *block,
                         uint16_t *by_time)
{
    const int count = (int)block->records;
    uint16_t before[LISTMODE_BLOCK_RECORDS];

    for (int n = 0; n < count; n++)
        by_time[n] = (uint16_t)n;
    for (int shift = 0; (block->max_ms - block->min_ms) >> shift > 0; shift += 8) {
        int starts[256 + 1] = {0};

        memcpy(before, by_time, (size_t)count * sizeof *before);
        for (int n = 0; n < count; n++)
            starts[(((int64_t)times_ms[n] - block->min_ms) >> shift & 255) + 1]++;
        for (int digit = 0; digit < 256; digit++)
            starts[digit + 1] += starts[digit];
        for (int n = 0; n < count; n++)
            by_time[starts[((int64_t)times_ms[before[n]] - block->min_ms) >> shift & 255]++] =
                before[n];
    }
}

static enum block_state examine(const struct time_order *order, const struct listmode_block *block)
{
    double times_ms[LISTMODE_BLOCK_RECORDS];
    int steps_back = 0;

    order->read_times(order->file, block->first_record, (int)block->records, times_ms);
    for (int n = 1; n < block->records; n++)
        steps_back += times_ms[n] < times_ms[n - 1];
    if (steps_back == 0)
        return STATE_IN_ORDER;
    sort_records(times_ms, block, order->by_time + block->first_record);
    return STATE_SORTED;
}

/* How many of the block's records precede a time. `by_time` is NULL if they are in order. */
static int count_before(const struct time_order *order, const struct listmode_block *block,
                        const uint16_t *by_time, int64_t time_ms)
{
    int low = time_ms > block->max_ms ? (int)block->records : 0;
    int high = time_ms <= block->min_ms ? 0 : (int)block->records;

    while (low < high) {
        const int middle = (low + high) / 2;
        double found_ms = 0;

        order->read_times(order->file, block->first_record + (by_time ? by_time[middle] : middle),
                          1, &found_ms);
        if ((int64_t)found_ms < time_ms)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct window_records time_order_find(const struct time_order *order,
                                      const struct listmode_block *block, int64_t start_ms,
                                      int64_t end_ms)
{
    if (block->min_ms >= start_ms && block->max_ms < end_ms)
        return (struct window_records){.count = (int)block->records};

    uint8_t *state = &order->states[block->first_record / LISTMODE_BLOCK_RECORDS];
    if (*state == STATE_UNKNOWN)
        *state = examine(order, block);

    const uint16_t *by_time = *state == STATE_SORTED ? order->by_time + block->first_record : NULL;
    const int first = count_before(order, block, by_time, start_ms);
    return (struct window_records){max_int(0, count_before(order, block, by_time, end_ms) - first),
                                   first, by_time ? by_time + first : NULL};
}

void window_records_list(struct window_records records, uint16_t *in_order)
{
    uint64_t marks[LISTMODE_BLOCK_RECORDS / 64] = {0};

    for (int n = 0; n < records.count; n++)
        marks[records.items[n] / 64] |= (uint64_t)1 << records.items[n] % 64;
    for (int word = 0; word < COUNT_OF(marks); word++)
        for (uint64_t left = marks[word]; left; left &= left - 1)
            *in_order++ = (uint16_t)(64 * word + __builtin_ctzll(left));
}
