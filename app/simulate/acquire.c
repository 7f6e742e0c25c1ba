#include "app/simulate/acquire.h"

#include "core/random.h"
#include "recon/simulation/events.h"

static const double usual_counts = 1e7, most_counts = 1e13;

enum {
    STREAM_RANDOMS = SUBJECT_MAX_SOURCES, /* the sources' come first */
    STREAM_DELAYEDS,
    STREAM_SINGLES,
    STREAMS,
};

uint64_t acquired_seed(const struct acquired *a, int bed, int stream)
{
    return (uint64_t)a->protocol->settings->simulate.seed |
           ((uint64_t)bed * STREAMS + (uint64_t)stream) << 32;
}

static float *vary_singles(struct acquired *a, struct error *err)
{
    const int crystals = scanner_crystals(&a->layout->scanner);
    const double variation = a->protocol->settings->simulate.singles_variation;
    float *singles = pool_host(&a->pool, crystals, sizeof *singles, err);
    struct random random = random_stream(acquired_seed(a, 0, STREAM_SINGLES), 0);

    for (int n = 0; singles && n < crystals; n++)
        singles[n] = (float)(1 + variation * (2 * random_uniform(&random) - 1));
    return singles;
}

static int build_scenes(struct acquired *a, struct error *err)
{
    const struct simulate_settings *simulate = &a->protocol->settings->simulate;
    const struct subject *subject = a->subject;
    const float **sources = pool_host(&a->pool, subject->source_count, sizeof(float *), err);
    struct scene_options options = {a->protocol->system, sources,           subject->source_count,
                                    subject->mu_per_cm,  simulate->scatter, NULL};

    if (simulate->singles_variation > 0)
        options.singles = vary_singles(a, err);
    for (int n = 0; n < subject->source_count && !a->pool.failed; n++)
        if (!(sources[n] = pool_upload(&a->pool, subject->sources[n], grid_voxels(&subject->grid),
                                       sizeof(float), err)))
            return -1;
    if (a->pool.failed)
        return -1;
    for (int bed = 0; bed < a->protocol->beds; bed++) {
        options.system.grid = subject->grid;
        options.system.grid.origin_mm[2] -= (float)protocol_offset_mm(a->protocol, bed);
        if (scene_create(a->layout, &options, &a->beds[bed].scene, err))
            return -1;
    }
    return 0;
}

static double sum_over(const struct frame *frame, const double *values)
{
    double sum = 0;

    for (int64_t ms = frame->start_ms; ms < frame->end_ms; ms++)
        sum += values[ms];
    return sum;
}

static bool is_empty(const struct subject *subject, int source)
{
    for (int64_t i = 0; i < grid_voxels(&subject->grid); i++)
        if (subject->sources[source][i] > 0)
            return false;
    return true;
}

/* Adds to `counts` those of the source at a calibration factor of 1. */
static int measure_source(struct acquired *a, int index, int source, double *counts,
                          struct error *err)
{
    const struct frames *frames = &a->protocol->frames;
    struct acquired_bed *bed = &a->beds[index];
    double weights[SUBJECT_MAX_SOURCES] = {0};
    struct scene_counts unit;

    weights[source] = 1;
    if (!is_empty(a->subject, source) &&
        (scene_expose(bed->scene, weights, 0, &unit, err) ||
         simulation_total(unit.prompts, &bed->responses[source], err)))
        return -1;
    protocol_exposures(a->protocol, index, weights, a->scratch);
    for (int n = 0; n < frames->count; n++) {
        bed->frames[n].exposures[source] = sum_over(&frames->items[n], a->scratch);
        *counts += bed->frames[n].exposures[source] * bed->responses[source];
    }
    return 0;
}

static int calibrate(struct acquired *a, struct error *err)
{
    const struct settings *settings = a->protocol->settings;
    const struct simulate_settings *simulate = &settings->simulate;
    double counts = 0;

    for (int bed = 0; bed < a->protocol->beds; bed++)
        for (int source = 0; source < a->subject->source_count; source++)
            if (measure_source(a, bed, source, &counts, err))
                return -1;
    if (!(counts > 0 && isfinite(counts)))
        return settings_error(settings, &simulate->phantom, err,
                              "it has no activity in the field of view during the scan, or too "
                              "much to count; check also the keys of `image`, and "
                              "simulate.bed_offsets_mm");
    counts /= 1 - simulate->randoms_fraction;
    a->calibration = settings->corrections.calibration > 0
                         ? settings->corrections.calibration
                         : counts / (simulate->counts > 0 ? simulate->counts : usual_counts);
    a->prompts = counts / a->calibration;
    if (a->prompts > 1.001 * most_counts)
        return settings_error(settings, &settings->corrections.calibration, err,
                              "this would give %.3g prompts, and the limit is %g; raise it",
                              a->prompts, most_counts);
    return 0;
}

/* The device holds all the events of a bed, and the fullest has at least the mean. */
static int check_room_for_events(const struct acquired *a, struct error *err)
{
    const double events = a->prompts / a->protocol->beds;
    const double needed_mb = events * EVENT_SET_BYTES_EACH / 1e6;
    const double available_mb = (double)backend_available_bytes(a->pool.backend) / 1e6;

    if (!a->protocol->scan.listmode || needed_mb <= available_mb)
        return 0;
    return error_failure(err, "%.3g events need %.0f MB of memory, but there are %.0f MB; %s",
                         events, needed_mb, available_mb,
                         a->protocol->settings->corrections.calibration > 0
                             ? "raise corrections.calibration"
                             : "lower simulate.counts");
}

