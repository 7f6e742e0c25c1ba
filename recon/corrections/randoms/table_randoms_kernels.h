#ifndef PETRECON_RECON_CORRECTIONS_RANDOMS_TABLE_RANDOMS_KERNELS_H
#define PETRECON_RECON_CORRECTIONS_RANDOMS_TABLE_RANDOMS_KERNELS_H

#include "core/parallel.h"
#include "projectors/geometry/event.h"

/* Groups are runs of the table, of nearly equal length. */
PORTABLE int first_of_group(int crystals, int groups, int group)
{
    return (int)((int64_t)crystals * group / groups);
}

struct list_fans_args {
    int first_crystal, crystals;
    struct event *events; /* [crystal][partner] */
};

PORTABLE void list_fans_item(const struct list_fans_args *args, int64_t i)
{
    const int row = (int)((uint32_t)i / (uint32_t)args->crystals);
    const struct event event = {{args->first_crystal + row, (int)i - row * args->crystals}, 0};

    args->events[i] = event;
}
PARALLEL_FOR(list_fans)

struct count_partners_args {
    int first_crystal, crystals, groups;
    const float *efficiency; /* [crystal][partner] */
    float *partners;         /* [crystal][group] */
};

PORTABLE void count_partners_item(const struct count_partners_args *args, int64_t i)
{
    const int row = (int)(i / args->groups), group = (int)(i % args->groups);
    const int end = first_of_group(args->crystals, args->groups, group + 1);
    int count = 0;

    for (int other = first_of_group(args->crystals, args->groups, group); other < end; other++)
        count += other != args->first_crystal + row &&
                 args->efficiency[(int64_t)row * args->crystals + other] > 0;
    args->partners[i] = (float)count;
}
PARALLEL_FOR(count_partners)

struct count_table_fans_args {
    const struct event *events;
    const float *efficiency;
    int64_t *fan_counts;
};

PORTABLE void count_table_fans_item(const struct count_table_fans_args *args, int64_t i)
{
    const struct event event = args->events[i];

    if (!(args->efficiency[i] > 0) || event.crystal[0] == event.crystal[1])
        return;
    atomic_add_int64(&args->fan_counts[event.crystal[0]], 1);
    atomic_add_int64(&args->fan_counts[event.crystal[1]], 1);
}
PARALLEL_FOR(count_table_fans)

struct multiply_singles_args {
    const struct event *events;
    const float *singles;
    float *values; /* the efficiencies, which become the randoms */
};

PORTABLE void multiply_singles_item(const struct multiply_singles_args *args, int64_t i)
{
    const struct event event = args->events[i];

    args->values[i] =
        args->values[i] > 0 ? args->singles[event.crystal[0]] * args->singles[event.crystal[1]] : 0;
}
PARALLEL_FOR(multiply_singles)

#endif
