/* One 511 keV photon, followed through Compton scatterings to a cylinder of detectors.
 *
 * Hardly one photon in a hundred scatters and is counted, so chance is replaced by weights. A
 * photon both crosses the matter and scatters in it. It turns only by angles that leave it in the
 * energy window, and tries four azimuths to find one that meets the rings. Russian roulette ends
 * it. None of this changes the expected result.
 *
 * Lengths are in voxels of the medium, from the scanner's centre. */
#pragma once

#include "core/fast_math.h"
#include "core/random.h"
#include "recon/corrections/scatter/window.h"

/* Between the samples of the attenuation along a path. */
#define PHOTON_STEP 2.5f

struct photon_world {
    const float *depths; /* the optical depth of a voxel at 511 keV, in halvings */
    int size[3];
    float low[3]; /* the medium's corner */
    float radius, half_length;
    const struct loss_limits *limits; /* WINDOW_ERRORS of them */
    float per_unscattered_share;
    int most_scatterings;
};

/* Without SSE 4.1 and fast maths, fminf and fmaxf are slow calls. A NaN in `a` gives `b`. */
PORTABLE float photon_lesser(float a, float b)
{
    return a < b ? a : b;
}

PORTABLE float photon_greater(float a, float b)
{
    return a > b ? a : b;
}

/* Number n of the four uniform numbers that 64 random bits give. */
PORTABLE float photon_uniform(uint64_t bits, int n)
{
    return ((float)(int)(bits >> 16 * n & 0xffff) + 0.5f) / 65536;
}

/* The cosine and sine of an angle within a quarter turn around 0. */
PORTABLE void photon_quarter_turn(float uniform, float *cosine, float *sine)
{
    const float a = (uniform - 0.5f) * (float)M_PI_2, q = a * a;

    *cosine = 1 - q * (0.5f - q * (1.0f / 24 - q * (1.0f / 720)));
    *sine = a * (1 - q * (1.0f / 6 - q * (1.0f / 120)));
}

/* A straight path through the medium, sampled at even steps from a random start. */
struct photon_leg {
    float first[3], stride[3]; /* from the medium's corner */
    float start, step, jitter;
    int samples;
    float sum; /* times the step, the depth at 511 keV */
};

PORTABLE float photon_sample(const struct photon_world *world, const struct photon_leg *leg, int n)
{
    const int x = (int)(leg->first[0] + (float)n * leg->stride[0]);
    const int y = (int)(leg->first[1] + (float)n * leg->stride[1]);
    const int z = (int)(leg->first[2] + (float)n * leg->stride[2]);

    return world->depths[(x * world->size[1] + y) * world->size[2] + z];
}

SPECIALISED struct photon_leg photon_leg_of(const struct photon_world *world, const float place[3],
                                            const float direction[3], float jitter)
{
    const float margin = 0.01f; /* keeps rounding from leaving the array */
    float enters = 0, leaves = 1e6f;
    struct photon_leg leg;

    for (int k = 0; k < 3; k++) {
        const float inverse = fast_reciprocal(direction[k]), from = place[k] - world->low[k];
        const float a = (margin - from) * inverse;
        const float b = ((float)world->size[k] - margin - from) * inverse;

        enters = photon_greater(photon_lesser(a, b), enters);
        leaves = photon_lesser(photon_greater(a, b), leaves);
    }
    leg.samples = leaves > enters ? (int)((leaves - enters) * (1 / PHOTON_STEP)) + 1 : 0;
    leg.step = leg.samples > 0 ? (leaves - enters) * fast_reciprocal((float)leg.samples) : 0;
    leg.jitter = jitter;
    leg.start = enters + jitter * leg.step;
    for (int k = 0; k < 3; k++) {
        leg.first[k] = place[k] - world->low[k] + leg.start * direction[k];
        leg.stride[k] = leg.step * direction[k];
    }
    leg.sum = 0;
    for (int n = 0; n < leg.samples; n++)
        leg.sum += photon_sample(world, &leg, n);
    return leg;
}