/* Randoms grow with the square of the singles, for which the rate of the other prompts stands. */
static void rate_randoms(const struct acquired *a, int bed, double *rates)
{
    protocol_exposures(a->protocol, bed, a->beds[bed].responses, rates);
    for (int32_t ms = 0; ms < a->protocol->duration_ms; ms++)
        rates[ms] *= rates[ms];
}

static void share_randoms(struct acquired *a)
{
    const struct frames *frames = &a->protocol->frames;
    const double randoms = a->prompts * a->protocol->settings->simulate.randoms_fraction;
    double total = 0;

    for (int bed = 0; bed < a->protocol->beds; bed++) {
        rate_randoms(a, bed, a->scratch);
        for (int n = 0; n < frames->count; n++)
            total += a->beds[bed].frames[n].randoms = sum_over(&frames->items[n], a->scratch);
    }
    for (int bed = 0; bed < a->protocol->beds; bed++)
        for (int n = 0; n < frames->count; n++)
            a->beds[bed].frames[n].randoms *= randoms / total;
}

int acquire(struct backend *backend, const struct protocol *protocol, const struct subject *subject,
            struct acquired *a, struct error *err)
{
    *a = (struct acquired){.protocol = protocol, .subject = subject, .pool.backend = backend};
    a->scratch = pool_host(&a->pool, protocol->duration_ms, sizeof *a->scratch, err);
    a->beds = pool_host(&a->pool, protocol->beds, sizeof *a->beds, err);
    for (int bed = 0; a->beds && bed < protocol->beds; bed++)
        a->beds[bed].frames =
            pool_host(&a->pool, protocol->frames.count, sizeof(struct acquired_frame), err);
    if (a->pool.failed || scan_create_layout(&protocol->scan, backend, &a->layout, err) ||
        build_scenes(a, err) || calibrate(a, err) || check_room_for_events(a, err))
        return -1;
    share_randoms(a);
    return 0;
}

void acquired_release(struct acquired *a)
{
    for (int bed = 0; a->beds && bed < a->protocol->beds; bed++)
        scene_destroy(a->beds[bed].scene);
    layout_destroy(a->layout);
    pool_release(&a->pool);
}

int acquired_counts(const struct acquired *a, int bed, int frame, struct scene_counts *counts,
                    struct error *err)
{
    const struct acquired_frame *part = &a->beds[bed].frames[frame];
    double weights[SUBJECT_MAX_SOURCES];

    for (int n = 0; n < a->subject->source_count; n++)
        weights[n] = part->exposures[n] / a->calibration;
    return scene_expose(a->beds[bed].scene, weights, part->randoms, counts, err);
}

static int add_source(const struct acquired *a, int index, int source, struct event_stream *prompts,
                      struct error *err)
{
    const struct acquired_bed *bed = &a->beds[index];
    double weights[SUBJECT_MAX_SOURCES] = {0};
    struct scene_counts counts;

    for (int n = 0; n < a->protocol->frames.count; n++)
        weights[source] += bed->frames[n].exposures[source] / a->calibration;

    const double expected = weights[source] * bed->responses[source];
    if (expected == 0)
        return 0;
    if (scene_expose(bed->scene, weights, 0, &counts, err))
        return -1;
    protocol_exposures(a->protocol, index, weights, a->scratch);
    return event_stream_add(prompts, counts.prompts, expected, a->scratch,
                            acquired_seed(a, index, source), err);
}

int acquired_events(const struct acquired *a, int bed, struct event_stream *prompts,
                    struct event_stream *delayeds, struct error *err)
{
    struct scene_counts counts;
    double randoms = 0;

    for (int source = 0; source < a->subject->source_count; source++)
        if (add_source(a, bed, source, prompts, err))
            return -1;
    for (int n = 0; n < a->protocol->frames.count; n++)
        randoms += a->beds[bed].frames[n].randoms;
    if (randoms == 0)
        return 0;
    rate_randoms(a, bed, a->scratch);
    if (scene_expose(a->beds[bed].scene, NULL, randoms, &counts, err) ||
        event_stream_add(prompts, counts.randoms, randoms, a->scratch,
                         acquired_seed(a, bed, STREAM_RANDOMS), err))
        return -1;
    return delayeds ? event_stream_add(delayeds, counts.randoms, randoms, a->scratch,
                                       acquired_seed(a, bed, STREAM_DELAYEDS), err)
                    : 0;
}

void acquired_truth(const struct acquired *a, int frame, double *weights)
{
    double sums[SUBJECT_MAX_SOURCES] = {0};

    for (int bed = 0; bed < a->protocol->beds; bed++)
        for (int n = 0; n < a->subject->source_count; n++)
            sums[n] += a->beds[bed].frames[frame].exposures[n];
    for (int n = 0; n < a->subject->source_count; n++)
        weights[n] = sums[0] > 0 ? sums[n] / sums[0] : 0;
}
