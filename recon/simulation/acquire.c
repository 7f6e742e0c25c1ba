#include "recon/simulation/acquire.h"

#include "core/random.h"
#include "recon/corrections/dead_time.h"
#include "recon/simulation/events.h"
#include "recon/simulation/moved_subject.h"

#include <string.h>

enum {
    STREAM_RANDOMS = SUBJECT_MAX_SOURCES, /* the sources' come first */
    STREAM_DELAYEDS,
    STREAM_SINGLES,
    STREAMS,
};

uint64_t acquired_seed(const struct acquired *a, int bed, int stream)
{
    return a->protocol->seed | ((uint64_t)bed * STREAMS + (uint64_t)stream) << 32;
}

static float *vary_singles(struct acquired *a, struct error *err)
{
    const int crystals = scanner_crystals(&a->layout->scanner);
    const double variation = a->protocol->singles_variation;
    float *singles = pool_host(&a->pool, crystals, sizeof *singles, err);
    struct random random = random_stream(acquired_seed(a, 0, STREAM_SINGLES), 0);

    for (int n = 0; singles && n < crystals; n++)
        singles[n] = (float)(1 + variation * (2 * random_uniform(&random) - 1));
    return singles;
}

/* `sources` are the subject's, on the device. `share` is the part of a bed's counts that it is for.
 */
static int build_scene(const struct acquired *a, const struct subject *subject,
                       struct system_options system, double offset_mm, double share,
                       const float *const *sources, struct scene **scene, struct error *err)
{
    const struct protocol *p = a->protocol;
    const struct surroundings *around = &subject->surroundings;
    /* The scatter is the expected one, so its decays are the same for every seed. */
    struct scene_scatter scatter = {.grid = around->grid,
                                    .sources = around->sources,
                                    .mu_per_cm = around->mu_per_cm,
                                    .counts =
                                        share * (p->prompts > 0 ? p->prompts / p->beds : 1e7)};

    scatter.grid.origin_mm[2] -= (float)offset_mm;
    system.grid = subject->grid;
    system.grid.origin_mm[2] -= (float)offset_mm;

    const struct scene_options options = {system,
                                          sources,
                                          subject->source_count,
                                          subject->mu_per_cm,
                                          p->scatter ? &scatter : NULL,
                                          a->singles,
                                          p->pairs,
                                          p->solid_angle};
    return scene_create(a->layout, &options, scene, err);
}

static const float **upload_sources(const struct subject *subject, struct pool *pool,
                                    struct error *err)
{
    const float **sources = pool_host(pool, subject->source_count, sizeof(float *), err);

    for (int n = 0; sources && n < subject->source_count; n++)
        sources[n] =
            pool_upload(pool, subject->sources[n], grid_voxels(&subject->grid), sizeof(float), err);
    return pool->failed ? NULL : sources;
}

static int build_scenes(struct acquired *a, struct error *err)
{
    const struct protocol *p = a->protocol;

    if (p->singles_variation > 0)
        a->singles = vary_singles(a, err);

    const float **sources = upload_sources(a->subject, &a->pool, err);
    if (!sources)
        return -1;
    for (int bed = 0; bed < p->beds; bed++)
        if (build_scene(a, a->subject, p->system, p->offsets_mm[bed], 1, sources,
                        &a->beds[bed].scene, err))
            return -1;
    return 0;
}

/* For each millisecond of a bed: its length in seconds, times the decay, the branching ratio, the
 * live time and the weighted sum of the sources' curves. The decay is taken millisecond by
 * millisecond, not from the closed form that corrects it. */
static void expose(const struct acquired *a, int bed, const double *weights, double *exposures)
{
    const struct protocol *p = a->protocol;
    const double start_s = p->start_s + bed * (p->duration_ms / 1e3);
    const double half_life_s = p->half_life_s > 0 ? p->half_life_s : INFINITY;
    const double tick_s = p->timed ? 1e-3 : 1.0 / p->duration_ms;
    const double positrons = p->branching_ratio > 0 ? p->branching_ratio : 1;
    const struct dead_time_model model = dead_time_model_of(NULL, NULL);
    const float *singles_per_s = a->beds[bed].singles_per_s;

    for (int n = 0; n < p->frames; n++) {
        const double gain = tick_s * positrons / p->dead_time[bed * p->frames + n];

#pragma omp parallel for
        for (int32_t ms = p->edges_ms[n]; ms < p->edges_ms[n + 1]; ms++) {
            const double time_s = start_s + (ms + 0.5) / 1e3;
            const double live =
                singles_per_s ? dead_time_live_share(&model, 0, singles_per_s[ms]) : 1;

            exposures[ms] = gain * live * live * exp2((p->decay_time_s - time_s) / half_life_s) *
                            subject_mix_curves(a->subject, weights, time_s);
        }
    }
}