struct photon_site {
    float way, depth;
};

/* Picks a sample in proportion to its attenuation. */
PORTABLE struct photon_site photon_site_of(const struct photon_world *world,
                                           const struct photon_leg *leg, float uniform)
{
    const float target = uniform * leg->sum;
    float before = 0, here = photon_sample(world, leg, 0);
    int n = 0;

    while (before + here < target && n + 1 < leg->samples) {
        before += here;
        here = photon_sample(world, leg, ++n);
    }

    const struct photon_site site = {leg->start + (float)n * leg->step,
                                     (before + leg->jitter * here) * leg->step};
    return site;
}

/* The way to the cylinder from within it. */
PORTABLE float photon_way_out(const struct photon_world *world, const float place[3],
                              const float direction[3])
{
    const float a = direction[0] * direction[0] + direction[1] * direction[1] + 1e-12f;
    const float b = place[0] * direction[0] + place[1] * direction[1];
    const float c = world->radius * world->radius - place[0] * place[0] - place[1] * place[1];

    return (fast_sqrt(b * b + a * photon_greater(c, 0)) - b) * fast_reciprocal(a);
}

PORTABLE bool photon_meets_rings(const struct photon_world *world, const float place[3],
                                 const float direction[3], float way)
{
    return fabsf(place[2] + way * direction[2]) < world->half_length;
}

/* The weight is the chance of being counted, over that of a photon that meets no matter. */
struct photon_arrival {
    float weight, place[3], way;
};

/* A cone of directions: `along` plus or minus `across[0]` or `across[1]`. */
struct photon_cone {
    float along[3], across[2][3];
};

/* The frame across the direction is that of Duff et al. (J. Comput. Graph. Tech. 6, 1, 2017). */
PORTABLE struct photon_cone photon_cone_of(const float d[3], float cosine, float uniform)
{
    const float sign = d[2] < 0 ? -1.0f : 1.0f, a = -fast_reciprocal(sign + d[2]);
    const float b = d[0] * d[1] * a, sine = fast_sqrt(photon_greater(1 - cosine * cosine, 0));
    const float u[3] = {1 + sign * d[0] * d[0] * a, sign * b, -sign * d[0]};
    const float v[3] = {b, sign + d[1] * d[1] * a, -d[1]};
    struct photon_cone cone;
    float c, s;

    photon_quarter_turn(uniform, &c, &s);
    for (int k = 0; k < 3; k++) {
        cone.along[k] = cosine * d[k];
        cone.across[0][k] = sine * (c * u[k] + s * v[k]);
        cone.across[1][k] = sine * (c * v[k] - s * u[k]);
    }
    return cone;
}

PORTABLE void photon_cone_direction(const struct photon_cone *cone, int quarter, float direction[3])
{
    const float sign = (float)(1 - (quarter & 2));
    const float second = sign * (float)(quarter & 1), first = sign - second;

    for (int k = 0; k < 3; k++)
        direction[k] = cone->along[k] + first * cone->across[0][k] + second * cone->across[1][k];
}

/* The Klein-Nishina cross section for each unit of loss, over the whole one at 511 keV. */
PORTABLE float photon_klein_nishina(float loss, float added)
{
    const float gone = added * fast_reciprocal(1 + loss), kept = fast_reciprocal(1 + gone);

    return kept * kept * (kept + 1 + gone - added * (2 - added)) * (1 / 1.14882f);
}

/* The whole cross section over that at 511 keV: a fit that is within 0.3 % down to 100 keV. */
PORTABLE float photon_attenuation_gain(float loss)
{
    return 1 + 0.41f * loss * fast_reciprocal(1 + 0.33f * loss);
}

/* Sends the photon along one of the cone's directions that meet the rings. The weight is the share
 * of those that do, times the chance of crossing the matter. */
