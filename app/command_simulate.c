#include "app/commands.h"

#include "app/device.h"
#include "app/report/log.h"
#include "app/simulate/folder.h"
#include "app/study/image_grid.h"
#include "app/study/step.h"

#include <stdio.h>

struct simulation {
    struct scan scan;
    struct system_options system;
    struct simulated_folder folder;
    struct subject subject;
};

static int scan_subject(const struct arguments *arguments, struct settings *settings,
                        struct simulation *s, struct error *err)
{
    struct backend *backend = NULL;
    struct acquired acquired = {0};
    struct step step;
    int rc = device_open(arguments, &backend, err);

    step_begin(&step, &(struct timings){0}, "simulation");
    if (rc != 0 || acquire(backend, settings, &s->scan, &s->system, &s->subject, &acquired, err) ||
        folder_write(&s->folder, settings, &s->scan, &s->subject, &acquired, err) ||
        step_end(&step, backend, err))
        rc = -1;
    acquired_release(&acquired);
    backend_destroy(backend);
    return rc;
}

static int simulate(const struct arguments *arguments, struct config *config, struct pool *pool,
                    struct error *err)
{
    struct settings *settings = &config->points[0].settings;
    struct simulation *s = pool_host(pool, 1, sizeof *s, err);
    bool finished = false;

    if (config->swept_key_count > 0)
        return error_input(err, "%s: `sweep` is for petrecon run; simulate each case with --set",
                           config->path);
    if (!s || scan_to_simulate(settings, &s->scan, err) ||
        image_grid_choose(settings, &s->scan, &s->system, err) ||
        folder_check(config, arguments->force, &s->folder, &finished, err))
        return -1;
    if (finished) {
        log_info("%s is up to date; skipped", settings->simulate.folder);
        return 0;
    }
    if (subject_load(settings, &s->scan, &s->system.grid, pool, &s->subject, err))
        return -1;
    if (arguments->dry_run) {
        printf("output: %s\n", s->folder.paths[SIMULATED_CONFIG]);
        return 0;
    }
    if (scan_subject(arguments, settings, s, err))
        return -1;
    log_info("wrote the scan; reconstruct it with: petrecon run %s",
             s->folder.paths[SIMULATED_CONFIG]);
    return 0;
}

int command_simulate(const struct arguments *arguments, struct error *err)
{
    struct config *config = NULL;
    struct pool pool = {0};

    if (command_load_config(arguments, SETTINGS_FOR_SIMULATE, &config, err))
        return -1;

    const int rc = simulate(arguments, config, &pool, err);
    pool_release(&pool);
    config_unload(config);
    return rc;
}
