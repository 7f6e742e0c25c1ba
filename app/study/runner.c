#include "app/study/runner.h"

#include "app/report/log.h"
#include "app/study/checkpoint.h"
#include "app/study/reconstruct.h"
#include "app/study/stop.h"

static bool is_swept(const struct point *point)
{
    return point->config->swept_key_count > 0;
}

static bool leads(const struct runner *runner)
{
    return runner->team->place.index == 0;
}

static void record_failure(struct runner *runner, struct point *point, struct error *err)
{
    point->status = POINT_FAILED;
    if (!leads(runner))
        return;
    runner->failure = *err;
    runner->tally.failed++;
    runner->tally.failed_by_input += err->kind == ERROR_INPUT;
    if (is_swept(point)) {
        point_note_failure(point, err);
        error_add_context(err, "%s", point_name(point).text);
        log_error(err);
    }
}

static void await_writer(struct runner *runner)
{
    struct point *point = runner->writer.point;
    struct error err = {0};

    if (!point)
        return;
    if (writer_finish(&runner->writer, &err)) {
        record_failure(runner, point, &err);
        return;
    }
    point->status = POINT_DONE;
    runner->tally.written++;
    if (!is_swept(point))
        log_info("wrote %s", point->settings->output.image);
}

/* Only the first task has its geometry logged. */
static void announce(struct runner *runner, const struct plan *plan, const struct task *task)
{
    const struct point *point = task->point;
    char frame[48] = "";

    if (!runner->described)
        plan_describe(plan, log_info);
    runner->described = true;
    if (point->frames > 1)
        snprintf(frame, sizeof frame, "%sframe %d of %d", is_swept(point) ? ", " : "",
                 task->frame + 1, point->frames);
    if (is_swept(point) || point->frames > 1)
        log_info("%s%s", is_swept(point) ? point_name(point).text : "", frame);
}

static void reset_timings(struct workspace *workspace)
{
    workspace->timings = (struct timings){0};
}

/* Frames wait in checkpoints, whoever made them, until the last of a point is there. */
static int keep_frame(struct runner *runner, const struct plan *plan, const struct task *task,
                      bool *complete, struct error *err)
{
    struct workspace *workspace = &runner->workspace;
    bool kept = checkpoint_has_frame(workspace, plan, task->frame);

    if (cluster_all(runner->team, &kept, err))
        return -1;
    if (kept) {
        log_info("frame %d of %s is finished; skipped", task->frame + 1,
                 plan->settings->output.image);
    } else {
        announce(runner, plan, task);
        if (reconstruct_one_frame(workspace, plan, task->frame, err))
            return -1;
        reset_timings(workspace);
    }
    *complete = task->point->tasks_left == 0;
    for (int n = 0; n < plan->frames.count && *complete && leads(runner); n++) {
        *complete = checkpoint_has_frame(workspace, plan, n);
        if (!*complete)
            log_info("%s will be written by the shard or rank that ends its last frame",
                     plan->settings->output.image);
    }
    return cluster_all(runner->team, complete, err);
}

static int make_plan(struct runner *runner, struct settings *settings, struct error *err)
{
    if (runner->plan && runner->plan->settings == settings)
        return 0;
    plan_destroy(runner->plan);
    runner->plan = NULL;
    if (plan_create(settings, runner->events, &runner->plan, err))
        return -1;
    /* A rank needs memory only for its share of the data. */
    runner->plan->workload.system.ranks = runner->workspace.ranks;
    return 0;
}

/* Leaves the result empty while frames are missing. */
static int compute(struct runner *runner, const struct task *task, struct result *result,
                   struct error *err)
{
    struct point *point = task->point;
    bool complete = true;

    runner->workspace.origin = point->provenance;
    if (make_plan(runner, point->settings, err))
        return -1;
    if (point->frames == 1)
        announce(runner, runner->plan, task);
    else if (keep_frame(runner, runner->plan, task, &complete, err))
        return -1;
    return complete ? reconstruct(&runner->workspace, runner->plan, point->provenance, result, err)
                    : 0;
}

static void run_task(struct runner *runner, const struct task *task)
{
    struct point *point = task->point;
    struct result result = {0};
    struct error err = {0};

    log_set_subject(is_swept(point) ? point->index + 1 : 0);
    int rc = cluster_agree(runner->team, compute(runner, task, &result, &err), &err);
    log_set_subject(0);
    reset_timings(&runner->workspace);

    if (rc != 0) {
        workspace_drop(&runner->workspace, STAGE_GEOMETRY);
    } else if (result.sidecar && leads(runner)) {
        await_writer(runner);
        rc = writer_start(&runner->writer, point, &result, &err);
    }
    if (rc != 0 && stop_requested())
        runner->finished = false;
    else if (rc != 0)
        record_failure(runner, point, &err);
    result_release(&result);
}

void runner_run(struct runner *runner, struct schedule schedule)
{
    struct error err = {0};

    runner->finished = true;
    for (int n = 0; n < schedule.count; n++)
        schedule.tasks[n].point->tasks_left++;
    for (int n = 0; n < schedule.count; n++) {
        const struct task *task = &schedule.tasks[n];

        if (cluster_agree(runner->team, stop_check(0, &err), &err)) {
            runner->finished = false;
            break;
        }
        task->point->tasks_left--;
        if (task->point->status == POINT_MISSING)
            run_task(runner, task);
    }
    workspace_drop(&runner->workspace, STAGE_GEOMETRY);
    plan_destroy(runner->plan);
    runner->plan = NULL;
    await_writer(runner);
}
