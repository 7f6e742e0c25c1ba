#ifndef PETRECON_RECON_SOLVERS_ANALYTIC_REBIN_KERNELS_H
#define PETRECON_RECON_SOLVERS_ANALYTIC_REBIN_KERNELS_H

#include "core/parallel.h"
#include "recon/model/model_values.h"
#include "recon/solvers/analytic/axial.h"

/* Some chords of a sinogram, and for each of their lines the two results. */
struct rebin_lines {
    const float (*chord_mm)[4];
    const float (*plane_mm)[2];
    int planes;
    float *integrals; /* as if the line were at right angles to the axis */
    float *weights;   /* 0 for a dead line */
};

/* For each line; sums the counts. */
struct rebin_correct_args {
    struct rebin_lines lines;
    struct model_values model;
    const float *prompts;
    int tof_bins, first_plane, end_plane;
};

PORTABLE double rebin_correct_item(const struct rebin_correct_args *args, int64_t i)
{
    const int planes = args->lines.planes, plane = (int)(i % planes);
    const int64_t chord = i / planes;
    const float *ends = args->lines.chord_mm[chord], *z = args->lines.plane_mm[plane];
    const float length_mm = hypotf(ends[2] - ends[0], ends[3] - ends[1]);
    const bool wanted = plane >= args->first_plane && plane < args->end_plane && length_mm > 0;
    float counts = 0, integral = 0, weight = 0;

    for (int bin = 0; bin < args->tof_bins && wanted; bin++) {
        const int64_t at = (chord * args->tof_bins + bin) * planes + plane;
        const float gain = model_gain(&args->model, at);
        if (model_is_live(&args->model, at, gain)) {
            counts += args->prompts[at];
            integral += args->prompts[at] / gain - model_offset(&args->model, at, gain);
            weight += gain;
        }
    }
    args->lines.integrals[i] = wanted ? integral * length_mm / hypotf(length_mm, z[1] - z[0]) : 0;
    args->lines.weights[i] = weight;
    return counts;
}
PARALLEL_SUM(rebin_correct)

/* For each chord and slice. NaN marks a gap. */
struct rebin_slice_args {
    struct rebin_lines lines;
    struct axial_map map;
    int slices;
    float *means;
};

PORTABLE void rebin_slice_item(const struct rebin_slice_args *args, int64_t i)
{
    const int slice = (int)(i % args->slices);
    const int64_t first_line = i / args->slices * args->lines.planes;
    float sum = 0, weights = 0;

    for (int n = args->map.first[slice]; n < args->map.first[slice + 1]; n++) {
        const int64_t line = first_line + args->map.members[n].plane;
        const float weight = args->map.members[n].weight * args->lines.weights[line];
        sum += weight * args->lines.integrals[line];
        weights += weight;
    }
    args->means[i] = weights > 0 ? sum / weights : NAN;
}
PARALLEL_FOR(rebin_slice)

#endif
