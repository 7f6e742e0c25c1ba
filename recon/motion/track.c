#include "recon/motion/track.h"

#include "recon/corrections/decay.h"

int track_allocate(int count, struct pool *pool, struct track *track, struct error *err)
{
    track->onsets_ms = pool_host(pool, count, sizeof *track->onsets_ms, err);
    track->poses = pool_host(pool, count, sizeof *track->poses, err);
    track->count = pool->failed ? 0 : count;
    return pool->failed ? -1 : 0;
}

bool track_is_still(const struct track *track)
{
    for (int n = 0; n < track->count; n++)
        if (!pose_is_identity(&track->poses[n]))
            return false;
    return true;
}

int track_row_at(const struct track *track, int64_t time_ms)
{
    int low = 0, high = track->count - 1;

    while (low < high) {
        const int middle = (low + high + 1) / 2;

        if (track->onsets_ms[middle] <= time_ms)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

static struct interval row_interval(const struct track *track, int row)
{
    return (struct interval){row > 0 ? track->onsets_ms[row] : INT64_MIN,
                             row + 1 < track->count ? track->onsets_ms[row + 1] : INT64_MAX};
}

/* Most events have the row of the one before. */
void track_find_rows(const struct track *track, int64_t origin_ms, int32_t *values, int64_t count)
{
#pragma omp parallel
    {
        struct interval holds = {0};
        int row = 0;

#pragma omp for
        for (int64_t i = 0; i < count; i++) {
            const int64_t time_ms = origin_ms + values[i];

            if (time_ms < holds.start_ms || time_ms >= holds.end_ms) {
                row = track_row_at(track, time_ms);
                holds = row_interval(track, row);
            }
            values[i] = row;
        }
    }
}

/* Of the time that two intervals share, in ms at the activity of `origin_ms`. */
static double decays_in(struct interval a, struct interval b, int64_t origin_ms, double half_life_s)
{
    const int64_t start_ms = max_int64(a.start_ms, b.start_ms);
    const double length_ms = (double)(min_int64(a.end_ms, b.end_ms) - start_ms);

    if (length_ms <= 0 || half_life_s == 0)
        return fmax(length_ms, 0);
    return length_ms *
           decay_frame_mean(half_life_s, (double)(start_ms - origin_ms) / 1e3, length_ms / 1e3);
}

int track_stays(const struct track *track, const struct window *window, struct pool *pool,
                struct stays *stays, struct error *err)
{
    const struct interval time = window->time;
    const int first = track_row_at(track, time.start_ms);
    const int last = max_int(first, track_row_at(track, time.end_ms - 1));
    double total = 0;

    *stays = (struct stays){pool_host(pool, last - first + 1, sizeof *stays->items, err), 0};
    if (!stays->items)
        return -1;
    for (int row = first; row <= last; row++) {
        const struct interval whole = row_interval(track, row);
        const struct interval held = {max_int64(whole.start_ms, time.start_ms),
                                      min_int64(whole.end_ms, time.end_ms)};
        const double all = decays_in(held, held, time.start_ms, window->half_life_s);
        double decays = all;

        for (int64_t n = 0; n < window->gap_count && window->gaps[n].start_ms < held.end_ms; n++)
            decays -= decays_in(held, window->gaps[n], time.start_ms, window->half_life_s);
        if (decays > 1e-9 * all) {
            stays->items[stays->count++] =
                (struct stay){.pose = track->poses[row], .share = decays};
            total += decays;
        }
    }
    for (int n = 0; n < stays->count; n++)
        stays->items[n].share /= total;
    if (stays->count == 0)
        stays->items[stays->count++] = (struct stay){.pose = track->poses[first], .share = 1};
    return 0;
}

/* Gives each group its first member's pose. Returns false if there are too many. */
static bool gather(struct stays stays, const double centre_mm[3], double radius_mm, int most,
                   struct stays *groups)
{
    groups->count = 0;
    for (struct stay *stay = stays.items; stay < stays.items + stays.count; stay++) {
        int group = groups->count - 1;

        while (group >= 0 &&
               pose_distance_mm(&groups->items[group].pose, &stay->pose, centre_mm) > radius_mm)
            group--;
        if (group < 0 && groups->count == most)
            return false;
        if (group < 0)
            groups->items[group = groups->count++] = (struct stay){.pose = stay->pose};
        groups->items[group].share += stay->share;
        stay->group = group;
    }
    return true;
}

int stays_merge(struct stays stays, const double centre_mm[3], double radius_mm, int most,
                struct pool *pool, struct stays *groups, struct error *err)
{
    double(*means)[POSE_PARAMETERS] = pool_host(pool, most, sizeof *means, err);

    groups->items = pool_host(pool, most, sizeof *groups->items, err);
    if (pool->failed)
        return -1;
    while (!gather(stays, centre_mm, radius_mm, most, groups))
        radius_mm *= 1.3;
    for (const struct stay *stay = stays.items; stay < stays.items + stays.count; stay++) {
        const struct stay *group = &groups->items[stay->group];
        const struct pose from_first = pose_compose(pose_invert(group->pose), stay->pose);
        double parameters[POSE_PARAMETERS];

        pose_parameters(&from_first, centre_mm, parameters);
        for (int k = 0; k < POSE_PARAMETERS; k++)
            means[stay->group][k] += parameters[k] * stay->share / group->share;
    }
    for (int n = 0; n < groups->count; n++)
        groups->items[n].pose =
            pose_compose(groups->items[n].pose, pose_of_parameters(means[n], centre_mm));
    return 0;
}
