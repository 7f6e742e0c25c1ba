#include "app/commands/commands.h"

#include "app/commands/device_opening.h"
#include "app/files/output.h"
#include "app/files/path.h"
#include "app/job/runner.h"
#include "app/job/stop.h"
#include "app/job/summary.h"
#include "app/job/targets.h"
#include "app/plan/memory.h"
#include "app/plan/rehearsal.h"
#include "app/report/describe.h"
#include "core/clock.h"

#include <string.h>

struct run {
    const struct arguments *arguments;
    struct log log, out; /* the latter for a dry run */
    struct config *config;
    struct point *points;
    struct cluster cluster, alone;
    struct schedule shard, own; /* of all the ranks, and of this one */
    struct event_cache events;
    json_t *checksums;
    struct backend_info device;
    int sharers; /* the ranks on that device; 0 until it is chosen */
    struct device_opening opening;
    struct runner runner;
    int skipped;
    double start_s;
    struct pool pool;
};

static bool splits_data(const struct run *run)
{
    return run->runner.team == &run->cluster;
}

/* Unless told, ranks split the data only on CPUs, and if there is nothing else to share out. */
static int choose_team(struct run *run, struct error *err)
{
    const enum ranks_share wish = run->arguments->ranks_share;
    bool possible = true;

    for (int n = 0; n < run->shard.count; n++) {
        const struct settings *settings = run->shard.tasks[n].point->settings;

        possible &= method_is(settings_method(settings), METHOD_STATISTICAL);
    }
    if (wish == RANKS_SHARE_DATA && !possible)
        return error_input(err, "--split data: only OSEM, OSL and SVRG can split their data; use "
                                "--split points");

    /* Adding up the ranks' images takes longer than one GPU needs for all the data. */
    bool pays = possible && run->cluster.place.count > 1 &&
                schedule_reconstructions(run->shard) == 1 &&
                (run->arguments->device == DEVICE_CPU ||
                 backend_cuda_device_count(&(struct error){0}) == 0);
    if (cluster_all(&run->cluster, &pays, err))
        return -1;

    const bool split = wish == RANKS_SHARE_AUTO ? pays : wish == RANKS_SHARE_DATA;
    run->runner.team = split && run->cluster.place.count > 1 ? &run->cluster : &run->alone;
    return 0;
}

static int share_out(struct run *run, struct error *err)
{
    const struct arguments *arguments = run->arguments;
    const struct rank_place *place = &run->cluster.place;
    struct schedule all;

    run->points = points_create(run->config, &run->pool, err);
    if (!run->points ||
        schedule_create(run->points, run->config->point_count, &run->pool, &all, err))
        return -1;
    int index = arguments->shard_index, count = arguments->shard_count;
    if (!arguments->has_shard && !cluster_take_srun_share(&run->cluster, &index, &count) &&
        all.count > 1)
        log_note(&run->log, "srun did not start petrecon itself, so each task does all the work; "
                            "to share it, add --shard $SLURM_PROCID/$SLURM_NTASKS");
    run->shard = schedule_share(all, index, count);
    if (choose_team(run, err))
        return -1;
    run->own =
        splits_data(run) ? run->shard : schedule_share(run->shard, place->index, place->count);
    if (place->count > 1)
        log_info(&run->log, "%d ranks %s", place->count,
                 splits_data(run) ? "split the data" : "share out the points and frames");
    if (count > 1)
        log_info(&run->log, "shard %d/%d has %d of the %d points and frames", index, count,
                 run->shard.count, all.count);

    /* Ranks with different work would sum images that do not belong together. */
    uint64_t work = (uint64_t)(run->shard.tasks - all.tasks) * 2 + splits_data(run);
    for (int n = 0; n < run->config->point_count; n++)
        work = work * 31 + run->points[n].request;
    int64_t least = (int64_t)work;
    if (cluster_least(&run->cluster, &least, err))
        return -1;
    return least == (int64_t)work
               ? 0
               : error_input(err, "the ranks must all have the same config and options");
}

static int choose_device(struct run *run, struct error *err)
{
    return run->sharers > 0 ? 0
                            : device_describe(run->arguments, &run->log, &run->cluster.place,
                                              &run->device, &run->sharers, err);
}

static int forecast_memory(struct run *run, const struct plan *plan, bool print, struct error *err)
{
    const struct backend_info *device = &run->device;
    struct memory_plan memory;

    if (choose_device(run, err))
        return -1;
    if (print)
        plan_describe(plan, &run->out);

    const struct memory_question question = {.device = device,
                                             .available_bytes = device->memory_bytes,
                                             .subsets = plan_usual_subsets(plan)};
    if (plan_memory(plan, question, &memory, err))
        return -1;
    if (print)
        log_info(&run->out,
                 "memory: %.1f MB on %s (%.1f MB with no data streamed, at least %.1f MB)",
                 (double)memory.planned_bytes / 1e6, device->name,
                 (double)memory.resident_bytes / 1e6, (double)memory.minimum_bytes / 1e6);
    return 0;
}

