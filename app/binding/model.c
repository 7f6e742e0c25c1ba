/* Loads a part as `petrecon run` does, up to where the iterations would begin. */
#include "app/binding/private.h"

#include "app/checks/checks.h"
#include "app/commands/commands.h"
#include "app/plan/doubts.h"
#include "app/report/diagnostics.h"
#include "core/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int check_cancelled(void *cancelled, int64_t done, int64_t total, struct error *err)
{
    (void)done, (void)total;
    return atomic_load((const atomic_int *)cancelled) ? error_failure(err, "interrupted") : 0;
}

static void publish(struct loaded_model *model, struct diagnostics *list)
{
    log_diagnostics(&model->log, list);
    diagnostics_to_json(list, model->plan->settings, model->diagnostics);
}

static int check_choice(const char *name, int chosen, int count, struct error *err)
{
    if (chosen < 0 && count > 1)
        return error_input(err, "the study has %d %ss, and a model holds one; pass %s=0 to %d",
                           count, name, name, count - 1);
    if (chosen >= count)
        return error_input(err, "there is no %s %d: the study has %d, counted from 0", name, chosen,
                           count);
    return 0;
}

static int choose_part(struct loaded_model *model, const struct model_request *request,
                       struct error *err)
{
    const struct plan *plan = model->plan;
    const struct settings *settings = plan->settings;

    if (plan_is_ct(plan))
        return settings_error(settings, &settings->ct.projections, err,
                              "a model is of PET data; reconstruct CT data with run");
    if (!method_is(plan->method, METHOD_STATISTICAL))
        return settings_error(settings, &settings->recon.algorithm, err,
                              "this method has no likelihood; a model needs one such as \"osem\"");
    if (check_choice("frame", request->frame, plan->frames.count, err) ||
        check_choice("bed", request->bed, plan->scan_count, err))
        return -1;
    model->part =
        &plan->parts[max_int(0, request->bed) * plan->frames.count + max_int(0, request->frame)];
    return 0;
}

static int make_plan(struct loaded_model *model, const struct model_request *request,
                     struct error *err)
{
    if (binding_load_config(&request->config, SETTINGS_FOR_RUN, true, &model->config, err))
        return -1;
    for (int n = 0; n < model->config->note_count; n++)
        log_note(&model->log, "%s", model->config->notes[n]);
    if (plan_create(&model->config->points->settings, &model->events, &model->plan, err))
        return -1;
    checks_run_on_plan(model->plan);
    publish(model, &model->plan->diagnostics);
    return choose_part(model, request, err);
}

static int open_device(struct loaded_model *model, const struct arguments *arguments,
                       struct error *err)
{
    const struct rank_place alone = RANK_ALONE;
    struct backend **backend = &model->stopwatch.backend;
    struct backend_info device;
    int sharers = 0;

    if (device_describe(arguments, &model->log, &alone, &device, &sharers, err) ||
        backend_create(device.kind, device.device, backend, err))
        return -1;
    model->pool.backend = *backend;
    return workspace_create(&model->stopwatch, (struct ranks){0}, backend_available_bytes(*backend),
                            &model->workspace, err);
}

static int load_part(struct loaded_model *model, struct error *err)
{
    struct workspace *workspace = model->workspace;
    const struct plan *plan = model->plan;
    struct diagnostics found = {0};
    struct part_report report;
    bool failed = workspace_check_memory(workspace, plan, err) ||
                  workspace_load(workspace, plan, model->part, &report, err) ||
                  workspace_hand_over(workspace, plan, model->part, &model->pool, &model->problem,
                                      &model->initial, err);

    /* What the files showed may explain a failure too. */
    for (enum stage stage = 0; stage < STAGE_NONE; stage++) {
        struct diagnostics *list = workspace_diagnostics(workspace, stage);

        failed = failed || doubts_refuse(plan->settings, list, err);
        publish(model, list);
    }
    if (failed)
        return -1;
    part_report_log_loaded(plan, &report, &model->log);
    checks_run(CHECK_LOADED, (struct facts){.plan = plan, .part = model->part, .report = &report},
               &found);
    failed = doubts_refuse(plan->settings, &found, err);
    publish(model, &found);
    diagnostics_release(&found);
    if (failed)
        return -1;
    /* The limit has decided what is streamed. The caller's arrays come on top. */
    backend_limit_memory(model->pool.backend, 0);
    return operator_create(model->problem.likelihood, model->canceller, &model->op, err);
}

static int load(struct loaded_model *model, const struct model_request *request, struct error *err)
{
    struct arguments arguments = {0};

    model->canceller = (struct watcher){check_cancelled, (void *)request->cancelled};
    model->stopwatch =
        (struct stopwatch){.log = &model->log, .lap_s = clock_now_s(), .caller = &model->canceller};
    model->diagnostics = json_array();
    if (arguments_read_device(request->device, &arguments, err) || make_plan(model, request, err) ||
        open_device(model, &arguments, err) || load_part(model, err))
        return -1;
    model->description = model_describe(model, err);
    return model->description ? 0 : -1;
}

static FILE *open_log(int descriptor, struct error *err)
{
    const int own = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    FILE *stream = own < 0 ? NULL : fdopen(own, "w");

    if (stream) {
        setvbuf(stream, NULL, _IONBF, 0);
        return stream;
    }
    error_failure(err, "cannot open the log: %s", strerror(errno));
    if (own >= 0)
        close(own);
    return NULL;
}

int petrecon_model_open(const struct model_request *request, struct loaded_model **out,
                        struct error *err)
{
    struct loaded_model *model = calloc(1, sizeof *model);

    if (!model)
        return error_failure(err, "out of memory");

    const locale_t callers = binding_enter_c_locale();
    FILE *stream = open_log(request->log_descriptor, err);

    model->log = (struct log){.stream = stream, .quiet = request->quiet};

    const int rc = stream ? load(model, request, err) : -1;
    model->log.stream = stderr;
    model->log.mute = true;
    if (stream)
        fclose(stream);
    binding_leave_c_locale(callers);
    if (rc == 0)
        *out = model;
    else
        petrecon_model_close(model);
    return rc;
}

static void *release(void *context)
{
    struct loaded_model *model = context;

    if (model->stopwatch.backend)
        backend_activate(model->stopwatch.backend, &(struct error){0});
    operator_destroy(model->op);
    gibbs_destroy(model->problem.penalty);
    pool_release(&model->pool);
    workspace_destroy(model->workspace);
    backend_destroy(model->stopwatch.backend);
    plan_destroy(model->plan);
    event_cache_release(&model->events);
    config_unload(model->config);
    log_release(&model->log);
    json_decref(model->diagnostics);
    free(model->description);
    free(model);
    return NULL;
}

void petrecon_model_close(struct loaded_model *model)
{
    pthread_t thread;

    if (!model)
        return;
    /* CUDA's current device belongs to the thread, and the garbage collector may be on any. */
    if (model->stopwatch.backend && BACKEND_IS_CUDA(model->stopwatch.backend) &&
        pthread_create(&thread, NULL, release, model) == 0)
        pthread_join(thread, NULL);
    else
        release(model);
}
