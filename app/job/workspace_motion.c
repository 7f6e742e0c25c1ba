#include "app/job/workspace_private.h"

#include "recon/motion/estimate/estimate.h"
#include "recon/study/field.h"

#include <string.h>

/* Any window of a scan's prompts. */
struct windows {
    const struct plan *plan;
    const struct layout *layout;
    struct counts_input input;
    struct counts counts;
};

static int open_window(void *context, struct interval window, struct timed_list *events,
                       struct error *err)
{
    struct windows *windows = context;
    const struct scan *scan = windows->plan->scans;
    const struct frame frame = {.start_ms = window.start_ms, .end_ms = window.end_ms};

    counts_input_close(&windows->input);
    if (counts_input_open(windows->plan, &(struct part){.scan = scan, .frame = &frame},
                          ROLE_PROMPTS, windows->layout, &windows->input, NULL, err))
        return -1;
    counts_list(&windows->input.events, 0, scan->tof_mashing, &windows->counts);
    *events = (struct timed_list){windows->counts.list, counts_input_times, &windows->input};
    return 0;
}

static int estimate_here(struct workspace *w, const struct plan *plan, struct watcher watcher,
                         struct pool *pool, struct estimate *estimate, struct error *err)
{
    const struct scan *scan = plan->scans;
    struct windows windows = {.plan = plan, .layout = w->layout};
    const struct event_source source = {scan->clock.recorded, open_window, &windows};
    struct fixed_factors fixed;
    int rc = fixed_factors_compose(&w->inputs.factors, w->maps.patient, &fixed, err);
    const struct estimate_options options = {
        .frames = {.layout = w->layout,
                   .efficiency = fixed.efficiency,
                   .factor = fixed.steady,
                   .may_compress = true,
                   .crown_side = scan_crown_side(scan),
                   .fov_radius_mm = field_radius_mm(&scan->model.geometry, &scan->shape)},
        .frame_events = plan->motion.frame_events,
        .watcher = watcher};

    if (rc == 0)
        rc = estimate_motion(&options, &source, pool, estimate, err);
    counts_input_close(&windows.input);
    fixed_factors_release(&fixed);
    if (rc != 0 && err->kind == ERROR_INPUT)
        return settings_context(plan->settings, &plan->settings->motion.rigid, err);
    return rc;
}

/* Ranks on unlike devices could cut the poses into different pieces, so the first speaks for all.
 */
static int share_table(const struct ranks *ranks, struct pool *pool, struct pose_table *table,
                       struct error *err)
{
    double count = ranks->index == 0 ? table->count : 0;

    if (ranks_sum_numbers(ranks, &count, 1, err))
        return -1;
    if (ranks->index > 0)
        *table = (struct pose_table){pool_host(pool, (int64_t)count, sizeof *table->rows, err),
                                     (int)count};
    for (int n = 0; table->rows && n < table->count; n++)
        if (ranks_sum_numbers(ranks, &table->rows[n].onset_s, 1, err) ||
            ranks_sum_numbers(ranks, table->rows[n].values, POSE_PARAMETERS, err))
            return -1;
    return table->rows ? 0 : -1;
}

/* The estimate goes through its table, so that the file which is written gives the same image. */
static int estimate_poses(struct workspace *w, const struct plan *plan, struct error *err)
{
    struct workspace_motion *motion = &w->motion;
    struct estimate estimate;

    if (estimate_here(w, plan, steps_begin(&w->steps, "motion"), &motion->pool, &estimate, err) ||
        poses_of_track(&estimate.track, plan->scans, &motion->pool, &motion->table, err) ||
        share_table(&w->ranks, &motion->pool, &motion->table, err) ||
        poses_to_track(&motion->table, plan->scans, &motion->pool, &motion->track, err))
        return -1;
    if (estimate.lost_share > 0.25)
        return settings_error(plan->settings, &plan->settings->motion.frame_counts, err,
                              "%d of the %d short frames could not be registered; raise this from "
                              "%lld, or give motion.rigid a file of poses",
                              estimate.lost_frames, estimate.frames,
                              (long long)plan->motion.frame_events);
    if (estimate.lost_frames > 0)
        diagnostics_note(
            &w->diagnostics[STAGE_CORRECTIONS], "motion-frames-lost", "motion.rigid",
            "%d of the %d short frames could not be registered, and keep a neighbour's "
            "pose",
            estimate.lost_frames, estimate.frames);
    if (estimate.held_moves > 0)
        diagnostics_note(&w->diagnostics[STAGE_CORRECTIONS], "motion-symmetry", "motion.rigid",
                         "the head looks the same after %d of the 6 ways to move, as a ball does "
                         "after a turn; the poses leave those out",
                         estimate.held_moves);
    return steps_end(&w->steps, err);
}

int motion_find_poses(struct workspace *w, const struct plan *plan, struct error *err)
{
    struct workspace_motion *motion = &w->motion;
    const struct pose_table *given = &plan->motion.table;

    if (!plan->settings->motion.rigid || motion->table.count > 0)
        return 0;
    if (given->count == 0 && estimate_poses(w, plan, err)) {
        motion_forget_poses(motion);
        return -1;
    }
    /* A workspace outlives the plans that it serves. */
    if (given->count > 0) {
        motion->table.rows = pool_host(&motion->pool, given->count, sizeof *given->rows, err);
        if (!motion->table.rows ||
            poses_to_track(given, plan->scans, &motion->pool, &motion->track, err))
            return -1;
        memcpy(motion->table.rows, given->rows, (size_t)given->count * sizeof *given->rows);
        motion->table.count = given->count;
    }
    motion->is_moving = !track_is_still(&motion->track);
    return 0;
}

int motion_load_model(struct workspace *w, const struct plan *plan, struct error *err)
{
    if (motion_find_poses(w, plan, err))
        return -1;
    if (!w->motion.is_moving || w->motion.model)
        return 0;

    const struct moving_model_options options = {
        .system = w->system,
        .factors = &w->inputs.factors,
        .head_map = w->maps.patient,
        .head = {scan_crown_side(plan->scans), plan->settings->data.mu_map_ends == MAP_ENDS_AIR},
        .track = &w->motion.track,
        .sensitivity = {.subsets = 1, .may_compress = !plan->settings->projector.exact_sensitivity},
        .field = &w->motion.field};
    return moving_model_create(&options, &w->motion.model, err);
}

struct window motion_window(const struct part *part)
{
    const struct listmode_summary *summary = listmode_summary(part->scan->events);

    return (struct window){{part->frame->start_ms, part->frame->end_ms},
                           part->scan->frames.quantitation.half_life_s,
                           summary->gaps,
                           summary->gap_count};
}

static void read_poses(const void *context, int64_t first, int64_t count, void *poses)
{
    const struct moved_input *moved = context;

    counts_input_times(moved->input, first, count, poses);
    track_find_rows(moved->track, moved->start_ms, poses, count);
}

void motion_open_events(const struct workspace_motion *motion, const struct counts_input *input,
                        const struct frame *frame, struct moved_input *moved)
{
    *moved = (struct moved_input){moving_model_events(motion->model), input, &motion->track,
                                  frame->start_ms};
    moved->motion.read_poses = read_poses;
    moved->motion.context = moved;
}

void motion_forget_poses(struct workspace_motion *motion)
{
    pool_release(&motion->pool);
    motion->table = (struct pose_table){0};
    motion->track = (struct track){0};
    motion->is_moving = false;
}
