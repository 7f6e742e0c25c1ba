#include "app/report/motion_report.h"

#include "recon/motion/head.h"

enum {
    MOST_DRAWN = 4000
};

/* In RAS, from the frame with the most counts. */
static int find_head(const struct plan *plan, const struct volume *volume, double centre_mm[3],
                     struct error *err)
{
    const struct placed_volume placed = placement_locate(NULL, volume, false);
    struct pool pool = {0};
    float *image = pool_host(&pool, volume_voxels(volume), sizeof *image, err);
    struct head_box head;
    int fullest = 0;

    for (int n = 0; n < plan->frames.count; n++)
        if (plan->frames.items[n].events > plan->frames.items[fullest].events)
            fullest = n;
    if (image)
        placement_to_image(&placed, volume, fullest, image);

    const int rc = image ? head_locate(&placed.grid, image, 1, &head, err) : -1;
    for (int axis = 0; axis < 3 && rc == 0; axis++)
        centre_mm[axis] = head.centre_mm[axis];
    pool_release(&pool);
    return rc;
}

/* Returns the largest displacement while the scanner recorded. */
static double trace(const struct scan *scan, const struct pose_table *table,
                    const double centre_mm[3], struct result *result)
{
    const struct scan_clock *clock = &scan->clock;
    const double first_s = (double)(clock->recorded.start_ms - clock->frames_zero_ms) / 1e3;
    const double last_s = (double)(clock->recorded.end_ms - clock->frames_zero_ms) / 1e3;
    const double to_time_zero_s =
        clock->start_s + (double)(clock->frames_zero_ms - clock->origin_ms) / 1e3;
    const int stride = (int)divide_up(table->count, MOST_DRAWN);
    const struct pose still = pose_identity();
    double largest_mm = 0;

    for (int n = 0, held = 0; n < table->count; n++) {
        const struct pose pose = pose_of_parameters(table->rows[n].values, NULL);
        const double start_s = n > 0 ? fmax(table->rows[n].onset_s, first_s) : first_s;
        const double end_s =
            n + 1 < table->count ? fmin(table->rows[n + 1].onset_s, last_s) : last_s;

        if (end_s <= start_s)
            continue;
        largest_mm = fmax(largest_mm, pose_distance_mm(&still, &pose, centre_mm));
        if (held++ % stride == 0) {
            struct result_pose *drawn = &result->poses[result->pose_count++];

            drawn->start_s = start_s + to_time_zero_s;
            pose_parameters(&pose, centre_mm, drawn->values);
        }
        result->poses[result->pose_count - 1].end_s = end_s + to_time_zero_s;
    }
    return largest_mm;
}

int motion_report_add(const struct plan *plan, const struct pose_table *table,
                      struct result *result, json_t *details, const struct log *log,
                      struct error *err)
{
    const bool is_estimate = settings_estimate_motion(plan->settings);
    char path[PATH_MAX];
    double centre_mm[3];

    result->poses = pool_host(&result->pool, MOST_DRAWN, sizeof *result->poses, err);
    if (!result->poses || find_head(plan, &result->volume, centre_mm, err) ||
        result_path(plan->settings->output.image, RESULT_MOTION, path, err) ||
        poses_write(&result->outputs, path, table, plan->scans->placement.scanner_centre_mm, err))
        return -1;

    const double largest_mm = round(100 * trace(plan->scans, table, centre_mm, result)) / 100;
    if (largest_mm > 0)
        log_info(log, "motion: the head moved by up to %.1f mm", largest_mm);
    else
        log_info(log, "motion: the head lay still");
    if (json_object_set_new(
            details, "Motion",
            json_pack("{s:s, s:i, s:f, s:[f, f, f]}", "Source", is_estimate ? "estimate" : "file",
                      "Poses", table->count, "LargestDisplacementMM", largest_mm, "HeadCentreMM",
                      round(centre_mm[0]), round(centre_mm[1]), round(centre_mm[2]))))
        return error_failure(err, "out of memory");
    return 0;
}
