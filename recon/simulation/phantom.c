#include "recon/simulation/phantom.h"

enum region {
    OUTSIDE,
    BACKGROUND,
    LUNG,
    FIRST_SPHERE,
};

enum {
    SPHERES = PHANTOM_REGIONS - FIRST_SPHERE,
    SAMPLES = 4, /* along each side of a voxel */
};

static const double water_mu_per_cm = 0.096, lung_mu_per_cm = 0.029;
/* No phantom reaches further along x or y. */
static const double half_width_mm = 150;

/* The body is a half circle of 150 mm on a flat base with corners of 80 mm. */
static bool in_body(double x, double y)
{
    const double below_mm = y - 35, beside_mm = fmax(0, fabs(x) - 70);

    return below_mm < 0 ? x * x + below_mm * below_mm < 150 * 150
                        : beside_mm * beside_mm + below_mm * below_mm < 80 * 80;
}

static int region_at(const struct phantom *phantom, double x, double y, double z)
{
    static const struct {
        double x_mm, y_mm, diameter_mm;
    } spheres[SPHERES] = {{28.6, 49.54, 10},   {-28.6, 49.54, 13}, {-57.2, 0, 17},
                          {-28.6, -49.54, 22}, {28.6, -49.54, 28}, {57.2, 0, 37}};

    if (2 * fabs(z) >= phantom->length_mm)
        return OUTSIDE;
    if (phantom->kind == PHANTOM_CYLINDER)
        return x * x + y * y < 100 * 100 ? BACKGROUND : OUTSIDE;
    if (!in_body(x, y))
        return OUTSIDE;
    for (int n = 0; n < SPHERES; n++) {
        const double dx = x - spheres[n].x_mm, dy = y - spheres[n].y_mm;
        if (4 * (dx * dx + dy * dy + z * z) < spheres[n].diameter_mm * spheres[n].diameter_mm)
            return FIRST_SPHERE + n;
    }
    return x * x + y * y < 25 * 25 ? LUNG : BACKGROUND;
}

/* Counts a voxel's samples by region. Returns false, without sampling, if the voxel is far
 * outside. */
static bool sample_voxel(const struct phantom *phantom, const struct grid *grid, int64_t index,
                         int samples[PHANTOM_REGIONS])
{
    int voxel[3];
    double middle_mm[3];

    grid_voxel(grid, index, voxel);
    for (int axis = 0; axis < 3; axis++) {
        middle_mm[axis] = grid_position_mm(grid, axis, voxel[axis]);
        if (fabs(middle_mm[axis]) - grid->voxel_mm[axis] >
            (axis < 2 ? half_width_mm : phantom->length_mm / 2))
            return false;
    }
    for (int n = 0; n < SAMPLES * SAMPLES * SAMPLES; n++) {
        const int step[3] = {n % SAMPLES, n / SAMPLES % SAMPLES, n / (SAMPLES * SAMPLES)};
        double mm[3];

        for (int axis = 0; axis < 3; axis++)
            mm[axis] =
                middle_mm[axis] + ((step[axis] + 0.5) / SAMPLES - 0.5) * grid->voxel_mm[axis];
        samples[region_at(phantom, mm[0], mm[1], mm[2])]++;
    }
    return true;
}

int phantom_regions(enum phantom_kind kind)
{
    return kind == PHANTOM_CYLINDER ? BACKGROUND : PHANTOM_REGIONS - 1;
}

float phantom_contrast(int region)
{
    return region >= FIRST_SPHERE ? 4 : region == BACKGROUND ? 1 : 0;
}

void phantom_draw(const struct phantom *phantom, const struct grid *grid,
                  const struct phantom_fill fills[PHANTOM_REGIONS], float *mu_per_cm,
                  float *regions)
{
    const int total = SAMPLES * SAMPLES * SAMPLES;

#pragma omp parallel for schedule(dynamic, 4096)
    for (int64_t i = 0; i < grid_voxels(grid); i++) {
        int samples[PHANTOM_REGIONS] = {0};

        if (!sample_voxel(phantom, grid, i, samples))
            continue;
        const int water = total - samples[OUTSIDE] - samples[LUNG];
        mu_per_cm[i] = (float)((water * water_mu_per_cm + samples[LUNG] * lung_mu_per_cm) / total);
        for (int region = BACKGROUND; region < PHANTOM_REGIONS; region++) {
            if (samples[region] > 0)
                fills[region].image[i] +=
                    fills[region].value * (float)samples[region] / (float)total;
            if (samples[region] == total)
                regions[i] = (float)region;
        }
    }
}
