#include "app/simulate/plan.h"

#include "app/files/text.h"
#include "app/formats/siemens/petlink_writer.h"
#include "app/plan/image_grid.h"
#include "app/simulate/poses.h"
#include "recon/corrections/dead_time.h"

enum {
    MAX_DURATION_S = 86400, /* every source has arrays of milliseconds */
};

/* One file may serve both commands, and name what `run` is to read. */
static void set_aside_other_data(struct settings *s, struct diagnostics *diagnostics)
{
    void *const fields[] = {&s->data.prompts,
                            &s->data.normalisation,
                            &s->data.multiplicative,
                            &s->data.acf,
                            &s->data.mu_map,
                            &s->data.ct,
                            &s->data.mu_map_ends,
                            &s->data.background,
                            &s->data.randoms,
                            &s->data.scatter,
                            &s->data.additive,
                            &s->data.additive_units,
                            &s->data.background_frames_s,
                            &s->corrections.attenuation,
                            &s->data.outside_activity,
                            &s->data.sensitivity,
                            &s->data.sensitivity_shared,
                            &s->corrections.randoms,
                            &s->corrections.scatter,
                            &s->beds,
                            &s->metrics.reference,
                            &s->metrics.regions};
    char names[1024] = "";

    for (int n = 0; n < COUNT_OF(fields); n++) {
        const char *name = settings_set_aside(s, fields[n]);

        if (name)
            text_append(names, sizeof names, "%s%s", names[0] ? ", " : "", name);
    }
    if (names[0])
        diagnostics_note(diagnostics, "set-aside", "data",
                         "%s: no effect here; the config that is written has the simulation's own",
                         names);
}

static int check_physics(const struct settings *s, const struct scan *scan, struct error *err)
{
    const struct simulate_settings *simulate = &s->simulate;

    if (simulate->counts > 0 && s->corrections.calibration > 0)
        return settings_error(s, &simulate->counts, err,
                              "the counts follow from corrections.calibration; remove one");
    if (simulate->singles_variation > 0 && simulate->randoms_fraction == 0)
        return settings_error(s, &simulate->singles_variation, err,
                              "this has no effect: it is used only with simulate.randoms_fraction");
    if (!scan_has_sinograms(scan) && simulate->singles_variation > 0)
        return settings_error(s, &simulate->singles_variation, err,
                              "this cannot be simulated for a scanner that is a table of crystals");
    if (simulate->scatter && simulate->phantom.file && !simulate->mu_map.file)
        return settings_error(s, &simulate->scatter, err, "scatter needs simulate.mu_map");
    if (simulate->scatter && !(scan->model.geometry.energy_resolution > 0 &&
                               scan->model.geometry.energy_window_kev[1] > 0))
        return settings_error(
            s, &simulate->scatter, err,
            "scatter needs scanner.energy_window_kev and scanner.energy_resolution");
    if (s->projector.convention == CONVENTION_STIR && s->study.isotope)
        return settings_error(s, &s->study.isotope, err,
                              "projector.convention = \"stir\" leaves out time, so decay cannot be "
                              "simulated; remove one");
    return 0;
}

static int check_detectors(const struct settings *s, const struct scan *scan, struct error *err)
{
    const double *singles = &s->simulate.singles_per_s;

    if (s->corrections.calibration == CALIBRATION_FROM_HEADER)
        return settings_error(s, &s->corrections.calibration, err,
                              "a simulation has no header to read; give a number, or remove this");
    if (*singles == 0)
        return 0;
    if (!dead_time_is_modelled(&scan->model.geometry))
        return settings_error(
            s, singles, err,
            "dead time is modelled only for scanner = \"siemens-mmr\"; for others, "
            "give factors as corrections.dead_time");
    if (s->simulate.format == SIMULATE_EVENTS)
        return settings_error(s, singles, err,
                              "events.npy cannot hold singles; set simulate.format = \"petlink\"");
    if (s->corrections.dead_time.count > 0)
        return settings_error(s, singles, err,
                              "with the factors of corrections.dead_time, counts would be lost "
                              "twice; remove one");
    return 0;
}

static int check_format(const struct settings *s, const struct scan *scan, struct error *err)
{
    const struct simulate_settings *simulate = &s->simulate;
    const struct sinogram_description events = {&scan->model.geometry, &scan->shape, scan->tof,
                                                NULL};
    const bool binned = settings_given(s, &s->data.mode) && s->data.mode == MODE_SINOGRAM;

    if (!scan->listmode && s->data.mode == MODE_LISTMODE)
        return settings_error(s, &s->data.mode, err,
                              "list mode needs simulate.format = \"events\" or \"petlink\"");
    if (!scan->listmode && s->frames.durations_s.count > 1)
        return settings_error(s, &s->frames.durations_s, err,
                              "a sinogram holds one frame; set simulate.format to \"petlink\" or "
                              "\"events\"");
    if (simulate->format == SIMULATE_EVENTS && binned &&
        (simulate->scatter || simulate->randoms_fraction > 0 || !scan_has_sinograms(scan)))
        return settings_error(s, &s->data.mode, err,
                              "events with a background for each, or from a table of crystals, "
                              "cannot be histogrammed; remove this, or use \"petlink\"");
    if (simulate->format == SIMULATE_PETLINK && petlink_writer_check("\"petlink\"", &events, err))
        return settings_context(s, &simulate->format, err);
    return 0;
}

