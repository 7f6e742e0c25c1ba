#include "recon/study/nema.h"

const double nema_diameters_mm[NEMA_SPHERES] = {10, 13, 17, 22, 28, 37};

static const double lung_circle_mm = 30;

int nema_plane(const struct volume *volume, double z_mm)
{
    return (int)lround(fmin(fmax(z_mm / volume_voxel_mm(volume, 2), 0), volume->size[2] - 1));
}

/* The share of a pixel at that distance from the circle's centre that lies in the circle. */
static double share_in_circle(const double distance_mm[2], const double pixel_mm[2],
                              double radius_mm)
{
    const int strips = 32;
    double covered_mm = 0;

    for (int n = 0; n < strips; n++) {
        const double x = distance_mm[0] + ((n + 0.5) / strips - 0.5) * pixel_mm[0];
        const double half_chord = sqrt(fmax(0, radius_mm * radius_mm - x * x));

        covered_mm += fmax(0, fmin(half_chord, distance_mm[1] + pixel_mm[1] / 2) -
                                  fmax(-half_chord, distance_mm[1] - pixel_mm[1] / 2));
    }
    return covered_mm / (strips * pixel_mm[1]);
}

static double circle_mean(const struct volume *volume, int frame, int plane,
                          const double centre_mm[2], double diameter_mm)
{
    const double pixel_mm[2] = {volume_voxel_mm(volume, 0), volume_voxel_mm(volume, 1)};
    const float *values = volume->values + frame * volume_voxels(volume) +
                          (int64_t)plane * volume->size[0] * volume->size[1];
    double sum = 0, weight = 0;
    int first[2], last[2];

    for (int axis = 0; axis < 2; axis++) {
        first[axis] = max_int(0, (int)lround((centre_mm[axis] - diameter_mm / 2) / pixel_mm[axis]));
        last[axis] = min_int(volume->size[axis] - 1,
                             (int)lround((centre_mm[axis] + diameter_mm / 2) / pixel_mm[axis]));
    }
    for (int j = first[1]; j <= last[1]; j++)
        for (int i = first[0]; i <= last[0]; i++) {
            const double distance_mm[2] = {i * pixel_mm[0] - centre_mm[0],
                                           j * pixel_mm[1] - centre_mm[1]};
            const double share = share_in_circle(distance_mm, pixel_mm, diameter_mm / 2);

            sum += share * values[(int64_t)j * volume->size[0] + i];
            weight += share;
        }
    return sum / weight;
}

struct background {
    double mean, deviation; /* of the means of its 60 circles */
};

static struct background measure_background(const struct volume *volume, int frame,
                                            const struct nema_regions *regions, double diameter_mm)
{
    const int count = NEMA_BACKGROUND_PLANES * NEMA_BACKGROUND_CIRCLES;
    double sum = 0, square = 0;

    for (int n = 0; n < count; n++) {
        const double mean =
            circle_mean(volume, frame, regions->background_planes[n / NEMA_BACKGROUND_CIRCLES],
                        regions->background_mm[n % NEMA_BACKGROUND_CIRCLES], diameter_mm);

        sum += mean;
        square += mean * mean;
    }
    return (struct background){sum > 0 ? sum / count : NAN,
                               sqrt(fmax(0, square - sum * sum / count) / (count - 1))};
}

struct nema_figures nema_measure(const struct volume *volume, int frame,
                                 const struct nema_regions *regions, double ratio)
{
    const int *lung = regions->lung_planes;
    struct nema_figures figures = {0};
    struct background background = {0};

    for (int n = 0; n < NEMA_SPHERES; n++) {
        const double *centre_mm = regions->spheres_mm[n];
        const double true_contrast = n < NEMA_SPHERES - regions->cold_spheres ? ratio - 1 : -1;
        const double mean = circle_mean(volume, frame, nema_plane(volume, centre_mm[2]), centre_mm,
                                        nema_diameters_mm[n]);

        background = measure_background(volume, frame, regions, nema_diameters_mm[n]);
        figures.contrast_recovery[n] = (mean / background.mean - 1) / true_contrast;
        figures.background_variability[n] = background.deviation / background.mean;
    }
    /* Against the largest circles, which came last. */
    for (int plane = lung[0]; plane <= lung[1]; plane++)
        figures.lung_residual +=
            circle_mean(volume, frame, plane, regions->lung_mm, lung_circle_mm) /
            (background.mean * (lung[1] - lung[0] + 1));
    return figures;
}
