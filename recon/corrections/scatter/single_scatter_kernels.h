/* A pair is counted in detectors A and B when one photon reaches A untouched and the other is
 * scattered at a point S towards B, or the reverse. Over the geometric efficiency that A and B have
 * for true pairs, the first case gives
 *
 *     R_AB^2 / (cos_A cos_B)  sum over S of  mu V  counted_per_sr  w_A w_B
 *                                            exp(-extra_attenuation depth_B)  emission_A
 *
 * where a leg from S to a detector has w = cos / R^2 exp(-depth), and `emission` is the integral of
 * the activity along it. */
#ifndef PETRECON_RECON_CORRECTIONS_SCATTER_SINGLE_SCATTER_KERNELS_H
#define PETRECON_RECON_CORRECTIONS_SCATTER_SINGLE_SCATTER_KERNELS_H

#include "core/parallel.h"
#include "projectors/rays/joseph.h"
#include "recon/corrections/scatter/compton.h"
#include "recon/corrections/scatter/medium.h"
#include "recon/corrections/scatter/table.h"

#include <stdalign.h>

enum {
    SCATTER_LEG_NODES = 40, /* the longest leg spans at most this many TOF nodes */
    SCATTER_MIDDLE_NODE = SCATTER_LEG_NODES + 3,
    SCATTER_NODES = 2 * SCATTER_MIDDLE_NODE + 1,
};

/* From a point to a detector. */
struct scatter_leg {
    alignas(16) float direction[3];
    float weight; /* w, times the square root of mu V */
    float depth, emission, length_mm;
    int nodes; /* of its profile; the rest are zero */
};

/* With TOF, a leg also has a profile: its emission at nodes 0, 1, ... times node_mm from the point.
 * The strides let a CPU thread, or the threads of a CUDA warp, read neighbouring memory. */
struct scatter_legs {
    struct coarse_detectors detectors;
    const struct scatter_point *points;
    int point_count;
    struct scatter_leg *legs;
    int64_t point_stride, detector_stride;
    float *profiles; /* NULL without TOF */
    int64_t profile_stride, node_stride;
    float node_mm;
};

PORTABLE void coarse_detector_mm(const struct coarse_detectors *detectors, int detector,
                                 float xyz_mm[3])
{
    const int position = detector / detectors->rings, ring = detector % detectors->rings;
    const float angle_rad = 2 * (float)M_PI * (float)position / (float)detectors->positions;

    xyz_mm[0] = detectors->radius_mm * sinf(angle_rad);
    xyz_mm[1] = -detectors->radius_mm * cosf(angle_rad);
    xyz_mm[2] = detectors->half_length_mm * (2 * (float)ring / (float)(detectors->rings - 1) - 1);
}

/* Returns the point of leg i, and gives its detector's position. */
PORTABLE struct scatter_point scatter_leg_ends(const struct scatter_legs *legs, int64_t i,
                                               float detector_mm[3])
{
    const int detectors = legs->detectors.positions * legs->detectors.rings;

    coarse_detector_mm(&legs->detectors, (int)(i / legs->detector_stride % detectors), detector_mm);
    return legs->points[i / legs->point_stride % legs->point_count];
}

struct leg_attenuation_args {
    struct scatter_legs legs;
    struct grid grid;
    const float *mu_per_cm;
};

PORTABLE void leg_attenuation_item(const struct leg_attenuation_args *args, int64_t i)
{
    float end_mm[3], squared_mm2 = 0;
    const struct scatter_point point = scatter_leg_ends(&args->legs, i, end_mm);
    const struct joseph_ray ray = joseph_ray_of(&args->grid, point.position_mm, end_mm);
    struct scatter_leg *leg = &args->legs.legs[i];

    for (int axis = 0; axis < 3; axis++) {
        leg->direction[axis] = end_mm[axis] - point.position_mm[axis];
        squared_mm2 += leg->direction[axis] * leg->direction[axis];
    }
    leg->length_mm = sqrtf(squared_mm2);
    for (int axis = 0; axis < 3; axis++)
        leg->direction[axis] /= leg->length_mm;
    const float incidence = (leg->direction[0] * end_mm[0] + leg->direction[1] * end_mm[1]) /
                            args->legs.detectors.radius_mm;
    leg->depth = 0.1f * joseph_forward(&ray, args->mu_per_cm);
    leg->weight = sqrtf(point.cross_section_mm2) * incidence / squared_mm2 * expf(-leg->depth);
}
PARALLEL_FOR(leg_attenuation)

/* Scaled means over boxes of `factor` voxels, without negative values. */
struct coarsen_args {
    struct grid fine, coarse;
    int factor[3];
    const float *image;
    float scale;
    float *means;
};

