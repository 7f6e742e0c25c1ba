#include "app/commands/commands.h"

#include "app/files/output.h"
#include "app/job/stopwatch.h"
#include "app/simulate/folder.h"
#include "recon/simulation/events.h"

#include <stdio.h>

static const double most_counts = 1e13;

static int check_counts(const struct simulation *s, const struct acquired *a, struct error *err)
{
    const struct settings *settings = s->settings;
    /* The device holds all the events of a bed, and the fullest has at least the mean. */
    const double events = a->prompts / s->protocol.beds;
    const double needed_mb = events * EVENT_SET_BYTES_EACH / 1e6;
    const double available_mb = (double)backend_available_bytes(a->pool.backend) / 1e6;

    if (!(a->prompts > 0 && isfinite(a->prompts)))
        return settings_error(settings, &settings->simulate.phantom, err,
                              "it has no activity in the field of view during the scan, or too "
                              "much to count; check also the keys of `image`, and "
                              "simulate.bed_offsets_mm");
    if (a->prompts > 1.001 * most_counts)
        return settings_error(settings, &settings->corrections.calibration, err,
                              "this would give %.3g prompts, and the limit is %g; raise it",
                              a->prompts, most_counts);
    if (s->scan.listmode && needed_mb > available_mb)
        return error_failure(err, "%.3g events need %.0f MB of memory, but there are %.0f MB; %s",
                             events, needed_mb, available_mb,
                             s->protocol.calibration > 0 ? "raise corrections.calibration"
                                                         : "lower simulate.counts");
    return 0;
}

static int scan_subject(const struct arguments *arguments, const struct log *log,
                        const struct simulated_folder *folder, struct error *err)
{
    const struct simulation *s = folder->simulation;
    struct stopwatch stopwatch = {.log = log};
    const struct steps steps = stopwatch_steps(&stopwatch);
    struct layout *layout = NULL;
    struct acquired acquired = {0};
    struct backend_info device;
    int rc = -1;

    if (device_describe(arguments, log, &RANK_ALONE, &device, &(int){0}, err) ||
        backend_create(device.kind, device.device, &stopwatch.backend, err))
        goto done;
    steps_begin(&steps, "expected counts");
    if (scan_create_layout(&s->scan, stopwatch.backend, &layout, err) ||
        acquire(layout, &s->protocol, &s->subject, &acquired, err))
        goto done;
    if (check_counts(s, &acquired, err) || steps_end(&steps, err))
        goto done;
    rc = folder_write(folder, &acquired, &steps, err);
    if (rc == 0)
        log_info(log, "expected prompts: %.4g, at a calibration factor of %.6g", acquired.prompts,
                 acquired.calibration);
done:
    acquired_release(&acquired);
    layout_destroy(layout);
    backend_destroy(stopwatch.backend);
    return rc;
}

static int simulate(const struct arguments *arguments, const struct config *config,
                    const struct settings *settings, struct simulation *s, struct log *log,
                    struct pool *pool, struct error *err)
{
    struct simulated_folder folder;
    bool finished = false;

    if (simulation_plan(settings, pool, s, err) ||
        folder_check(config, s, arguments->force, pool, &folder, &finished, err))
        return -1;
    log_diagnostics(log, &s->diagnostics);
    if (finished) {
        log_info(log, "%s is up to date; skipped", settings->simulate.folder);
        return 0;
    }
    if (simulation_load_subject(s, pool, err))
        return -1;
    log_diagnostics(log, &s->diagnostics);

    const char *written = folder.paths[0][SIMULATED_CONFIG];
    if (arguments->dry_run) {
        printf("output: %s\n", written);
        return 0;
    }
    output_remove_stale(settings->simulate.folder, time(NULL));
    if (scan_subject(arguments, log, &folder, err))
        return -1;
    if (config->points->scan_folder)
        log_info(log, "wrote %s", settings->simulate.folder);
    else
        log_info(log, "wrote the scan; reconstruct it with: petrecon run %s", written);
    return 0;
}

static int simulate_point(const struct arguments *arguments, const struct config *config,
                          const struct config_point *point, struct log *log, struct error *err)
{
    struct settings settings = point->settings;
    struct simulation simulation = {0};
    struct pool pool = {0};

    /* That name is the sweep's. A scan's own config writes beside the scan. */
    if (point->scan_folder)
        settings_set_aside(&settings, &settings.output.image);

    const int rc = simulate(arguments, config, &settings, &simulation, log, &pool, err);
    diagnostics_release(&simulation.diagnostics);
    pool_release(&pool);
    return rc;
}

int command_simulate(const struct arguments *arguments, struct error *err)
{
    struct log log = {.stream = stderr, .quiet = arguments->quiet};
    struct config *config = NULL;
    int rc = 0;

    if (command_load_config(arguments, SETTINGS_FOR_SIMULATE, &log, &config, err))
        return -1;
    for (int n = 0; n < config->point_count && rc == 0; n++)
        if (!config->points[n].repeats_scan)
            rc = simulate_point(arguments, config, &config->points[n], &log, err);
    if (rc == 0 && config->points->scan_folder && !arguments->dry_run)
        log_info(&log, "reconstruct the scans with: petrecon run %s", config->path);
    log_release(&log);
    config_unload(config);
    return rc;
}
