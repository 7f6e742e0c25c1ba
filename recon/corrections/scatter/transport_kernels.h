#ifndef PETRECON_RECON_CORRECTIONS_SCATTER_TRANSPORT_KERNELS_H
#define PETRECON_RECON_CORRECTIONS_SCATTER_TRANSPORT_KERNELS_H

#include "core/parallel.h"
#include "recon/corrections/scatter/photon.h"
#include "recon/corrections/scatter/tally.h"

/* A voxel with activity. Decays up to `end`, on a scale from 0 to SOURCE_SCALE, lie in it or in
 * those before it. */
struct source_voxel {
    uint64_t end;
    float corner[3]; /* in the world's lengths */
    float weight;    /* undoes the preference for voxels near the rings */
};

#define SOURCE_SCALE ((uint64_t)1 << 62)

enum {
    DECAYS_PER_ITEM = 4
};

/* Item i takes its decays from the middle of the ith of equal stretches of the sources. */
struct follow_decays_args {
    struct photon_world world;
    const struct source_voxel *sources;
    int source_count;
    uint64_t stretch, seed;
    float source_size[3];
    struct tally_cells cells;
    float rings_per_length, nodes_per_length;
};

/* Within 1e-5 of a turn, from the top and clockwise; between 0 and 1. */
PORTABLE float turn_of_place(float x, float y)
{
    const float across = fabsf(x), up = fabsf(y);
    const float t = photon_lesser(across, up) * fast_reciprocal(photon_greater(across, up));
    const float q = t * t;
    const float eighth =
        t * (0.15913362f +
             q * (-0.05256880f + q * (0.02867033f + q * (-0.01354934f + q * 0.00331601f))));
    const float quarter = across > up ? 0.25f - eighth : eighth;
    const float half = y > 0 ? 0.5f - quarter : quarter;

    return x < 0 ? 1 - half : half;
}

struct detection {
    float weight, way;
    int position, ring;
};

PORTABLE struct detection detection_of(const struct follow_decays_args *args,
                                       const struct photon_arrival *arrival)
{
    const int positions = args->cells.detectors.positions, rings = args->cells.detectors.rings;
    struct detection detection = {arrival->weight, arrival->way, 0, 0};

    if (arrival->weight > 0) {
        const int position =
            (int)(turn_of_place(arrival->place[0], arrival->place[1]) * (float)positions + 0.5f);

        detection.position = position < positions ? position : 0;
        detection.ring = min_int(
            (int)(arrival->place[2] * args->rings_per_length + 0.5f * (float)rings), rings - 1);
    }
    return detection;
}

PORTABLE void count_pair(const struct follow_decays_args *args, struct detection a,
                         struct detection b, float weight)
{
    const struct tally_cells *cells = &args->cells;
    const float units = weight * a.weight * b.weight * TALLY_UNITS;
    const struct detection first = a.position < b.position ? a : b;
    const struct detection second = a.position < b.position ? b : a;
    const float node =
        0.5f * ((second.way - first.way) * args->nodes_per_length + (float)cells->nodes);

    if (units > 0 && node >= 0 && node < (float)cells->nodes && a.position != b.position)
        atomic_add_int64(cells->sums + tally_index(cells, first.position, second.position,
                                                   (int)node, first.ring, second.ring),
                         (int64_t)(units + 0.5f));
}

/* Returns the weight. In most scattered pairs one photon goes straight to the rings, so most
 * directions are drawn from those that can. The two photons are alike, so the first goes up z. */
PORTABLE float draw_direction(const struct photon_world *world, float z, uint64_t bits,
                              float direction[3])
{
    const float aimed_share = 0.8f, rise = (world->half_length + fabsf(z)) / world->radius;
    const float steepest = rise * fast_reciprocal(fast_sqrt(1 + rise * rise));
    const float up =
        photon_uniform(bits, 0) * (photon_uniform(bits, 1) < aimed_share ? steepest : 1);
    const float across = (bits >> 48 & 1 ? -1.0f : 1.0f) * fast_sqrt(1 - up * up);
    float c, s;

    photon_quarter_turn(photon_uniform(bits, 2), &c, &s);
    direction[0] = across * (bits >> 49 & 1 ? -s : c);
    direction[1] = across * (bits >> 49 & 1 ? c : s);
    direction[2] = up;
    return fast_reciprocal(1 - aimed_share +
                           (up < steepest ? aimed_share * fast_reciprocal(steepest) : 0));
}

PORTABLE void follow_decays_item(const struct follow_decays_args *args, int64_t i)
{
    const uint64_t target = (uint64_t)i * args->stretch + args->stretch / 2;
    struct random random = random_stream(args->seed, (uint64_t)i);
    int low = 0;

    for (int high = args->source_count - 1; low < high;) {
        const int middle = (low + high) / 2;

        if (args->sources[middle].end > target)
            high = middle;
        else
            low = middle + 1;
    }

    const struct source_voxel source = args->sources[low];
    for (int n = 0; n < DECAYS_PER_ITEM; n++) {
        const uint64_t bits = random_bits(&random);
        struct detection direct[2] = {{0, 0, 0, 0}, {0, 0, 0, 0}};
        struct detection scattered[2] = {{0, 0, 0, 0}, {0, 0, 0, 0}};
        float place[3], direction[3];

        for (int k = 0; k < 3; k++)
            place[k] = source.corner[k] + photon_uniform(bits, k) * args->source_size[k];

        const float weight =
            source.weight * draw_direction(&args->world, place[2], random_bits(&random), direction);
        /* Shifting the results along, rather than indexing them, keeps them in registers. */
        for (int photon = 0; photon < 2; photon++) {
            const struct photon_fates fates =
                photon_follow(&args->world, place, direction, &random);

            direct[0] = direct[1];
            scattered[0] = scattered[1];
            direct[1] = detection_of(args, &fates.direct);
            scattered[1] = detection_of(args, &fates.scattered);
            for (int k = 0; k < 3; k++)
                direction[k] = -direction[k];
        }
        count_pair(args, direct[0], scattered[1], weight);
        count_pair(args, scattered[0], direct[1], weight);
        if (args->world.most_scatterings != 1)
            count_pair(args, scattered[0], scattered[1], weight);
    }
}
PARALLEL_FOR(follow_decays)

#endif