PORTABLE void coarsen_item(const struct coarsen_args *args, int64_t i)
{
    int low[3], high[3];
    float sum = 0;

    grid_voxel(&args->coarse, i, low);
    for (int axis = 0; axis < 3; axis++) {
        low[axis] *= args->factor[axis];
        high[axis] = min_int(low[axis] + args->factor[axis], args->fine.size[axis]);
    }
    for (int x = low[0]; x < high[0]; x++)
        for (int y = low[1]; y < high[1]; y++)
            for (int z = low[2]; z < high[2]; z++)
                sum += args->image[grid_index(&args->fine, x, y, z)];
    args->means[i] =
        args->scale * fmaxf(sum, 0) / (float)(args->factor[0] * args->factor[1] * args->factor[2]);
}
PARALLEL_FOR(coarsen)

struct leg_emission_args {
    struct scatter_legs legs;
    struct grid grid;
    const float *image;
};

/* Shares each sample between its two nodes. Returns how many nodes hold something. */
PORTABLE int trace_profile(const struct leg_emission_args *args, const struct joseph_ray *ray,
                           float length_mm, float *profile)
{
    const int64_t stride = args->legs.node_stride;
    int nodes = 0;

    for (int plane = ray->first; plane <= ray->last; plane++) {
        const float emission = joseph_sample(ray, plane, args->image) * ray->step_mm;
        const float place = (length_mm / 2 - joseph_tof_mm(ray, plane)) / args->legs.node_mm;
        const int node = (int)place;
        const float fraction = fmaxf(place - (float)node, 0);

        if (emission == 0)
            continue;
        for (; nodes < node + 2; nodes++)
            profile[nodes * stride] = 0;
        profile[node * stride] += (1 - fraction) * emission;
        profile[(node + 1) * stride] += fraction * emission;
    }
    return nodes;
}

PORTABLE void leg_emission_item(const struct leg_emission_args *args, int64_t i)
{
    float end_mm[3];
    const struct scatter_point point = scatter_leg_ends(&args->legs, i, end_mm);
    const struct joseph_ray ray = joseph_ray_of(&args->grid, point.position_mm, end_mm);
    struct scatter_leg *leg = &args->legs.legs[i];

    if (args->legs.profiles)
        leg->nodes = trace_profile(args, &ray, leg->length_mm,
                                   args->legs.profiles + i * args->legs.profile_stride);
    else
        leg->emission = joseph_forward(&ray, args->image);
}
PARALLEL_FOR(leg_emission)

/* Item i is the pair of detectors i / count and i % count. Those in rising order do the work. */
struct scatter_pairs {
    struct scatter_legs legs;
    const struct compton_angle *angles;
    float entries_per_cosine;
    struct scatter_table bins, lines;
    const float *bin_of_node; /* [TOF bin][SCATTER_NODES] */
};

struct detector_pair {
    int detector[2], position[2], ring[2];
    bool wanted;
};

PORTABLE struct detector_pair detector_pair_of(const struct coarse_detectors *detectors, int64_t i)
{
    const int count = detectors->positions * detectors->rings;
    struct detector_pair pair;

    for (int end = 0; end < 2; end++) {
        pair.detector[end] = (int)(end ? i % count : i / count);
        pair.position[end] = pair.detector[end] / detectors->rings;
        pair.ring[end] = pair.detector[end] % detectors->rings;
    }
    const int separation = pair.position[1] - pair.position[0];
    pair.wanted =
        min_int(separation, detectors->positions - separation) >= detectors->min_separation &&
        max_int(pair.ring[0] - pair.ring[1], pair.ring[1] - pair.ring[0]) <=
            detectors->max_ring_difference;
    return pair;
}

/* R_AB^2 / (cos_A cos_B); on a cylinder each cosine is (chord length)^2 / (2 radius R_AB). */
PORTABLE float inverse_true_efficiency(const struct coarse_detectors *detectors,
                                       const struct detector_pair *pair)
{
    float a[3], b[3];

    coarse_detector_mm(detectors, pair->detector[0], a);
    coarse_detector_mm(detectors, pair->detector[1], b);
    const float across = (a[0] - b[0]) * (a[0] - b[0]) + (a[1] - b[1]) * (a[1] - b[1]);
    const float root = 2 * detectors->radius_mm * (1 + (a[2] - b[2]) * (a[2] - b[2]) / across);
    return root * root;
}

PORTABLE void store_pair(const struct scatter_table *table, const struct detector_pair *pair,
                         int slice, float value)
{
    const int rings = table->detectors.rings, *position = pair->position, *ring = pair->ring;

    table->values[scatter_table_index(table, position[0], position[1], slice) +
                  (int64_t)ring[0] * rings + ring[1]] = value;
    table->values[scatter_table_index(table, position[1], position[0], table->slices - 1 - slice) +
                  (int64_t)ring[1] * rings + ring[0]] = value;
}

