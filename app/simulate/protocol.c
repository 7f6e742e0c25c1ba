#include "app/simulate/protocol.h"

#include "app/config/text.h"
#include "app/formats/siemens/petlink_writer.h"
#include "app/plan/image_grid.h"
#include "app/report/log.h"

enum {
    MAX_DURATION_S = 86400, /* every source has arrays of milliseconds */
};

/* One file may serve both commands, and name what `run` is to read. */
static void set_aside_other_data(struct settings *s)
{
    void *const fields[] = {&s->data.prompts,
                            &s->data.normalisation,
                            &s->data.multiplicative,
                            &s->data.acf,
                            &s->data.mu_map,
                            &s->data.ct,
                            &s->data.background,
                            &s->data.randoms,
                            &s->data.additive,
                            &s->data.sensitivity,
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
        log_note("%s: no effect here; the config that is written has the simulation's own", names);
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
    if (!scan_has_sinograms(scan) && (simulate->scatter || simulate->singles_variation > 0))
        return settings_error(
            s, simulate->scatter ? (const void *)&simulate->scatter : &simulate->singles_variation,
            err, "this cannot be simulated for a scanner that is a table of crystals");
    if (simulate->scatter && simulate->phantom.file && !simulate->mu_map.file)
        return settings_error(s, &simulate->scatter, err, "scatter needs simulate.mu_map");
    if (simulate->scatter && !(scan->model.geometry.energy_resolution > 0 &&
                               scan->model.geometry.energy_window_kev[1] > 0))
        return settings_error(s, &simulate->scatter, err,
                              "scatter needs scanner.energy_window_kev and "
                              "scanner.energy_resolution");
    if (scan->convention == LINES_STIR && s->study.isotope)
        return settings_error(s, &s->study.isotope, err,
                              "projector.convention = \"stir\" leaves out time, so decay cannot be "
                              "simulated; remove one");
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
    double total_s = s->data.duration_s;

    for (int n = 0; n < durations_s->count; n++)
        total_s += durations_s->values[n];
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

int protocol_plan(struct settings *settings, struct pool *pool, struct protocol *protocol,
                  struct error *err)
{
    struct scan *scan = &protocol->scan;

    set_aside_other_data(settings);
    protocol->settings = settings;
    if (scan_to_simulate(settings, scan, err) || check_physics(settings, scan, err) ||
        check_format(settings, scan, err) || check_times(settings, err) ||
        image_grid_choose(settings, scan, &protocol->system, err) ||
        frames_cut(settings, scan, pool, &protocol->frames, err))
        return -1;
    protocol->beds = max_int(1, settings->simulate.bed_offsets_mm.count);
    protocol->duration_ms = (int32_t)protocol->frames.items[protocol->frames.count - 1].end_ms;
    return 0;
}

double protocol_offset_mm(const struct protocol *protocol, int bed)
{
    const struct number_list *offsets_mm = &protocol->settings->simulate.bed_offsets_mm;

    return offsets_mm->count > 0 ? offsets_mm->values[bed] : 0;
}

static double curve_at(const struct curve_setting *curve, double time_s)
{
    const double *times_s = curve->times_s.values, *values = curve->bq_per_ml.values;
    int low = 0, high = curve->times_s.count - 1;

    if (time_s <= times_s[low] || time_s >= times_s[high])
        return values[time_s <= times_s[low] ? low : high];
    while (high - low > 1) {
        const int middle = (low + high) / 2;

        *(times_s[middle] <= time_s ? &low : &high) = middle;
    }
    return values[low] +
           (values[high] - values[low]) * (time_s - times_s[low]) / (times_s[high] - times_s[low]);
}

static double mix_curves(const struct curve_list *curves, const double *weights, double time_s)
{
    double sum = weights[0];

    for (int n = 0; n < curves->count; n++)
        if (weights[n + 1] > 0)
            sum += weights[n + 1] * curve_at(&curves->items[n], time_s);
    return sum;
}

/* The decay is taken millisecond by millisecond, not from the closed form that corrects it. */
void protocol_exposures(const struct protocol *protocol, int bed, const double *weights,
                        double *exposures)
{
    const struct settings *s = protocol->settings;
    const struct tracer *tracer = &protocol->frames.tracer;
    const struct number_list *dead_time = &s->corrections.dead_time;
    const double start_s = s->study.scan_start_s + bed * (protocol->duration_ms / 1e3);
    const double half_life_s = tracer->half_life_s > 0 ? tracer->half_life_s : INFINITY;
    const double tick_s = protocol->frames.timed ? 1e-3 : 1.0 / protocol->duration_ms;

    for (int n = 0; n < protocol->frames.count; n++) {
        const struct frame *frame = &protocol->frames.items[n];
        const double losses =
            dead_time->count > 0 ? dead_time->values[min_int(bed + n, dead_time->count - 1)] : 1;
        const double gain =
            tick_s * (tracer->branching_ratio > 0 ? tracer->branching_ratio : 1) / losses;

#pragma omp parallel for
        for (int64_t ms = frame->start_ms; ms < frame->end_ms; ms++) {
            const double time_s = start_s + ((double)ms + 0.5) / 1e3;

            exposures[ms] = gain * exp2((s->corrections.decay_time_s - time_s) / half_life_s) *
                            mix_curves(&s->simulate.curves, weights, time_s);
        }
    }
}
