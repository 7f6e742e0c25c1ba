#include "app/commands.h"

#include "app/device.h"
#include "app/report/log.h"
#include "app/study/provenance.h"
#include "app/study/reconstruct.h"
#include "core/clock.h"

#include <stdarg.h>

struct run {
    const struct arguments *arguments;
    struct config *config;
    struct event_cache events;
    json_t *checksums;
    struct workspace workspace;
};

static void print_line(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    vprintf(format, args);
    va_end(args);
    putchar('\n');
}

static int print_plan(const struct plan *plan, const struct backend_info *device, struct error *err)
{
    struct memory_plan memory;

    plan_describe(plan, print_line);
    if (plan_memory(plan, device, device->memory_bytes, plan_usual_subsets(plan), &memory, err))
        return -1;
    print_line("memory: %.1f MB on %s (%.1f MB with no data streamed, at least %.1f MB)",
               (double)memory.planned_bytes / 1e6, device->name,
               (double)memory.resident_bytes / 1e6, (double)memory.minimum_bytes / 1e6);
    print_line("output: %s", plan->settings->output.image);
    return 0;
}

static int check_points(struct run *run, struct error *err)
{
    const bool dry_run = run->arguments->dry_run;
    struct backend_info device;
    int rc = dry_run ? device_describe(run->arguments, &device, err) : 0;

    for (int n = 0; n < run->config->point_count && rc == 0; n++) {
        struct settings *settings = &run->config->points[n].settings;
        struct plan *plan = NULL;

        if (plan_create(settings, &run->events, &plan, err) ||
            provenance_check_result(run->config, settings, err) ||
            (dry_run && print_plan(plan, &device, err)))
            rc = -1;
        plan_destroy(plan);
    }
    return rc;
}

static int compute(struct run *run, const struct plan *plan, const json_t *provenance,
                   struct error *err)
{
    struct workspace *workspace = &run->workspace;
    struct result result = {0};
    int rc = 0;

    if (!workspace->backend) {
        const double start_s = clock_now_s();

        if (device_open(run->arguments, &workspace->backend, err))
            return -1;
        timings_add(&workspace->timings, "device", clock_now_s() - start_s);
    }
    plan_describe(plan, log_info);
    if (reconstruct(workspace, plan, provenance, &result, err) || result_write(&result, err))
        rc = -1;
    else
        log_info("wrote %s", result.image_path);
    result_release(&result);
    return rc;
}

static int run_point(struct run *run, struct settings *settings, struct error *err)
{
    const double start_s = clock_now_s();
    struct plan *plan = NULL;
    bool finished = false;
    json_t *provenance = plan_create(settings, &run->events, &plan, err)
                             ? NULL
                             : provenance_create(settings, run->checksums, err);
    int rc = provenance ? provenance_find_result(settings, provenance, run->arguments->force,
                                                 &finished, err)
                        : -1;

    run->workspace.timings = (struct timings){0};
    timings_add(&run->workspace.timings, "checks", clock_now_s() - start_s);
    if (rc == 0 && finished)
        log_info("%s is up to date; skipped", settings->output.image);
    else if (rc == 0)
        rc = compute(run, plan, provenance, err);
    json_decref(provenance);
    plan_destroy(plan);
    return rc;
}

int command_run(const struct arguments *arguments, struct error *err)
{
    struct run run = {.arguments = arguments};

    if (command_load_config(arguments, SETTINGS_FOR_RUN, &run.config, err))
        return -1;
    run.checksums = json_object();

    int rc = check_points(&run, err);
    for (int n = 0; n < run.config->point_count && rc == 0 && !arguments->dry_run; n++)
        rc = run_point(&run, &run.config->points[n].settings, err);

    workspace_drop(&run.workspace, STAGE_GEOMETRY);
    backend_destroy(run.workspace.backend);
    event_cache_release(&run.events);
    json_decref(run.checksums);
    config_unload(run.config);
    return rc;
}