static int check_times(const struct settings *s, struct error *err)
{
    const struct number_list *durations_s = &s->frames.durations_s;
    const double total_s = s->data.duration_s + number_list_sum(durations_s);

    if (s->frames.start_s > 0)
        return settings_error(s, &s->frames.start_s, err,
                              "a simulated scan starts with its first frame; delay it with "
                              "study.scan_start_s");
    if (durations_s->count > 0 && s->data.duration_s > 0)
        return settings_error(s, &s->data.duration_s, err,
                              "a simulated scan ends with its last frame; remove this");
    if (total_s > MAX_DURATION_S)
        return settings_error(
            s, durations_s->count > 0 ? (const void *)durations_s : &s->data.duration_s, err,
            "a simulated scan can last at most %d s, not %g", MAX_DURATION_S, total_s);
    if (s->simulate.bed_offsets_mm.count > 0 && durations_s->count > 0)
        return settings_error(s, durations_s, err,
                              "a simulated bed has one frame; give its length as data.duration_s");
    if (s->simulate.bed_offsets_mm.count > SETTINGS_MAX_BEDS)
        return settings_error(s, &s->simulate.bed_offsets_mm, err, "the limit is %d beds",
                              SETTINGS_MAX_BEDS);
    return 0;
}

static int describe_protocol(struct simulation *simulation, struct pool *pool, struct error *err)
{
    static const double one_bed_mm = 0;
    const struct settings *s = simulation->settings;
    const struct frames *frames = &simulation->scan.frames;
    const struct number_list *offsets_mm = &s->simulate.bed_offsets_mm;
    const struct dead_time_setting *factors = &s->corrections.dead_time;
    const int beds = max_int(1, offsets_mm->count), parts = beds * frames->count;
    int32_t *edges_ms = pool_host(pool, frames->count + 1, sizeof *edges_ms, err);
    double *dead_time = pool_host(pool, parts, sizeof *dead_time, err);

    if (pool->failed)
        return -1;
    for (int n = 0; n < frames->count; n++)
        edges_ms[n + 1] = (int32_t)frames->items[n].end_ms;
    for (int n = 0; n < parts; n++)
        dead_time[n] = factors->count > 0 ? factors->values[min_int(n, factors->count - 1)] : 1;
    simulation->protocol = (struct protocol){
        .system = simulation->protocol.system,
        .beds = beds,
        .frames = frames->count,
        .duration_ms = edges_ms[frames->count],
        .offsets_mm = offsets_mm->count > 0 ? offsets_mm->values : &one_bed_mm,
        .edges_ms = edges_ms,
        .dead_time = dead_time,
        .timed = frames->quantitation.timed,
        .start_s = s->study.scan_start_s,
        .decay_time_s = s->corrections.decay_time_s,
        .half_life_s = frames->tracer.half_life_s,
        .branching_ratio = frames->tracer.branching_ratio,
        .calibration = s->corrections.calibration,
        .prompts = s->simulate.counts > 0 ? s->simulate.counts : 1e7,
        .randoms_fraction = s->simulate.randoms_fraction,
        .singles_variation = s->simulate.singles_variation,
        .singles_per_s = s->simulate.singles_per_s,
        .pairs = scan_has_sinograms(&simulation->scan) ? NULL : &simulation->scan.pairs,
        .solid_angle = simulation->scan.solid_angle,
        .scatter = s->simulate.scatter,
        .seed = (uint64_t)s->simulate.seed};
    return 0;
}

int simulation_plan(const struct settings *loaded, struct pool *pool, struct simulation *simulation,
                    struct error *err)
{
    struct scan *scan = &simulation->scan;
    struct settings *settings = pool_host(pool, 1, sizeof *settings, err);
    const struct planning planning = {settings, NULL, &simulation->diagnostics, pool};

    if (!settings)
        return -1;
    *settings = *loaded;
    set_aside_other_data(settings, &simulation->diagnostics);
    simulation->settings = settings;
    if (scan_to_simulate(&planning, scan, err) || check_physics(settings, scan, err))
        return -1;
    if (check_detectors(settings, scan, err) || check_format(settings, scan, err) ||
        check_times(settings, err))
        return -1;
    if (image_grid_choose(&planning, scan, &simulation->protocol.system, err) ||
        clock_plan(&planning, scan, 1, err) || frames_plan(&planning, scan, err))
        return -1;
    if (describe_protocol(simulation, pool, err))
        return -1;
    return simulation_plan_poses(&planning, simulation, err);
}
