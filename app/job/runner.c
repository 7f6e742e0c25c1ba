#include "app/job/runner.h"

#include "app/files/text.h"
#include "app/job/provenance.h"
#include "app/job/reconstruct.h"
#include "app/job/stop.h"
#include "app/report/describe.h"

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
    runner->outcomes.failed++;
    runner->outcomes.failed_by_input += err->kind == ERROR_INPUT;
    if (config_is_sweep(point->config)) {
        point_note_failure(point, err);
        error_add_context(err, "%s", point_name(point).text);
        log_error(err);
    }
}

static void *write_result(void *context)
{
    struct writer *writer = context;

    writer->status = point_write(writer->point, &writer->result, &writer->err);
    result_release(&writer->result);
    return NULL;
}

/* An idle writer takes over the result. */
static int writer_start(struct writer *writer, struct point *point, struct result *result,
                        struct error *err)
{
    *writer = (struct writer){.result = *result, .point = point};
    if (pthread_create(&writer->thread, NULL, write_result, writer) == 0) {
        *result = (struct result){0};
        return 0;
    }
    *writer = (struct writer){0};
    return error_failure(err, "cannot start a thread");
}

static void await_writer(struct runner *runner)
{
    struct point *point = runner->writer.point;

    if (!point)
        return;
    pthread_join(runner->writer.thread, NULL);
    runner->writer.point = NULL;
    if (runner->writer.status != 0) {
        record_failure(runner, point, &runner->writer.err);
        return;
    }
    point->status = POINT_DONE;
    runner->outcomes.written++;
    if (!config_is_sweep(point->config))
        log_info(runner->log, "wrote %s", point->settings->output.image);
}

/* Such as "bed 2 of 3, frame 1 of 4". */
static struct point_name name_part(const struct plan *plan, int index)
{
    const struct part *part = &plan->parts[index];
    struct point_name name = {""};

    if (plan->scan_count > 1)
        text_append(name.text, sizeof name.text, "bed %d of %d", part->scan->bed + 1,
                    plan->scan_count);
    if (plan->frames.count > 1)
        text_append(name.text, sizeof name.text, "%sframe %d of %d", *name.text ? ", " : "",
                    part->volume + 1, plan->frames.count);
    return name;
}

/* Only the first task has its geometry logged. */
static void announce(struct runner *runner, const struct task *task)
{
    const struct point *point = task->point;
    const bool is_sweep = config_is_sweep(point->config);

    if (!runner->described)
        plan_describe(point->plan, runner->log);
    runner->described = true;
    if (is_sweep || point->parts > 1)
        log_info(runner->log, "%s%s%s", is_sweep ? point_name(point).text : "",
                 is_sweep && point->parts > 1 ? ", " : "", name_part(point->plan, task->part).text);
}

/* Parts wait in memory or in checkpoints, whoever made them, until the last of a point is there. */
static int keep_part(struct runner *runner, const struct task *task, struct reconstruction *r,
                     bool *complete, struct error *err)
{
    const struct point *point = task->point;
    const char *image = point->settings->output.image;
    bool kept = checkpoint_has_part(&r->checkpoints);

    if (cluster_all(runner->team, &kept, err))
        return -1;
    if (kept) {
        log_info(runner->log, "%s of %s is finished; skipped",
                 name_part(point->plan, task->part).text, image);
    } else {
        announce(runner, task);
        if (reconstruct_part(r, task->part, err))
            return -1;
        runner->stopwatch.timings = (struct timings){0}; /* the part has them now */
        stopwatch_lap(&runner->stopwatch, "checkpoints");
    }
    *complete = point->tasks_left == 0;
    for (int n = 0; n < point->parts && *complete && leads(runner) && !point->was_begun; n++) {
        r->checkpoints.part = n;
        *complete = checkpoint_has_part(&r->checkpoints);
        if (!*complete)
            log_info(runner->log, "%s will be written by the shard or rank that ends its last part",
                     image);
    }
    return cluster_all(runner->team, complete, err);
}

static struct checkpoints checkpoints_of(struct runner *runner, const struct task *task)
{
    const struct point *point = task->point;

