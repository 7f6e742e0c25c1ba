#include "app/job/schedule.h"

#include <stdlib.h>

/* The last stage that serves all frames or beds. Where each has corrections of its own, those cost
 * more to make again than the sensitivity does. */
static enum stage last_shared_stage(const struct settings *settings)
{
    const bool own_corrections = settings->beds.count > 0 ||
                                 settings->corrections.scatter != SCATTER_NONE ||
                                 settings->corrections.randoms != RANDOMS_NONE;

    return own_corrections ? STAGE_CORRECTIONS : STAGE_SENSITIVITY;
}

static int compare_reconstructions(const struct task *a, const struct task *b)
{
    for (enum stage stage = 0; stage <= STAGE_SOLVER; stage++) {
        if (a->point->first_alike[stage] != b->point->first_alike[stage])
            return a->point->first_alike[stage] - b->point->first_alike[stage];
        if (stage == last_shared_stage(a->point->settings) && a->part != b->part)
            return a->part - b->part;
    }
    return 0;
}

static int compare_tasks(const void *first, const void *second)
{
    const struct task *a = first, *b = second;
    const int order = compare_reconstructions(a, b);
    const int more = a->point->settings->recon.iterations - b->point->settings->recon.iterations;

    return order != 0 ? order : more != 0 ? more : a->point->index - b->point->index;
}

int schedule_create(struct point *points, int point_count, struct pool *pool,
                    struct schedule *schedule, struct error *err)
{
    int64_t count = 0;

    for (int n = 0; n < point_count; n++)
        count += points[n].parts;
    *schedule = (struct schedule){pool_host(pool, count, sizeof *schedule->tasks, err), 0};
    if (!schedule->tasks)
        return -1;
    for (int n = 0; n < point_count; n++)
        for (int part = 0; part < points[n].parts; part++)
            schedule->tasks[schedule->count++] = (struct task){&points[n], part};
    qsort(schedule->tasks, (size_t)count, sizeof *schedule->tasks, compare_tasks);
    return 0;
}

static bool begins_reconstruction(struct schedule schedule, int n)
{
    return n == 0 || compare_reconstructions(&schedule.tasks[n - 1], &schedule.tasks[n]) != 0;
}

int schedule_reconstructions(struct schedule schedule)
{
    int count = 0;

    for (int n = 0; n < schedule.count; n++)
        count += begins_reconstruction(schedule, n);
    return count;
}

struct schedule schedule_share(struct schedule schedule, int index, int count)
{
    const int reconstructions = schedule_reconstructions(schedule);
    const bool whole = reconstructions >= count;
    const int units = whole ? reconstructions : schedule.count;
    struct schedule share = {schedule.tasks, 0};
    int64_t unit = -1;

    for (int n = 0; n < schedule.count; n++) {
        unit += !whole || begins_reconstruction(schedule, n);
        if (unit * count / units == index && share.count++ == 0)
            share.tasks = &schedule.tasks[n];
    }
    return share;
}
