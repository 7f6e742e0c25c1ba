#include "tests/bench/cylinder_events.h"

#include "core/random.h"

enum {
    STEPS = 4096
};

/* The nearest crystal for steps of the angle and of z. */
struct detector {
    float radius_mm, half_length_mm;
    int position[STEPS], ring[STEPS];
    int crystals_per_ring;
};

static void build_detector(const struct scanner *scanner, struct detector *detector)
{
    detector->radius_mm = (float)(scanner->radius_mm + scanner->depth_mm);
    detector->half_length_mm =
        (float)(scanner_ring_z_mm(scanner, scanner->rings - 1) + scanner->ring_pitch_mm / 2);
    detector->crystals_per_ring = scanner->crystals_per_ring;
#pragma omp parallel for
    for (int step = 0; step < STEPS; step++) {
        const double share = 2 * (step + 0.5) / STEPS - 1;
        double nearest = INFINITY;

        for (int position = 0; position < scanner->crystals_per_ring; position++) {
            double xy_mm[2];
            scanner_position_mm(scanner, position, xy_mm);
            const double miss = fabs(remainder(atan2(xy_mm[1], xy_mm[0]) - M_PI * share, 2 * M_PI));
            if (miss < nearest)
                nearest = miss, detector->position[step] = position;
        }
        nearest = INFINITY;
        for (int ring = 0; ring < scanner->rings; ring++) {
            const double miss =
                fabs(scanner_ring_z_mm(scanner, ring) - share * detector->half_length_mm);
            if (miss < nearest)
                nearest = miss, detector->ring[step] = ring;
        }
    }
}

/* `share` runs from -1 to 1. */
static int step_of(float share)
{
    return min_int(max_int((int)((share + 1) * STEPS / 2), 0), STEPS - 1);
}

static float between(struct random *random, float limit)
{
    return limit * (float)(2 * random_uniform(random) - 1);
}

/* False if the decay lies outside the cylinder, or a photon leaves through an open end. */
static bool draw_event(const struct detector *detector, const struct tof *tof,
                       struct random *random, struct event *event)
{
    const float radius_mm = detector->radius_mm, half_mm = detector->half_length_mm;
    const float x = between(random, 175), y = between(random, 125), z = between(random, half_mm);
    const float slope = between(random, 1.1f * half_mm / radius_mm);
    if (x * x / (175 * 175) + y * y / (125 * 125) > 1)
        return false;

    const float angle = between(random, (float)M_PI), dx = cosf(angle), dy = sinf(angle);
    const float past_middle_mm = x * dx + y * dy;
    const float half_chord_mm =
        sqrtf(past_middle_mm * past_middle_mm + radius_mm * radius_mm - x * x - y * y);
    if (fabsf(z - past_middle_mm * slope) + fabsf(half_chord_mm * slope) > half_mm)
        return false;
    for (int end = 0; end < 2; end++) {
        const float way_mm = (end == 0 ? half_chord_mm : -half_chord_mm) - past_middle_mm;
        event->crystal[end] =
            detector->ring[step_of((z + way_mm * slope) / half_mm)] * detector->crystals_per_ring +
            detector->position[step_of(atan2f(y + way_mm * dy, x + way_mm * dx) / (float)M_PI)];
    }
    event->tof_bin = 0;
    if (tof->bins > 0) {
        const double mm = past_middle_mm * hypotf(1, slope) + tof->sigma_mm * random_normal(random);
        event->tof_bin =
            min_int(max_int((int)lrint(mm / tof->bin_mm), -tof->bins / 2), tof->bins / 2);
    }
    return true;
}

void cylinder_events(const struct scanner *scanner, const struct tof *tof, int64_t count,
                     struct event *events)
{
    struct detector detector;

    build_detector(scanner, &detector);
#pragma omp parallel for
    for (int64_t i = 0; i < count; i++) {
        struct random random = random_stream(3, i);
        while (!draw_event(&detector, tof, &random, &events[i]))
            continue;
    }
}