    return (struct checkpoints){.origin = point->provenance,
                                .input_files = point->input_files,
                                .image_path = point->settings->output.image,
                                .part = task->part,
                                .parts = point->parts,
                                .interval_s = point->settings->recon.checkpoint_s,
                                .ranks = runner->ranks,
                                .stopwatch = &runner->stopwatch,
                                .kept = &runner->kept};
}

/* Leaves the result empty while parts are missing. */
static int compute(struct runner *runner, const struct task *task, struct result *result,
                   struct error *err)
{
    struct point *point = task->point;
    bool complete = true;

    if (!point->plan && point_plan(point, runner->events, err))
        return -1;

    struct reconstruction r = {.plan = point->plan,
                               .workspace = runner->workspace,
                               .metrics = &runner->metrics,
                               .log = runner->log,
                               .checkpoints = checkpoints_of(runner, task),
                               .keeps_parts = runner->keeps_parts};
    if (point->parts == 1)
        announce(runner, task);
    else if (keep_part(runner, task, &r, &complete, err))
        return -1;
    return complete ? reconstruct(&r, result, err) : 0;
}

static int attempt(struct runner *runner, const struct task *task, struct result *result,
                   struct error *err)
{
    runner->log->subject = point_subject(task->point);

    int rc = compute(runner, task, result, err);
    /* An input that changed may have failed in any way, so that is named as the cause. */
    if (rc != 0)
        provenance_check_unchanged(task->point->input_files, err);
    rc = cluster_agree(runner->team, rc, err);
    runner->log->subject = 0;
    if (rc != 0 || result->sidecar)
        runner->stopwatch.timings = (struct timings){0};
    if (rc != 0) {
        result_release(result);
        workspace_clear(runner->workspace);
    }
    return rc;
}

static void run_task(struct runner *runner, const struct task *task)
{
    const bool inherits = !workspace_is_empty(runner->workspace);
    struct point *point = task->point;
    struct result result = {0};
    struct error err = {0};
    int rc = attempt(runner, task, &result, &err);

    /* What earlier points have loaded may leave no room for one that would fit on its own. */
    if (rc != 0 && inherits && err.kind == ERROR_FAILURE &&
        cluster_agree(runner->team, stop_check(0, &err), &err) == 0) {
        log_info(runner->log, "%s; trying again from the start", err.message);
        rc = attempt(runner, task, &result, &err);
    }
    if (result.sidecar && leads(runner)) {
        await_writer(runner);
        stopwatch_lap(&runner->stopwatch, "waiting");
        rc = writer_start(&runner->writer, point, &result, &err);
    }
    if (rc != 0 && stop_requested())
        runner->finished = false;
    else if (rc != 0)
        record_failure(runner, point, &err);
    result_release(&result);
}

/* Whether the tasks from `first` on begin with all the parts of a point that has several. */
static bool has_all_parts(struct schedule schedule, int first)
{
    const struct point *point = schedule.tasks[first].point;

    for (int n = first; n < first + point->parts; n++)
        if (n >= schedule.count || schedule.tasks[n].point != point)
            return false;
    return point->parts > 1;
}

/* Parts that are still kept did not become a result, after a failure or a stop. */
static void end_point(struct runner *runner, const struct task *task)
{
    const struct checkpoints checkpoints = checkpoints_of(runner, task);
    struct error err = {0};

    if (checkpoint_save_kept(&checkpoints, &err))
        log_info(runner->log, "the finished parts were not saved: %s", err.message);
    kept_parts_release(&runner->kept);
    runner->keeps_parts = false;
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
            end_point(runner, task);
            break;
        }
        if (task->point->tasks_left-- == task->point->parts)
            runner->keeps_parts = has_all_parts(schedule, n);
        if (task->point->status == POINT_MISSING)
            run_task(runner, task);
        if (task->point->tasks_left == 0) {
            end_point(runner, task);
            point_drop_plan(task->point);
        }
    }
    workspace_destroy(runner->workspace);
    runner->workspace = NULL;
    metrics_input_release(&runner->metrics);
    event_cache_release(runner->events);
    await_writer(runner);
}
