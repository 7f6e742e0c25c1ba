#ifndef PETRECON_RECON_CORRECTIONS_SCATTER_COARSE_EVENTS_KERNELS_H
#define PETRECON_RECON_CORRECTIONS_SCATTER_COARSE_EVENTS_KERNELS_H

#include "core/parallel.h"
#include "core/random.h"
#include "projectors/geometry/bin_map.h"
#include "recon/corrections/scatter/coarse_map.h"
#include "recon/corrections/scatter/stand_in.h"

/* Sample n is any one of the nth `stride` pairs. Item i takes sample chunk + i * chunks. */
struct sample_pairs_args {
    int64_t chunk, chunks, stride;
    int crystals;
    struct event *events;
};

PORTABLE void sample_pairs_item(const struct sample_pairs_args *args, int64_t i)
{
    const int64_t sample = args->chunk + i * args->chunks;
    struct random random = random_stream(0, (uint64_t)sample);
    const int64_t pick = (int64_t)(random_bits(&random) % (uint64_t)args->stride);

    args->events[i] = event_of_crystal_pair(args->crystals, sample * args->stride + pick, 0);
}
PARALLEL_FOR(sample_pairs)

/* Terms are asked only for events within the layout. This gives each event its coarse bin, and
 * replaces one that has none, -1. */
struct locate_events_args {
    struct coarse_map map;
    struct bin_map fine;
    struct table_lines table;
    float ring_pitch_mm; /* of the rings that stand in for a table */
    int tof_bins;
    struct event replacement;
    struct event *events;
    int32_t *bins;
};

/* The crystal of those rings, or -1 well beyond their ends. */
PORTABLE int nearest_crystal(const struct locate_events_args *args, const float mm[3])
{
    const int n = args->fine.crystals_per_ring, last = args->fine.rings - 1;
    const float turn = atan2f(mm[0], -mm[1]) / (2 * (float)M_PI) + 1;
    const float ring = mm[2] / args->ring_pitch_mm + 0.5f * (float)last;

    if (!(ring > -2.5f && ring < (float)last + 2.5f))
        return -1;
    return min_int(max_int((int)(ring + 0.5f), 0), last) * n + (int)(turn * (float)n + 0.5f) % n;
}

PORTABLE void locate_events_item(const struct locate_events_args *args, int64_t i)
{
    const struct coarse_map *map = &args->map;
    const int last = args->tof_bins / 2;
    struct event event = args->events[i];

    if (args->table.crystal_mm) {
        const struct cylinder_line line =
            cylinder_line_of(&args->table, event.crystal[0], event.crystal[1]);

        for (int end = 0; end < 2; end++)
            event.crystal[end] = line.meets ? nearest_crystal(args, line.end_mm[end]) : -1;
    }
    if (event.crystal[0] >= 0 && event.crystal[1] >= 0 && event_is_recorded(&args->fine, event) &&
        (args->tof_bins == 0 || (event.tof_bin >= -last && event.tof_bin <= last))) {
        const struct bin bin = bin_of_event(&args->fine, event);

        args->bins[i] = (bin.view / map->view_group * map->tangential_bins +
                         bin.tangential / map->tangential_group) *
                            map->planes +
                        map->coarse_plane[bin.plane];
    } else {
        args->bins[i] = -1;
        args->events[i] = args->replacement;
    }
}
PARALLEL_FOR(locate_events)

struct add_events_args {
    const int32_t *bins;
    const float *efficiencies;
    const float *weights; /* or NULL */
    double units;         /* for a weight of 1 */
    int64_t *sums;
};

PORTABLE void add_events_item(const struct add_events_args *args, int64_t i)
{
    if (args->bins[i] >= 0 && args->efficiencies[i] > 0)
        atomic_add_int64(&args->sums[args->bins[i]],
                         (int64_t)(args->units * (args->weights ? args->weights[i] : 1) + 0.5));
}
PARALLEL_FOR(add_events)

/* Multiplies each event's value by its weight, and may divide it by its efficiency. */
struct weigh_values_args {
    struct add_events_args events;
    bool divides;
    float *values;
};

PORTABLE void weigh_values_item(const struct weigh_values_args *args, int64_t i)
{
    const struct add_events_args *events = &args->events;

    if (events->bins[i] >= 0 && events->efficiencies[i] > 0)
        args->values[i] *= (events->weights ? events->weights[i] : 1) /
                           (args->divides ? events->efficiencies[i] : 1);
    else
        args->values[i] = 0;
}
PARALLEL_FOR(weigh_values)

/* From the sums of those values over a bin's events, to the term's sum over all its pairs. An item
 * is a tangential bin. A bin without events takes its plane's mean over the views, or else that of
 * all the item's planes. */
struct spread_sums_args {
    int views, tangential_bins, planes;
    const float *prompts;
    const float *size; /* a bin's efficiency if they were divided by theirs, and else its pairs */
    float *sums;
};

PORTABLE float mean_over_views(const struct spread_sums_args *args, int64_t first, int planes,
                               float otherwise)
{
    const int64_t view_lines = (int64_t)args->tangential_bins * args->planes;
    float sum = 0, prompts = 0;

    for (int view = 0; view < args->views; view++)
        for (int plane = 0; plane < planes; plane++) {
            sum += args->sums[view * view_lines + first + plane];
            prompts += args->prompts[view * view_lines + first + plane];
        }
    return prompts > 0 ? sum / prompts : otherwise;
}

PORTABLE void spread_sums_item(const struct spread_sums_args *args, int64_t i)
{
    const int64_t view_lines = (int64_t)args->tangential_bins * args->planes;
    const float of_planes = mean_over_views(args, i * args->planes, args->planes, 0);

    for (int64_t line = i * args->planes; line < (i + 1) * args->planes; line++) {
        const float mean = mean_over_views(args, line, 1, of_planes);

        for (int64_t n = line; n < args->views * view_lines; n += view_lines)
            args->sums[n] =
                args->size[n] * (args->prompts[n] > 0 ? args->sums[n] / args->prompts[n] : mean);
    }
}
PARALLEL_FOR(spread_sums)

struct scale_sums_args {
    const int64_t *sums;
    double gain;
    float *values;
};

PORTABLE void scale_sums_item(const struct scale_sums_args *args, int64_t i)
{
    args->values[i] = (float)(args->gain * (double)args->sums[i]);
}
PARALLEL_FOR(scale_sums)

#endif