static double sum_over(const struct protocol *protocol, int frame, const double *values)
{
    double sum = 0;

    for (int32_t ms = protocol->edges_ms[frame]; ms < protocol->edges_ms[frame + 1]; ms++)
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

static int measure_response(struct acquired *a, int index, int source, struct error *err)
{
    struct acquired_bed *bed = &a->beds[index];
    double weights[SUBJECT_MAX_SOURCES] = {0};
    struct scene_counts unit;

    weights[source] = 1;
    if (is_empty(a->subject, source))
        return 0;
    if (scene_expose(bed->scene, weights, 0, &unit, err))
        return -1;
    return simulation_total(unit.prompts, &bed->responses[source], err);
}

/* The singles follow the rate that the prompts would have without dead time. */
static int rate_singles(struct acquired *a, struct error *err)
{
    const struct protocol *p = a->protocol;
    double peak = 0;

    for (int bed = 0; bed < p->beds; bed++) {
        expose(a, bed, a->beds[bed].responses, a->scratch);
        for (int32_t ms = 0; ms < p->duration_ms; ms++)
            peak = fmax(peak, a->scratch[ms]);
    }
    for (int bed = 0; bed < p->beds && peak > 0; bed++) {
        float *singles_per_s = pool_host(&a->pool, p->duration_ms, sizeof *singles_per_s, err);

        if (!singles_per_s)
            return -1;
        expose(a, bed, a->beds[bed].responses, a->scratch);
        for (int32_t ms = 0; ms < p->duration_ms; ms++)
            singles_per_s[ms] = (float)(p->singles_per_s * a->scratch[ms] / peak);
        a->beds[bed].singles_per_s = singles_per_s;
    }
    return 0;
}

double acquired_mean_singles(const struct acquired *a, int bed)
{
    const float *per_s = a->beds[bed].singles_per_s;
    double sum = 0, squares = 0;

    for (int32_t ms = 0; per_s && ms < a->protocol->duration_ms; ms++) {
        sum += per_s[ms];
        squares += (double)per_s[ms] * per_s[ms];
    }
    return sum > 0 ? squares / sum : 0;
}

/* Returns the counts of the source at a calibration factor of 1. */
static double expose_source(struct acquired *a, int index, int source)
{
    struct acquired_bed *bed = &a->beds[index];
    double weights[SUBJECT_MAX_SOURCES] = {0}, counts = 0;

    weights[source] = 1;
    expose(a, index, weights, a->scratch);
    for (int n = 0; n < a->protocol->frames; n++) {
        bed->frames[n].exposures[source] = sum_over(a->protocol, n, a->scratch);
        counts += bed->frames[n].exposures[source] * bed->responses[source];
    }
    return counts;
}

static int calibrate(struct acquired *a, struct error *err)
{
    const struct protocol *p = a->protocol;
    double counts = 0;

    for (int bed = 0; bed < p->beds; bed++)
        for (int source = 0; source < a->subject->source_count; source++)
            if (measure_response(a, bed, source, err))
                return -1;
    if (p->singles_per_s > 0 && rate_singles(a, err))
        return -1;
    for (int bed = 0; bed < p->beds; bed++)
        for (int source = 0; source < a->subject->source_count; source++)
            counts += expose_source(a, bed, source);
    counts /= 1 - p->randoms_fraction;
    a->calibration = p->calibration > 0 ? p->calibration : counts / p->prompts;
    a->prompts = counts / a->calibration;
    return 0;
}

/* Randoms grow with the square of the singles, for which the rate of the other prompts stands. */
static void rate_randoms(const struct acquired *a, int bed, double *rates)
{
    expose(a, bed, a->beds[bed].responses, rates);
    for (int32_t ms = 0; ms < a->protocol->duration_ms; ms++)
        rates[ms] *= rates[ms];
}

static void share_randoms(struct acquired *a)
{
    const double randoms = a->prompts * a->protocol->randoms_fraction;
    double total = 0;

    for (int bed = 0; bed < a->protocol->beds; bed++) {
        rate_randoms(a, bed, a->scratch);
        for (int n = 0; n < a->protocol->frames; n++)
            total += a->beds[bed].frames[n].randoms = sum_over(a->protocol, n, a->scratch);
    }
    for (int bed = 0; bed < a->protocol->beds; bed++)
        for (int n = 0; n < a->protocol->frames; n++)
            a->beds[bed].frames[n].randoms *= randoms / total;
}

int acquire(const struct layout *layout, const struct protocol *protocol,
            const struct subject *subject, struct acquired *a, struct error *err)
{
    *a = (struct acquired){.protocol = protocol,
                           .subject = subject,
                           .layout = layout,
                           .pool.backend = layout->backend};
    a->scratch = pool_host(&a->pool, protocol->duration_ms, sizeof *a->scratch, err);
    a->beds = pool_host(&a->pool, protocol->beds, sizeof *a->beds, err);
    for (int bed = 0; a->beds && bed < protocol->beds; bed++)
        a->beds[bed].frames =
            pool_host(&a->pool, protocol->frames, sizeof(struct acquired_frame), err);
    if (a->pool.failed || build_scenes(a, err) || calibrate(a, err))
        return -1;
    share_randoms(a);
    return 0;
}

void acquired_release(struct acquired *a)
{
    for (int bed = 0; a->beds && bed < a->protocol->beds; bed++)
        scene_destroy(a->beds[bed].scene);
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

    for (int n = 0; n < a->protocol->frames; n++)
        weights[source] += bed->frames[n].exposures[source] / a->calibration;

    const double expected = weights[source] * bed->responses[source];
    if (expected == 0)
        return 0;
    if (scene_expose(bed->scene, weights, 0, &counts, err))
        return -1;
    expose(a, index, weights, a->scratch);
    return event_stream_add(prompts, counts.prompts, expected, a->scratch,
                            acquired_seed(a, index, source), err);
}

/* The counts of a source while the subject has one of its poses, which `scene` shows. */
static int add_posed_source(const struct acquired *a, struct scene *scene, int pose, int source,
                            struct event_stream *prompts, struct error *err)
{
    const struct protocol *p = a->protocol;
    const int64_t start_ms = p->onsets_ms[pose];
    const int64_t end_ms = pose + 1 < p->pose_count ? p->onsets_ms[pose + 1] : p->duration_ms;
    double weights[SUBJECT_MAX_SOURCES] = {0}, exposure = 0, expected = 0;
    struct scene_counts counts;

    weights[source] = 1;
    expose(a, 0, weights, a->scratch);
    memset(a->scratch, 0, (size_t)start_ms * sizeof *a->scratch);
    memset(a->scratch + end_ms, 0, (size_t)(p->duration_ms - end_ms) * sizeof *a->scratch);
    for (int64_t ms = start_ms; ms < end_ms; ms++)
        exposure += a->scratch[ms];
    if (exposure == 0 || is_empty(a->subject, source))
        return 0;
    weights[source] = exposure / a->calibration;
    if (scene_expose(scene, weights, 0, &counts, err) ||
        simulation_total(counts.prompts, &expected, err))
        return -1;
    /* Each pose takes the streams that a further bed would. */
    return expected > 0 ? event_stream_add(prompts, counts.prompts, expected, a->scratch,
                                           acquired_seed(a, pose, source), err)
                        : 0;
}

static int add_pose(const struct acquired *a, int pose, struct event_stream *prompts,
                    struct error *err)
{
    const struct protocol *p = a->protocol;
    struct system_options system = p->system;
    struct pool pool = {.backend = a->pool.backend};
    struct scene *scene = NULL;
    struct subject moved;
    int rc = subject_move(a->subject, &p->poses[pose], a->layout->scanner.radius_mm, &pool, &system,
                          &moved, err);
    const float **sources = rc == 0 ? upload_sources(&moved, &pool, err) : NULL;

    rc =
        sources ? build_scene(a, &moved, system, 0, 1.0 / p->pose_count, sources, &scene, err) : -1;
    for (int source = 0; source < moved.source_count && rc == 0; source++)
        rc = add_posed_source(a, scene, pose, source, prompts, err);
    scene_destroy(scene);
    pool_release(&pool);
    return rc;
}

int acquired_events(const struct acquired *a, int bed, struct event_stream *prompts,
                    struct event_stream *delayeds, struct error *err)
{
    struct scene_counts counts;
    double randoms = 0;

    for (int pose = 0; pose < a->protocol->pose_count; pose++)
        if (add_pose(a, pose, prompts, err))
            return -1;
    for (int source = 0; source < a->subject->source_count && a->protocol->pose_count == 0;
         source++)
        if (add_source(a, bed, source, prompts, err))
            return -1;
    for (int n = 0; n < a->protocol->frames; n++)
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

void acquired_truth(const struct acquired *a, int frame, float *image)
{
    double sums[SUBJECT_MAX_SOURCES] = {0}, weights[SUBJECT_MAX_SOURCES];

    for (int bed = 0; bed < a->protocol->beds; bed++)
        for (int n = 0; n < a->subject->source_count; n++)
            sums[n] += a->beds[bed].frames[frame].exposures[n];
    for (int n = 0; n < a->subject->source_count; n++)
        weights[n] = sums[0] > 0 ? sums[n] / sums[0] : 0;
#pragma omp parallel for
    for (int64_t i = 0; i < grid_voxels(&a->subject->grid); i++) {
        double sum = 0;

        for (int n = 0; n < a->subject->source_count; n++)
            sum += weights[n] * a->subject->sources[n][i];
        image[i] = (float)sum;
    }
}
