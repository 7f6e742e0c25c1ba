/* Follows photons through a block of water, and shares no physics or geometry with the simulation.
 */
#include "core/random.h"
#include "tests/support/corrections.h"
#include "tests/support/scatter_phantom.h"

enum {
    POSITIONS = 96,
    RINGS = 10,
    TANGENTIAL_BINS = 45,
    TOF_BINS = 15,
    VIEW_GROUPS = 4,
    DECAYS = 1500000,
};

static const double radius_mm = 200, pitch_mm = 20, water_per_mm = 0.0096;
static const double tof_bin_mm = 24, tof_sigma_mm = 16;
/* Photons that leave more steeply miss the rings. */
static const double steepest = 0.72;

struct block {
    double low_mm[3], high_mm[3];
};

static const struct block water = {{-90, -60, -60}, {70, 80, 60}};
static const struct block source = {{10, -40, -20}, {60, 20, 40}};

static double way_out_mm(const double from[3], const double direction[3])
{
    double way_mm = INFINITY;

    for (int k = 0; k < 3; k++)
        way_mm = fmin(way_mm, ((direction[k] > 0 ? water.high_mm[k] : water.low_mm[k]) - from[k]) /
                                  direction[k]);
    return way_mm;
}

struct hit {
    int position; /* -1 if the photon misses the rings */
    double way_mm;
};

static struct hit detect(const double from[3], const double d[3])
{
    const double a = d[0] * d[0] + d[1] * d[1], b = from[0] * d[0] + from[1] * d[1];
    const double c = from[0] * from[0] + from[1] * from[1] - radius_mm * radius_mm;
    const double way_mm = (sqrt(b * b - a * c) - b) / a;

    if (fabs(from[2] + way_mm * d[2]) > RINGS * pitch_mm / 2)
        return (struct hit){-1, 0};
    const double angle = atan2(from[0] + way_mm * d[0], -from[1] - way_mm * d[1]);
    return (struct hit){(int)(lround(angle / (2 * M_PI) * POSITIONS) + POSITIONS) % POSITIONS,
                        way_mm};
}

static void draw_direction(struct random *random, double largest_z, double direction[3])
{
    const double z = largest_z * (2 * random_uniform(random) - 1);
    const double turn = 2 * M_PI * random_uniform(random);

    direction[0] = sqrt(1 - z * z) * cos(turn);
    direction[1] = sqrt(1 - z * z) * sin(turn);
    direction[2] = z;
}

/* Turns the direction by a Klein-Nishina angle, by rejection, and returns the new energy. */
static double compton_scatter(struct random *random, double direction[3])
{
    for (;;) {
        double next[3];

        draw_direction(random, 1, next);
        const double cosine =
            next[0] * direction[0] + next[1] * direction[1] + next[2] * direction[2];
        const double kev = 511 / (2 - cosine), ratio = kev / 511;
        if (2 * random_uniform(random) <
            ratio * (1 + ratio * ratio - ratio * (1 - cosine * cosine))) {
            for (int k = 0; k < 3; k++)
                direction[k] = next[k];
            return kev;
        }
    }
}

/* From 300 to 511 keV, water's tabulated coefficient is close to this power of the energy. */
static double attenuation_per_mm(double kev)
{
    return water_per_mm * pow(kev / 511, -0.4);
}

static bool in_window(struct random *random, double kev)
{
    const double measured = kev + random_normal(random) * 0.12 / 2.3548 * sqrt(511 * kev);

    return measured > 425 && measured < 650;
}

/* The second photon is made to scatter, and to escape; the weight is the chance of that. */
static void follow_decay(struct random *random, double counts[VIEW_GROUPS][TOF_BINS])
{
    double place[3], direction[3];

    for (int k = 0; k < 3; k++)
        place[k] =
            source.low_mm[k] + random_uniform(random) * (source.high_mm[k] - source.low_mm[k]);
    draw_direction(random, steepest, direction);
    const struct hit first = detect(place, direction);
    if (first.position < 0)
        return;
    double weight = exp(-water_per_mm * way_out_mm(place, direction));

    for (int k = 0; k < 3; k++)
        direction[k] = -direction[k];
    const double interacts = -expm1(-water_per_mm * way_out_mm(place, direction));
    const double free_mm = -log1p(-interacts * random_uniform(random)) / water_per_mm;
    for (int k = 0; k < 3; k++)
        place[k] += free_mm * direction[k];
    const double kev = compton_scatter(random, direction);
    const struct hit second = detect(place, direction);
    if (second.position < 0 || !in_window(random, kev) || !in_window(random, 511))
        return;
    weight *= interacts * exp(-attenuation_per_mm(kev) * way_out_mm(place, direction));

    const struct chord chord =
        chord_of_positions(POSITIONS, TANGENTIAL_BINS, first.position, second.position);
    const double towards_first_mm =
        (free_mm + second.way_mm - first.way_mm) / 2 + tof_sigma_mm * random_normal(random);
    const long bin =
        lround((chord.swapped ? -1 : 1) * towards_first_mm / tof_bin_mm) + TOF_BINS / 2;
    if (chord.tangential >= 0 && bin >= 0 && bin < TOF_BINS)
        counts[chord.view * 2 * VIEW_GROUPS / POSITIONS][bin] += weight;
}