/* What the emission along each leg is multiplied by. Returns false if the angle is too wide. */
PORTABLE bool weigh_legs(const struct scatter_pairs *pairs, const struct scatter_leg *a,
                         const struct scatter_leg *b, float weights[2])
{
    const float entry = (1 + a->direction[0] * b->direction[0] + a->direction[1] * b->direction[1] +
                         a->direction[2] * b->direction[2]) *
                        pairs->entries_per_cosine;

    if (entry >= COMPTON_ANGLES)
        return false;
    const struct compton_angle angle = pairs->angles[(int)entry];
    const float both = angle.counted_per_sr * a->weight * b->weight;
    weights[0] = both * expf(-angle.extra_attenuation * b->depth);
    weights[1] = both * expf(-angle.extra_attenuation * a->depth);
    return true;
}

struct scatter_pair_args {
    struct scatter_pairs pairs;
};

PORTABLE void scatter_pair_item(const struct scatter_pair_args *args, int64_t i)
{
    const struct scatter_legs *legs = &args->pairs.legs;
    const struct detector_pair pair = detector_pair_of(&legs->detectors, i);
    const struct scatter_leg *a = legs->legs + pair.detector[0] * legs->detector_stride;
    const struct scatter_leg *b = legs->legs + pair.detector[1] * legs->detector_stride;
    float sum = 0, weights[2];

    if (!pair.wanted)
        return;
    for (int point = 0; point < legs->point_count; point++) {
        const struct scatter_leg leg_a = a[point * legs->point_stride];
        const struct scatter_leg leg_b = b[point * legs->point_stride];

        if (weigh_legs(&args->pairs, &leg_a, &leg_b, weights))
            sum += weights[0] * leg_a.emission + weights[1] * leg_b.emission;
    }
    store_pair(&args->pairs.lines, &pair, 0,
               sum * inverse_true_efficiency(&legs->detectors, &pair));
}
PARALLEL_FOR(scatter_pair)

/* Adds a profile at nodes[0], nodes[direction], ..., moved on by a fraction of a node. */
PORTABLE void add_profile(const float *profile, int64_t stride, int count, float weight,
                          float fraction, int direction, float *nodes)
{
    const float near = weight * (1 - fraction), far = weight * fraction;
    float carried = 0;

    for (int k = 0; k < count; k++, nodes += direction) {
        const float emission = profile[k * stride];
        *nodes += near * emission + carried;
        carried = far * emission;
    }
    *nodes += carried;
}

struct scatter_tof_pair_args {
    struct scatter_pairs pairs;
};

/* An emission at distance u from the point towards A seems to lie u + (R_B - R_A) / 2 from the
 * middle of the line AB, towards A. */
PORTABLE void scatter_tof_pair_item(const struct scatter_tof_pair_args *args, int64_t i)
{
    const struct scatter_pairs *pairs = &args->pairs;
    const struct scatter_legs *legs = &pairs->legs;
    const struct detector_pair pair = detector_pair_of(&legs->detectors, i);
    const float nodes_per_path_mm = 0.5f / legs->node_mm;
    float nodes[SCATTER_NODES], weights[2], total = 0;

    if (!pair.wanted)
        return;
    for (int node = 0; node < SCATTER_NODES; node++)
        nodes[node] = 0;
    for (int point = 0; point < legs->point_count; point++) {
        const int64_t a = point * legs->point_stride + pair.detector[0] * legs->detector_stride;
        const int64_t b = point * legs->point_stride + pair.detector[1] * legs->detector_stride;
        const struct scatter_leg leg_a = legs->legs[a], leg_b = legs->legs[b];

        if (!weigh_legs(pairs, &leg_a, &leg_b, weights))
            continue;
        const float place =
            SCATTER_MIDDLE_NODE + (leg_b.length_mm - leg_a.length_mm) * nodes_per_path_mm;
        const int node = (int)place;
        add_profile(legs->profiles + a * legs->profile_stride, legs->node_stride, leg_a.nodes,
                    weights[0], place - (float)node, 1, nodes + node);
        add_profile(legs->profiles + b * legs->profile_stride, legs->node_stride, leg_b.nodes,
                    weights[1], 1 - (place - (float)node), -1, nodes + node + 1);
    }
    const float scale = inverse_true_efficiency(&legs->detectors, &pair);
    for (int slice = 0; slice < pairs->bins.slices; slice++) {
        float sum = 0;

        for (int node = 0; node < SCATTER_NODES; node++)
            sum += pairs->bin_of_node[slice * SCATTER_NODES + node] * nodes[node];
        store_pair(&pairs->bins, &pair, slice, scale * sum);
        total += scale * sum;
    }
    store_pair(&pairs->lines, &pair, 0, total);
}
PARALLEL_FOR(scatter_tof_pair)

struct scatter_gain_args {
    struct scatter_table table;
    const float *gains;
};

PORTABLE void scatter_gain_item(const struct scatter_gain_args *args, int64_t i)
{
    const int rings = args->table.detectors.rings, ring_pair = (int)(i % ((int64_t)rings * rings));

    args->table.values[i] *= args->gains[ring_pair / rings + ring_pair % rings];
}
PARALLEL_FOR(scatter_gain)

#endif