SPECIALISED struct photon_arrival photon_aim(const struct photon_world *world, const float place[3],
                                             const struct photon_cone *cone, float gain,
                                             uint64_t bits)
{
    struct photon_arrival arrival = {0, {0, 0, 0}, 0};
    float direction[3];
    int hits = 0, quarters = 0;

    for (int quarter = 0; quarter < 4; quarter++) {
        photon_cone_direction(cone, quarter, direction);

        const int hit =
            photon_meets_rings(world, place, direction, photon_way_out(world, place, direction));
        quarters |= hit * quarter << 2 * hits;
        hits += hit;
    }
    if (hits == 0)
        return arrival;
    photon_cone_direction(cone, quarters >> 2 * (int)(photon_uniform(bits, 0) * (float)hits) & 3,
                          direction);

    const struct photon_leg leg = photon_leg_of(world, place, direction, photon_uniform(bits, 1));
    arrival.weight = 0.25f * (float)hits * fast_exp2(-gain * leg.sum * leg.step);
    arrival.way = photon_way_out(world, place, direction);
    for (int k = 0; k < 3; k++)
        arrival.place[k] = place[k] + arrival.way * direction[k];
    return arrival;
}

/* `scattered` is one of the arrivals after 1, 2, ... scatterings, picked in proportion to their
 * weights, and has the sum of those. */
struct photon_fates {
    struct photon_arrival direct, scattered;
};

SPECIALISED struct photon_fates photon_follow(const struct photon_world *world,
                                              const float origin[3], const float heading[3],
                                              struct random *random)
{
    const uint64_t first_bits = random_bits(random);
    const struct loss_limits limits = world->limits[first_bits % WINDOW_ERRORS];
    float place[3] = {origin[0], origin[1], origin[2]};
    float direction[3] = {heading[0], heading[1], heading[2]};
    float weight = world->per_unscattered_share, loss = 0, gain = 1, way = 0;
    struct photon_leg leg = photon_leg_of(world, place, direction, photon_uniform(first_bits, 1));
    struct photon_fates fates = {{0, {0, 0, 0}, 0}, {0, {0, 0, 0}, 0}};

    fates.direct.way = photon_way_out(world, place, direction);
    for (int k = 0; k < 3; k++)
        fates.direct.place[k] = place[k] + fates.direct.way * direction[k];
    if (fabsf(fates.direct.place[2]) < world->half_length)
        fates.direct.weight = fast_exp2(-leg.sum * leg.step);

    for (int order = 1; leg.sum > 0 && limits.most > loss; order++) {
        const uint64_t bits = random_bits(random), more_bits = random_bits(random);
        const struct photon_site site = photon_site_of(world, &leg, photon_uniform(bits, 0));
        const float room = photon_lesser(limits.most - loss, 2);
        const float added = room * photon_uniform(bits, 1);
        const struct photon_cone cone =
            photon_cone_of(direction, 1 - added, photon_uniform(bits, 2));

        weight *= (float)M_LN2 * leg.sum * leg.step * fast_exp2(-gain * site.depth) * room *
                  photon_klein_nishina(loss, added);
        loss += added;
        gain = photon_attenuation_gain(loss);
        way += site.way;
        for (int k = 0; k < 3; k++)
            place[k] += site.way * direction[k];

        struct photon_arrival arrival = photon_aim(world, place, &cone, gain, more_bits);
        const float counted = loss >= limits.least ? weight * arrival.weight : 0;
        arrival.weight = fates.scattered.weight + counted;
        arrival.way += way;
        if (photon_uniform(more_bits, 2) * arrival.weight < counted)
            fates.scattered = arrival;
        fates.scattered.weight = arrival.weight;

        /* The next scattering weighs in proportion to the loss that is left for it. */
        const float goes_on = photon_lesser(0.05f + 2.5f * (limits.most - loss), 0.8f);
        if (order == world->most_scatterings || photon_uniform(bits, 3) >= goes_on)
            break;
        weight *= fast_reciprocal(goes_on);
        photon_cone_direction(&cone, (int)(more_bits >> 48) & 3, direction);
        leg = photon_leg_of(world, place, direction, photon_uniform(more_bits, 3));
    }
    return fates;
}
