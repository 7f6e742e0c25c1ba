#include "app/commands/commands.h"

#include "app/commands/device.h"
#include "app/files/output.h"
#include "app/job/step.h"
#include "app/report/log.h"
#include "app/simulate/write_outputs.h"

#include <stdio.h>

struct simulation {
    struct protocol protocol;
    struct simulated_folder folder;
    struct subject subject;
};

static int scan_subject(const struct arguments *arguments, const struct simulation *s,
                        struct error *err)
{
    struct backend *backend = NULL;
    struct acquired acquired = {0};
    struct step step;
    int rc = device_open(arguments, &backend, err);

    step_begin(&step, &(struct timings){0}, "expected counts");
    if (rc != 0 || acquire(backend, &s->protocol, &s->subject, &acquired, err) ||
        step_end(&step, backend, err) || delivery_write(&s->folder, &acquired, err))
        rc = -1;
    else
        log_info("expected prompts: %.4g, at a calibration factor of %.6g", acquired.prompts,
                 acquired.calibration);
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

    if (!s || protocol_plan(settings, pool, &s->protocol, err) ||
        folder_check(config, &s->protocol, arguments->force, pool, &s->folder, &finished, err))
        return -1;
    if (finished) {
        log_info("%s is up to date; skipped", settings->simulate.folder);
        return 0;
    }
    if (subject_load(settings, &s->protocol.scan, &s->protocol.system.grid, pool, &s->subject, err))
        return -1;

    const char *written = s->folder.paths[0][SIMULATED_CONFIG];
    if (arguments->dry_run) {
        printf("output: %s\n", written);
        return 0;
    }
    output_remove_stale(settings->simulate.folder);
    if (scan_subject(arguments, s, err))
        return -1;
    log_info("wrote the scan; reconstruct it with: petrecon run %s", written);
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