/* A shard warns of a point once, through the rank that has the first of its tasks. */
static bool warns_of(const struct run *run, const struct point *point)
{
    for (const struct task *task = run->shard.tasks; task < run->own.tasks; task++)
        if (task->point == point)
            return false;
    return run->runner.team->place.index == 0;
}

/* `previous` is the point that was checked before, or NULL. */
static int check_planned(struct run *run, struct point *point, const struct point *previous,
                         bool own, struct error *err)
{
    const struct arguments *arguments = run->arguments;
    const struct settings *settings = point->plan->settings;
    const bool prints = arguments->dry_run && own && run->runner.team->place.index == 0;
    const bool describes = prints && (!previous || previous->first_alike[STAGE_PRIOR] !=
                                                       point->first_alike[STAGE_PRIOR]);

    /* The run reads these in its course, and tells what it finds then. */
    if (describes && plan_rehearse(point->plan, &point->plan->diagnostics, err))
        return -1;
    run->log.subject = point_subject(point);
    if (own && warns_of(run, point))
        log_gather(&run->log, &point->plan->diagnostics);
    run->log.subject = 0;
    if (targets_check_result(run->config, settings, err))
        return -1;
    if ((describes || settings->recon.memory_limit_mb > 0) &&
        forecast_memory(run, point->plan, describes, err))
        return -1;
    if (prints)
        log_info(&run->out, "output: %s", settings->output.image);
    return own && !arguments->dry_run ? point_look_up(point, run->checksums, arguments->force, err)
                                      : 0;
}

/* A sweep plans each point again when its turn comes, so as not to hold a whole cohort's files. */
static int check_point(struct run *run, struct point *point, const struct point *previous, bool own,
                       struct error *err)
{
    int rc = point_plan(point, &run->events, err);

    if (rc == 0)
        rc = check_planned(run, point, previous, own, err);
    if (!config_is_sweep(run->config))
        return rc;
    point_drop_plan(point);
    return rc == 0 ? 0 : error_context(err, "%s", point_name(point).text);
}

/* A process checks its own points, and all others on the same data. Those of other data are checked
 * by the shards and ranks that have them, so that nobody reads through a whole cohort. */
static int check_points(struct run *run, struct error *err)
{
    const int count = run->config->point_count;
    bool *checked = pool_host(&run->pool, count, sizeof *checked, err);
    bool *data_read = pool_host(&run->pool, count, sizeof *data_read, err);
    const struct point *previous = NULL;

    if (!checked || !data_read)
        return -1;
    for (int n = 0; n < run->own.count; n++) {
        struct point *point = run->own.tasks[n].point;

        if (checked[point->index])
            continue;
        if (stop_check(0, err) || check_point(run, point, previous, true, err))
            return -1;
        checked[point->index] = data_read[point->first_alike[STAGE_DATA]] = true;
        previous = point;
    }
    for (struct point *point = run->points; point < run->points + count; point++)
        if (!checked[point->index] && data_read[point->first_alike[STAGE_DATA]] &&
            check_point(run, point, NULL, false, err))
            return -1;
    if (!config_is_sweep(run->config))
        return 0;
    if (targets_check_sweep(run->config, err))
        return -1;
    return run->arguments->force || run->arguments->dry_run ? 0 : summary_check(run->config, err);
}

static int prepare(struct run *run, struct error *err)
{
    if (command_load_config(run->arguments, SETTINGS_FOR_RUN, &run->log, &run->config, err) ||
        share_out(run, err))
        return -1;
    if (!run->arguments->dry_run && run->own.count > 0)
        device_opening_start(&run->opening, run->arguments, &run->cluster.place);

    const int rc = check_points(run, err);
    log_gathered(&run->log);
    stopwatch_lap(&run->runner.stopwatch, "checks");
    return rc;
}

/* Clears the folders of what killed jobs left half written. */
static void remove_stale_files(const struct run *run, time_t foreign_before)
{
    char folder[PATH_MAX], last_folder[PATH_MAX] = "";

    for (int n = 0; n < run->own.count; n++)
        if (path_folder(run->own.tasks[n].point->settings->output.image, folder,
                        &(struct error){0}) == 0 &&
            strcmp(folder, last_folder) != 0) {
            output_remove_stale(folder, foreign_before);
            memcpy(last_folder, folder, sizeof folder);
        }
}

/* Ranks that split the data must plan their memory alike, or one would recompute a sensitivity that
 * another has kept. */