static float *follow_decays(struct fixture *f)
{
    const int count = VIEW_GROUPS * TOF_BINS;
    double counts[VIEW_GROUPS][TOF_BINS] = {{0}};
    float *per_decay = test_host(f, count, sizeof *per_decay);
    struct random random = random_stream(11, 0);

    for (int n = 0; n < DECAYS; n++)
        follow_decay(&random, counts);
    /* Either photon may be the one that scatters. */
    for (int n = 0; n < count; n++)
        per_decay[n] = (float)(2 * steepest * counts[n / TOF_BINS][n % TOF_BINS] / DECAYS);
    return per_decay;
}

static float *fill_block(struct fixture *f, const struct grid *grid, const struct block *block,
                         float value)
{
    float *image = test_host(f, grid_voxels(grid), sizeof *image);

    for (int64_t i = 0; i < grid_voxels(grid); i++) {
        int voxel[3];

        grid_voxel(grid, i, voxel);
        image[i] = value;
        for (int k = 0; k < 3; k++) {
            const float mm = grid_position_mm(grid, k, voxel[k]);
            image[i] *= (float)(mm > block->low_mm[k] && mm < block->high_mm[k]);
        }
    }
    return image;
}

static float *simulate(struct fixture *f)
{
    const struct scanner scanner = {
        .rings = RINGS,
        .crystals_per_ring = POSITIONS,
        .radius_mm = radius_mm,
        .ring_pitch_mm = pitch_mm,
        .energy_window_kev = {425, 650},
        .energy_resolution = 0.12,
    };
    const struct tof tof = {TOF_BINS, (float)tof_bin_mm, (float)tof_sigma_mm, 3};
    struct layout *layout =
        make_layout(f, scanner, (struct sinogram_binning){1, RINGS - 1, 1, TANGENTIAL_BINS}, &tof);
    const struct grid grid = {{40, 36, 28}, {5, 5, 5}, {-97.5f, -77.5f, -67.5f}};
    const struct mu_map map = {grid, fill_block(f, &grid, &water, 0.096f)};
    const float *decays_per_mm3 = fill_block(f, &grid, &source, 1.0f / (50 * 60 * 60));
    const int64_t planes = layout->shape.planes;
    float *counts = test_host(f, (int64_t)VIEW_GROUPS * TOF_BINS, sizeof *counts);
    const struct scatter_recipe recipe = {&map, 1, activity_of(&grid, decays_per_mm3),
                                          SCATTER_FIRST_ORDER, 400000};
    const float *bins = simulate_scatter(f, layout, recipe, NULL, 0).bins;

    for (int64_t line = 0; line < layout_lines(layout, every_view(layout)); line++) {
        const int64_t chord = line / planes,
                      group = chord / TANGENTIAL_BINS * 2 * VIEW_GROUPS / POSITIONS;
        const double efficiency = geometric_efficiency_mm2(layout, line);

        for (int bin = 0; bin < TOF_BINS; bin++)
            counts[group * TOF_BINS + bin] +=
                (float)(efficiency * bins[(chord * TOF_BINS + bin) * planes + line % planes]);
    }
    layout_destroy(layout);
    return counts;
}

static void the_amount_and_times_of_scatter_are_those_of_photons(void **state)
{
    struct fixture *f = *state;
    const int count = VIEW_GROUPS * TOF_BINS;
    const float *photons = follow_decays(f), *simulated = simulate(f);
    const double ratio = sum_of(simulated, count) / sum_of(photons, count);
    const double error = test_relative_l2(simulated, photons, count);

    print_message("against photons: total %.4f, distribution %.4f\n", ratio, error);
    assert_near(ratio, 1, 0.03);
    /* The photons' noise is about 1 %. */
    assert_at_most(error, 0.03);
}

BACKEND_SUITE(TEST(the_amount_and_times_of_scatter_are_those_of_photons))
