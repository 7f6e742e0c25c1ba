#include "app/job/runner.h"

#include "app/job/checkpoint.h"
#include "app/job/reconstruct.h"
#include "app/job/stop.h"
#include "app/report/log.h"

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
    if (config_is_sweep(point->config)) {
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
    if (!config_is_sweep(point->config))
        log_info("wrote %s", point->settings->output.image);
}

static const char *part_name(const struct point *point)
{
    return point->settings->beds.count > 0 ? "bed" : "frame";
}

/* Only the first task has its geometry logged. */
static void announce(struct runner *runner, const struct task *task)
{
    const struct point *point = task->point;
    char part[48] = "";

    if (!runner->described)
        plan_describe(point->plan, log_info);
    runner->described = true;
    if (point->parts > 1)
        snprintf(part, sizeof part, "%s%s %d of %d", config_is_sweep(point->config) ? ", " : "",
                 part_name(point), task->part + 1, point->parts);
    if (config_is_sweep(point->config) || point->parts > 1)
        log_info("%s%s", config_is_sweep(point->config) ? point_name(point).text : "", part);
}

/* Parts wait in checkpoints, whoever made them, until the last of a point is there. */
static int keep_part(struct runner *runner, const struct task *task, bool *complete,
                     struct error *err)
{
    const struct point *point = task->point;
    struct workspace *workspace = &runner->workspace;
    bool kept = checkpoint_has_part(workspace);

    if (cluster_all(runner->team, &kept, err))
        return -1;
    if (kept) {
        log_info("%s %d of %s is finished; skipped", part_name(point), task->part + 1,
                 point->settings->output.image);
    } else {
        announce(runner, task);
        if (reconstruct_part(workspace, point->plan, task->part, err))
            return -1;
        workspace->timings = (struct timings){0};
    }
    *complete = point->tasks_left == 0;
    for (int n = 0; n < point->parts && *complete && leads(runner) && !point->was_begun; n++) {
        workspace->checkpoint.part = n;
        *complete = checkpoint_has_part(workspace);
        if (!*complete)
            log_info("%s will be written by the shard or rank that ends its last %s",
                     point->settings->output.image, part_name(point));
    }
    return cluster_all(runner->team, complete, err);
}

static int plan_again(struct runner *runner, struct point *point, struct error *err)
{
    log_set_repeating(true);

    const int rc = plan_create(point->settings, runner->events, &point->plan, err);
    log_set_repeating(false);
    return rc;
}

/* Leaves the result empty while parts are missing. */
static int compute(struct runner *runner, const struct task *task, struct result *result,
                   struct error *err)
{
    struct workspace *workspace = &runner->workspace;
    struct point *point = task->point;
    bool complete = true;

    workspace->checkpoint = (struct checkpoint_target){.origin = point->provenance,
                                                       .image_path = point->settings->output.image,
                                                       .part = task->part,
                                                       .parts = point->parts};
    if (!point->plan && plan_again(runner, point, err))
        return -1;
    /* A rank needs memory only for its share of the data. */
    point->plan->workload.system.ranks = workspace->ranks;
    if (point->parts == 1)
        announce(runner, task);
    else if (keep_part(runner, task, &complete, err))
        return -1;
    return complete ? reconstruct(workspace, point->plan, point->provenance, result, err) : 0;
}

static void drop_plan(struct point *point)
{
    plan_destroy(point->plan);
    point->plan = NULL;
}

static int attempt(struct runner *runner, const struct task *task, struct result *result,
                   struct error *err)
{
    log_set_subject(point_subject(task->point));

    const int rc = cluster_agree(runner->team, compute(runner, task, result, err), err);
    log_set_subject(0);
    runner->workspace.timings = (struct timings){0};
    if (rc != 0) {
        result_release(result);
        workspace_drop(&runner->workspace, STAGE_GEOMETRY);
    }
    return rc;
}

static void run_task(struct runner *runner, const struct task *task)
{
    const bool inherits = runner->workspace.layout || runner->workspace.ct.integrals;
    struct point *point = task->point;
    struct result result = {0};
    struct error err = {0};
    int rc = attempt(runner, task, &result, &err);

    /* What earlier points have loaded may leave no room for one that would fit on its own. */
    if (rc != 0 && inherits && err.kind == ERROR_FAILURE &&
        cluster_agree(runner->team, stop_check(0, &err), &err) == 0) {
        log_info("%s; trying again from the start", err.message);
        rc = attempt(runner, task, &result, &err);
    }
    if (result.sidecar && leads(runner)) {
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
        /* A plan of beds has its own events, which would all be read again. Others borrow them. */
        if (task->point->tasks_left == 0 ||
            (task[1].point != task->point && task->point->settings->beds.count == 0))
            drop_plan(task->point);
    }
    workspace_drop(&runner->workspace, STAGE_GEOMETRY);
    for (int n = 0; n < schedule.count; n++)
        drop_plan(schedule.tasks[n].point);
    await_writer(runner);
}