static int open_device(struct run *run, struct error *err)
{
    struct runner *runner = &run->runner;
    struct backend **backend = &runner->stopwatch.backend;

    run->log.mute = false;
    const int rc = choose_device(run, err);
    run->log.mute = runner->team->place.index > 0;
    if (rc != 0 || device_opening_finish(&run->opening, &run->device, backend, err))
        return -1;
    stopwatch_lap(&runner->stopwatch, "device");
    if (splits_data(run))
        runner->ranks = cluster_ranks(&run->cluster, *backend);

    int64_t free_bytes = backend_available_bytes(*backend) / run->sharers;
    if (cluster_least(runner->team, &free_bytes, err))
        return -1;
    return workspace_create(&runner->stopwatch, runner->ranks, free_bytes, &runner->workspace, err);
}

/* Counts the finished points, and opens the device if any is missing. */
static int start(struct run *run, struct error *err)
{
    bool any_missing = false;

    for (int n = 0; n < run->own.count; n++) {
        struct point *point = run->own.tasks[n].point;
        bool done = point->status == POINT_DONE;

        if (cluster_all(run->runner.team, &done, err))
            return -1;
        point->status = done ? POINT_DONE : POINT_MISSING;
        any_missing |= !done;
        run->skipped += done && run->own.tasks[n].part == 0 && run->runner.team->place.index == 0;
        if (done && !config_is_sweep(run->config) && n == 0)
            log_info(&run->log, "%s is up to date; skipped", point->settings->output.image);
    }
    return any_missing ? open_device(run, err) : 0;
}

/* The first rank speaks for all. */
static int conclude(struct run *run, struct error *err)
{
    const struct outcomes *own = &run->runner.outcomes;
    double sums[] = {own->written, run->skipped, own->failed, own->failed_by_input};

    if (cluster_sum(&run->cluster, sums, COUNT_OF(sums), err))
        return -1;
    if (run->cluster.summing_s > (clock_now_s() - run->start_s) / 2)
        log_note(&run->log,
                 "the ranks spent %.1f s adding up their images, which is most of the time; one "
                 "process is likely to be faster",
                 run->cluster.summing_s);
    if (!config_is_sweep(run->config)) {
        *err = run->runner.failure;
        if (cluster_agree(&run->cluster, own->failed > 0 ? -1 : 0, err))
            return -1;
    } else if (run->cluster.place.index == 0) {
        log_info(&run->log, "%.0f written, %.0f up to date and skipped, %.0f failed, in %.1f s",
                 sums[0], sums[1], sums[2], clock_now_s() - run->start_s);
        if (summary_write(run->points, &run->log, err))
            return -1;
    }
    if (!run->runner.finished)
        return stop_check(0, err);
    if (sums[2] == 0)
        return 0;
    error_set(err, sums[3] == sums[2] ? ERROR_INPUT : ERROR_FAILURE,
              "%.0f of the sweep's %d points failed; the same command tries them again", sums[2],
              run->config->point_count);
    return -1;
}

static int run_all(struct run *run, struct error *err)
{
    if (cluster_agree(&run->cluster, prepare(run, err), err))
        return -1;
    if (run->arguments->dry_run)
        return 0;
    if (cluster_agree(&run->cluster, start(run, err), err))
        return -1;
    const time_t began = time(NULL);
    remove_stale_files(run, 0);
    runner_run(&run->runner, run->own);
    /* A job that had only just been killed still counted as alive the first time. */
    remove_stale_files(run, began);
    if (cluster_all(&run->cluster, &run->runner.finished, err))
        return -1;
    return conclude(run, err);
}

int command_run(const struct arguments *arguments, struct error *err)
{
    struct run run = {.arguments = arguments,
                      .log = {.stream = stderr, .quiet = arguments->quiet},
                      .out.stream = stdout,
                      .alone.place = RANK_ALONE,
                      .start_s = clock_now_s()};

    if (cluster_join(&run.cluster, err))
        return -1;
    stop_catch_signals();
    run.log.mute = run.cluster.place.index > 0;
    run.checksums = json_object();
    run.runner.events = &run.events;
    run.runner.stopwatch.lap_s = run.start_s;
    run.runner.stopwatch.log = run.runner.log = &run.log;

    const int rc = run_all(&run, err);

    cluster_leave(&run.cluster);
    workspace_destroy(run.runner.workspace);
    backend_destroy(run.runner.stopwatch.backend);
    device_opening_release(&run.opening);
    for (int n = 0; run.points && n < run.config->point_count; n++)
        point_release(&run.points[n]);
    pool_release(&run.pool);
    event_cache_release(&run.events);
    json_decref(run.checksums);
    config_unload(run.config);
    log_release(&run.log);
    /* mpirun passes on the first rank's status. */
    return run.cluster.place.index == 0 ? rc : 0;
}
