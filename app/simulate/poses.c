#include "app/simulate/poses.h"

#include "app/plan/poses_input.h"

enum {
    MOST_POSES = 100
};

static const double joined_mm = 0.25;

static int check_settings(const struct settings *s, struct error *err)
{
    const struct simulate_settings *simulate = &s->simulate;

    if (simulate->format == SIMULATE_SINOGRAM)
        return settings_error(s, &simulate->format, err,
                              "motion.rigid needs events with their times; set this to \"petlink\" "
                              "or \"events\"");
    if (simulate->bed_offsets_mm.count > 0)
        return settings_error(s, &s->motion.rigid, err, "motion is simulated only for one bed");
    if (simulate->format == SIMULATE_EVENTS && simulate->scatter && !settings_estimate_motion(s))
        return settings_error(s, &simulate->format, err,
                              "the background that is written for each event cannot follow motion; "
                              "set this to \"petlink\", or remove simulate.scatter");
    return 0;
}

/* A run of rows within `radius_mm` of its first takes the pose of its middle one. */
static void join_rows(const struct track *all, double radius_mm, struct track *joined)
{
    joined->count = 0;
    for (int first = 0, end; first < all->count; first = end) {
        end = first + 1;
        while (end < all->count &&
               pose_distance_mm(&all->poses[first], &all->poses[end], (double[3]){0}) <= radius_mm)
            end++;
        joined->onsets_ms[joined->count] = max_int64(all->onsets_ms[first], 0);
        joined->poses[joined->count++] = all->poses[(first + end - 1) / 2];
    }
    joined->onsets_ms[0] = 0;
}

int simulation_plan_poses(const struct planning *planning, struct simulation *simulation,
                          struct error *err)
{
    const struct settings *s = planning->settings;
    struct protocol *protocol = &simulation->protocol;
    struct scan scan = simulation->scan;
    struct pose_table given;
    struct track all, joined;

    if (!s->motion.rigid)
        return 0;
    if (check_settings(s, err))
        return -1;
    if (settings_estimate_motion(s))
        return 0;
    scan.clock.recorded = (struct interval){0, protocol->duration_ms};
    if (poses_input_read(planning, &scan, &given, err) ||
        poses_to_track(&given, &scan, planning->pool, &all, err) ||
        track_allocate(all.count, planning->pool, &joined, err))
        return -1;
    join_rows(&all, joined_mm, &joined);
    for (int n = 1; joined.count > MOST_POSES; n++)
        join_rows(&all, joined_mm * pow(1.2, n), &joined);
    protocol->poses = joined.poses;
    protocol->onsets_ms = joined.onsets_ms;
    protocol->pose_count = joined.count;
    return poses_of_track(&joined, &scan, planning->pool, &simulation->poses, err);
}
