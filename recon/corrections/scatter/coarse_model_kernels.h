#ifndef PETRECON_RECON_CORRECTIONS_SCATTER_COARSE_MODEL_KERNELS_H
#define PETRECON_RECON_CORRECTIONS_SCATTER_COARSE_MODEL_KERNELS_H

#include "core/parallel.h"
#include "recon/corrections/scatter/fit.h"
#include "recon/corrections/scatter/table.h"

struct coarse_counts {
    const float *efficiency, *factor, *prompts, *background;
    const float *even;               /* the shape of what the background may be off by */
    float *scatter[SCATTER_SOURCES]; /* at its physical scale */
    int64_t view_lines;
};

/* An item is a chord. */
struct coarse_scatter_args {
    struct scatter_table table;
    struct line_places places;
    int planes;
    const float *efficiency;
    float *counts;
};

PORTABLE void coarse_scatter_item(const struct coarse_scatter_args *args, int64_t i)
{
    const struct between *ends = args->places.chord_ends[i];
    const struct chord_corners corners = chord_corners_of(&args->table, ends[0], ends[1]);

    for (int plane = 0; plane < args->planes; plane++)
        args->counts[i * args->planes + plane] =
            args->efficiency[i * args->planes + plane] *
            scatter_of_line(&corners, args->table.detectors.rings, 0,
                            args->places.plane_ends[plane][0], args->places.plane_ends[plane][1]);
}
PARALLEL_FOR(coarse_scatter)

/* The line of value i in an array for some views. */
PORTABLE int64_t coarse_line_of(const struct coarse_counts *counts, struct view_range views,
                                int64_t i)
{
    const unsigned view = (unsigned)i / (unsigned)counts->view_lines;

    return i + (views.first + (int64_t)view * (views.stride - 1)) * counts->view_lines;
}

struct coarse_factors_args {
    struct coarse_counts counts;
    struct view_range views;
    float *values;
};

PORTABLE void coarse_factors_item(const struct coarse_factors_args *args, int64_t i)
{
    args->values[i] = args->counts.factor[coarse_line_of(&args->counts, args->views, i)];
}
PARALLEL_FOR(coarse_factors)

/* From a projection to what EM projects back. */
struct coarse_ratio_args {
    struct coarse_counts counts;
    struct view_range views;
    float scatter_gains[SCATTER_SOURCES], even_gain;
    float *values;
};

PORTABLE void coarse_ratio_item(const struct coarse_ratio_args *args, int64_t i)
{
    const struct coarse_counts *counts = &args->counts;
    const int64_t line = coarse_line_of(counts, args->views, i);
    const float factor = counts->factor[line], prompts = counts->prompts[line];
    float expected =
        factor * args->values[i] + counts->background[line] + args->even_gain * counts->even[line];

    for (int source = 0; source < SCATTER_SOURCES; source++)
        expected += args->scatter_gains[source] * counts->scatter[source][line];
    /* The bound keeps a count where almost nothing is expected from swamping the others. */
    args->values[i] =
        prompts > 0 ? factor * (prompts < 1e4f * expected ? prompts / expected : 1e4f) : 0;
}
PARALLEL_FOR(coarse_ratio)

struct coarse_update_args {
    const float *sensitivity;
    float step;  /* 1 for OSEM's own */
    float *back; /* cleared */
    float *image;
};

PORTABLE void coarse_update_item(const struct coarse_update_args *args, int64_t i)
{
    if (args->sensitivity[i] > 0)
        args->image[i] *= 1 - args->step + args->step * args->back[i] / args->sensitivity[i];
    args->back[i] = 0;
}
PARALLEL_FOR(coarse_update)

/* An item sums a line over the views. */
struct coarse_compare_args {
    struct coarse_counts counts;
    int views;
    const float *projection;
    const float *support_mm; /* how far a line runs where there may be activity */
    float tail_mm;           /* the most of that in a tail */
    struct fit_group *groups;
};

PORTABLE void coarse_compare_item(const struct coarse_compare_args *args, int64_t i)
{
    const struct coarse_counts *counts = &args->counts;
    struct fit_group group = {{0, 0, 0, 0, {0}}, {0, 0, 0, 0, {0}}};

    for (int view = 0; view < args->views; view++) {
        const int64_t n = view * counts->view_lines + i;
        struct fit_sums line = {counts->prompts[n],
                                counts->factor[n] * args->projection[n],
                                counts->background[n],
                                counts->even[n],
                                {0}};

        if (!(counts->factor[n] > 0))
            continue;
        for (int source = 0; source < SCATTER_SOURCES; source++)
            line.scatter[source] = counts->scatter[source][n];
        if (args->support_mm[n] > args->tail_mm)
            fit_sums_add(&group.crossing, &line);
        else
            fit_sums_add(&group.tails, &line);
    }
    args->groups[i] = group;
}
PARALLEL_FOR(coarse_compare)

#endif
