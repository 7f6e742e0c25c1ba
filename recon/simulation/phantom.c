#include "recon/simulation/phantom.h"

enum region {
    OUTSIDE,
    BACKGROUND,
    LUNG,
    FIRST_SPHERE,
};

enum brain_region {
    WHITE_MATTER = BACKGROUND + 1,
    CORTEX,
    NUCLEI,
    LESION,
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

/* 1 on the surface of an ellipsoid about the origin. */
static double ellipsoid_radius(double x, double y, double z, const double half_axes_mm[3])
{
    return sqrt(pow(x / half_axes_mm[0], 2) + pow(y / half_axes_mm[1], 2) +
                pow(z / half_axes_mm[2], 2));
}

static int brain_region_at(double x, double y, double z)
{
    const double radius = ellipsoid_radius(x, y, z, (const double[]){76, 96, 78});

    if (radius > 0.86)
        return radius > 1 ? OUTSIDE : BACKGROUND;
    if (ellipsoid_radius(x + 28, y - 35, z + 18, (const double[]){9, 9, 9}) < 1)
        return LESION;
    if (ellipsoid_radius(fabs(x) - 20, y + 12, z - 5, (const double[]){8, 17, 11}) < 1)
        return NUCLEI;
    return radius > 0.72 + 0.2 * sin(x / 6) * sin(y / 7 + 1) * sin(z / 6.5 + 2) ? CORTEX
                                                                                : WHITE_MATTER;
}

static int region_at(const struct phantom *phantom, double x, double y, double z)
{
    static const struct {
        double x_mm, y_mm, diameter_mm;
    } spheres[SPHERES] = {{28.6, 49.54, 10},   {-28.6, 49.54, 13}, {-57.2, 0, 17},
                          {-28.6, -49.54, 22}, {28.6, -49.54, 28}, {57.2, 0, 37}};

    if (phantom->kind == PHANTOM_BRAIN && 2 * fabs(z) < phantom->length_mm)
        return brain_region_at(x, y, z);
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
    return kind == PHANTOM_CYLINDER ? BACKGROUND
           : kind == PHANTOM_BRAIN  ? LESION
                                    : PHANTOM_REGIONS - 1;
}

float phantom_contrast(enum phantom_kind kind, int region)
{
    if (kind == PHANTOM_BRAIN && region > BACKGROUND)
        return region == WHITE_MATTER ? 2 : region == LESION ? 12 : 8;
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
        const int lung = phantom->kind == PHANTOM_NEMA ? samples[LUNG] : 0;
        const int water = total - samples[OUTSIDE] - lung;
        mu_per_cm[i] = (float)((water * water_mu_per_cm + lung * lung_mu_per_cm) / total);
        for (int region = BACKGROUND; region < PHANTOM_REGIONS; region++) {
            if (samples[region] > 0)
                fills[region].image[i] +=
                    fills[region].value * (float)samples[region] / (float)total;
            if (samples[region] == total)
                regions[i] = (float)region;
        }
    }
}
