/* Finds the image-quality phantom: its body, then the ring of spheres, then room for the
 * background's circles. */
#include "core/pool.h"
#include "recon/study/display.h"
#include "recon/study/nema.h"

#include <string.h>

enum {
    RAYS = 360 /* from the ring's centre to the body's edge */
};

static const double ring_radius_mm = 57.2, clearance_mm = 15, smoothing_fwhm_mm = 10;

struct search {
    const struct volume *volume;
    double voxel_mm[3];
    float *smooth;
    double background; /* its value */
    double body_mm[2]; /* the centroid */
    int body_planes[2];
};

struct ring {
    double centre_mm[3], angle_rad; /* of the smallest sphere */
    int turn;                       /* +1 or -1: the way in which the spheres grow */
    int cold_spheres;
    double amplitude, likeness; /* to the expected contrasts */
};

static void smooth_along(const struct search *s, int axis, const float *from, float *to)
{
    const int *size = s->volume->size;
    const int64_t strides[3] = {1, size[0], (int64_t)size[0] * size[1]};
    const double sigma = smoothing_fwhm_mm / FWHM_PER_SIGMA / s->voxel_mm[axis];
    float weights[64];
    const int reach = (int)fmin(ceil(2.5 * sigma), COUNT_OF(weights) - 1);

    for (int n = 0; n < COUNT_OF(weights); n++)
        weights[n] = (float)exp(-0.5 * n * n / (sigma * sigma));
#pragma omp parallel for
    for (int64_t i = 0; i < volume_voxels(s->volume); i++) {
        const int place = (int)(i / strides[axis] % size[axis]);
        float sum = 0, weight = 0;

        for (int n = -min_int(reach, place); n <= min_int(reach, size[axis] - 1 - place); n++) {
            sum += weights[max_int(n, -n)] * from[i + n * strides[axis]];
            weight += weights[max_int(n, -n)];
        }
        to[i] = sum / weight;
    }
}

/* Of the smoothed image over the background, less 1. Outside the image it is that of air. */
static double contrast_at(const struct search *s, const double mm[3])
{
    const int *size = s->volume->size;
    int low[3];
    double part[3], sum = 0;

    for (int axis = 0; axis < 3; axis++) {
        const double index = mm[axis] / s->voxel_mm[axis];

        if (!(index >= 0 && index <= size[axis] - 1))
            return -1;
        low[axis] = min_int((int)index, size[axis] - 2);
        part[axis] = index - low[axis];
    }
    for (int corner = 0; corner < 8; corner++) {
        const int i = corner & 1, j = corner >> 1 & 1, k = corner >> 2;

        sum += (i ? part[0] : 1 - part[0]) * (j ? part[1] : 1 - part[1]) *
               (k ? part[2] : 1 - part[2]) *
               s->smooth[((int64_t)(low[2] + k) * size[1] + low[1] + j) * size[0] + low[0] + i];
    }
    return sum / s->background - 1;
}

/* The planes in which the body has most of the phantom's section of 500 cm². */
static bool find_body(struct search *s)
{
    const int *size = s->volume->size;
    const double least_area_mm2 = 35000;
    double count = 0, sums[2] = {0};

    s->body_planes[0] = size[2];
    for (int k = 0; k < size[2]; k++) {
        const float *plane = s->smooth + (int64_t)k * size[0] * size[1];
        double own = 0, own_sums[2] = {0};

        for (int j = 0; j < size[1]; j++)
            for (int i = 0; i < size[0]; i++) {
                const bool inside = plane[(int64_t)j * size[0] + i] > s->background / 2;

                own += inside;
                own_sums[0] += inside * i;
                own_sums[1] += inside * j;
            }
        if (own * s->voxel_mm[0] * s->voxel_mm[1] < least_area_mm2)
            continue;
        s->body_planes[0] = min_int(s->body_planes[0], k);
        s->body_planes[1] = k;
        count += own;
        sums[0] += own_sums[0];
        sums[1] += own_sums[1];
    }
    for (int axis = 0; axis < 2 && count > 0; axis++)
        s->body_mm[axis] = sums[axis] / count * s->voxel_mm[axis];
    return count > 0;
}

static void place_sphere(const struct ring *ring, int sphere, double mm[3])
{
    const double angle_rad = ring->angle_rad + ring->turn * sphere * M_PI / 3;

    mm[0] = ring->centre_mm[0] + ring_radius_mm * cos(angle_rad);
    mm[1] = ring->centre_mm[1] + ring_radius_mm * sin(angle_rad);
    mm[2] = ring->centre_mm[2];
}

/* Tries each order of the spheres on six places, as a matched filter. */
static void match_ring(const struct search *s, double ratio, struct ring ring, struct ring *best)
{
    /* Roughly what the smoothing leaves of each sphere's contrast at its centre, relative to the
     * largest: in a sharp image, and under a strong prior. */
    static const double recoveries[2][NEMA_SPHERES] = {{0.2, 0.35, 0.58, 0.8, 0.94, 1},
                                                       {0.04, 0.07, 0.16, 0.35, 0.6, 1}};
    double contrasts[NEMA_SPHERES], square = 0;

    for (int n = 0; n < NEMA_SPHERES; n++) {
        double mm[3];

        place_sphere(&ring, n, mm);
        contrasts[n] = contrast_at(s, mm);
        square += contrasts[n] * contrasts[n];
    }
    for (int order = 0; order < 8 * NEMA_SPHERES; order++) {
        const int first = order / 8, turn = order & 1 ? -1 : 1, cold = order & 2;
        const double *recovery = recoveries[order / 4 % 2];
        double product = 0, norm = 0;

        for (int n = 0; n < NEMA_SPHERES; n++) {
            const double expected = recovery[n] * (n < NEMA_SPHERES - cold ? ratio - 1 : -1);

            product += expected * contrasts[(first + NEMA_SPHERES + turn * n) % NEMA_SPHERES];
            norm += expected * expected;
        }
        if (product / sqrt(norm) > best->amplitude) {
            *best = ring;
            best->angle_rad += first * M_PI / 3;
            best->turn = turn;
            best->cold_spheres = cold;
            best->amplitude = product / sqrt(norm);
            best->likeness = product / sqrt(norm * square);
        }
    }
}

/* The ring's centre is within 3 cm of the body's centroid, and the background's planes reach 2 cm
 * beyond it. */
static struct ring find_ring(const struct search *s, double ratio)
{
    const double step_mm = 4, first_mm = s->body_planes[0] * s->voxel_mm[2] + 18;
    const int steps = (int)((s->body_planes[1] * s->voxel_mm[2] - 18 - first_mm) / step_mm) + 1;
    const int reach = 7, angles = 15;
    struct ring best = {0};

    for (int k = 0; k < steps; k++)
        for (int j = -reach; j <= reach; j++)
            for (int i = -reach; i <= reach; i++)
                for (int a = 0; a < angles && i * i + j * j <= reach * reach; a++)
                    match_ring(s, ratio,
                               (struct ring){.centre_mm = {s->body_mm[0] + i * step_mm,
                                                           s->body_mm[1] + j * step_mm,
                                                           first_mm + k * step_mm},
                                             .angle_rad = a * M_PI / 3 / angles,
                                             .turn = 1},
                               &best);
    return best;
}

/* Moves a centre to the centroid of the contrast around it. The weights fade out, so that the
 * centroid does not jump from voxel to voxel. */
static void centre_sphere(const struct search *s, double diameter_mm, int sign, double mm[3])
{
    const double reach_mm = diameter_mm / 2 + 7, step_mm = reach_mm / 5;

    for (int turn = 0; turn < 20; turn++) {
        double weight = 0, moment[3] = {0};

        for (int n = 0; n < 11 * 11 * 11; n++) {
            const int steps[3] = {n % 11 - 5, n / 11 % 11 - 5, n / 121 - 5};
            const double fade =
                1 - (steps[0] * steps[0] + steps[1] * steps[1] + steps[2] * steps[2]) / 25.0;
            const double at[3] = {mm[0] + steps[0] * step_mm, mm[1] + steps[1] * step_mm,
                                  mm[2] + steps[2] * step_mm};
            const double contrast = fade > 0 ? fmax(0, sign * contrast_at(s, at)) : 0;

            weight += fade * contrast * contrast;
            for (int axis = 0; axis < 3; axis++)
                moment[axis] += fade * contrast * contrast * steps[axis] * step_mm;
        }
        for (int axis = 0; axis < 3 && weight > 0; axis++)
            mm[axis] += moment[axis] / weight;
    }
}

/* The shift and the turn that bring the ring nearest to the centres. The large ones count most. */
static void fit_ring(double centres_mm[NEMA_SPHERES][3], struct ring *ring)
{
    double ideal[NEMA_SPHERES][3], weights[NEMA_SPHERES];
    double total = 0, found_mean[3] = {0}, ideal_mean[3] = {0}, along = 0, across = 0;

    for (int n = 0; n < NEMA_SPHERES; n++) {
        weights[n] = pow(fmin(nema_diameters_mm[n], 22), 3);
        total += weights[n];
    }
    for (int n = 0; n < NEMA_SPHERES; n++) {
        place_sphere(&(struct ring){.turn = ring->turn}, n, ideal[n]);
        for (int axis = 0; axis < 3; axis++) {
            found_mean[axis] += weights[n] / total * centres_mm[n][axis];
            ideal_mean[axis] += weights[n] / total * ideal[n][axis];
        }
    }
    for (int n = 0; n < NEMA_SPHERES; n++) {
        const double x = centres_mm[n][0] - found_mean[0], y = centres_mm[n][1] - found_mean[1];

        along += weights[n] * (ideal[n][0] * x + ideal[n][1] * y);
        across += weights[n] * (ideal[n][0] * y - ideal[n][1] * x);
    }
    ring->angle_rad = atan2(across, along);

    const double c = cos(ring->angle_rad), s = sin(ring->angle_rad);
    ring->centre_mm[0] = found_mean[0] - (c * ideal_mean[0] - s * ideal_mean[1]);
    ring->centre_mm[1] = found_mean[1] - (s * ideal_mean[0] + c * ideal_mean[1]);
    ring->centre_mm[2] = found_mean[2];
}

static void point_on_ray(const struct ring *ring, int ray, double radius_mm, double mm[3])
{
    mm[0] = ring->centre_mm[0] + radius_mm * cos(2 * M_PI * ray / RAYS);
    mm[1] = ring->centre_mm[1] + radius_mm * sin(2 * M_PI * ray / RAYS);
    mm[2] = ring->centre_mm[2];
}

/* Of the smoothed contrast, from its steps along circles between the spheres and the edge. */
static double measure_noise(const struct search *s, const struct ring *ring)
{
    const int step = 10, planes = 3;
    double square = 0;

    for (int n = 0; n < planes * RAYS; n += step) {
        const int plane = n / RAYS - 1;
        double from[3], to[3];

        point_on_ray(ring, n, 93, from);
        point_on_ray(ring, n + step, 93, to);
        from[2] = to[2] += 12 * plane;
        square += pow(contrast_at(s, to) - contrast_at(s, from), 2);
    }
    return sqrt(square * step / (2 * planes * RAYS));
}

/* Noise draws a small sphere's own centroid towards a bright spot, which would flatter its
 * contrast. So the fitted ring places a sphere, unless that one lies further out of line than the
 * noise explains. */
static void place_spheres(const struct search *s, struct ring *ring, struct nema_regions *regions)
{
    /* A centroid strays by about 18 mm times the noise over the sphere's contrast (RMS). */
    const double stray_mm = 2.2 * 18 * measure_noise(s, ring);

    for (int n = 0; n < NEMA_SPHERES; n++) {
        place_sphere(ring, n, regions->spheres_mm[n]);
        centre_sphere(s, nema_diameters_mm[n], n < NEMA_SPHERES - ring->cold_spheres ? 1 : -1,
                      regions->spheres_mm[n]);
    }
    fit_ring(regions->spheres_mm, ring);
    for (int n = 0; n < NEMA_SPHERES; n++) {
        double *own = regions->spheres_mm[n], fitted[3];

        place_sphere(ring, n, fitted);
        const double apart_mm =
            hypot(hypot(own[0] - fitted[0], own[1] - fitted[1]), own[2] - fitted[2]);
        const double tolerance_mm = stray_mm / fabs(contrast_at(s, fitted));
        if (apart_mm <= tolerance_mm || apart_mm > nema_diameters_mm[n] / 2)
            memcpy(own, fitted, sizeof fitted);
    }
    regions->cold_spheres = ring->cold_spheres;
}

/* Where the activity falls to half, beyond the spheres. The excess over a half is summed outwards,
 * and the edge is where that sum peaks, so that a dip in the noise does not pass for it. */
static void find_edge(const struct search *s, const struct ring *ring, int ray, double mm[3])
{
    const double air_mm = 10; /* beyond so much of it, activity is another object's */
    double sum = 0, peak = 0;
    int edge_mm = 85;

    for (int radius_mm = edge_mm; radius_mm < 200 && peak - sum < air_mm / 2; radius_mm++) {
        for (int n = -2; n <= 2; n++) {
            point_on_ray(ring, ray, radius_mm, mm);
            mm[2] += 8 * n;
            sum += (contrast_at(s, mm) + 0.5) / 5;
        }
        edge_mm = sum > peak ? radius_mm : edge_mm;
        peak = fmax(peak, sum);
    }
    point_on_ray(ring, ray, edge_mm, mm);
}

static bool has_room(double edge_mm[RAYS][3], const struct nema_regions *regions,
                     const double mm[3])
{
    const double least_mm = nema_diameters_mm[NEMA_SPHERES - 1] / 2 + clearance_mm;

    for (int n = 0; n < NEMA_SPHERES; n++)
        if (hypot(mm[0] - regions->spheres_mm[n][0], mm[1] - regions->spheres_mm[n][1]) <
            least_mm + nema_diameters_mm[n] / 2)
            return false;
    for (int ray = 0; ray < RAYS; ray++)
        if (hypot(mm[0] - edge_mm[ray][0], mm[1] - edge_mm[ray][1]) < least_mm)
            return false;
    return true;
}

/* Spreads the circles evenly along the edge, wherever they keep clear of it and of the spheres. */
static bool place_background(const struct search *s, const struct ring *ring,
                             struct nema_regions *regions)
{
    double edge_mm[RAYS][3], places_mm[RAYS][3], path_mm[RAYS + 1] = {0};

    for (int ray = 0; ray < RAYS; ray++)
        find_edge(s, ring, ray, edge_mm[ray]);
    for (int ray = 0; ray < RAYS; ray++) {
        int radius_mm =
            (int)hypot(edge_mm[ray][0] - ring->centre_mm[0], edge_mm[ray][1] - ring->centre_mm[1]);

        do
            point_on_ray(ring, ray, --radius_mm, places_mm[ray]);
        while (radius_mm > 70 && !has_room(edge_mm, regions, places_mm[ray]));
        path_mm[ray + 1] = path_mm[ray] + (radius_mm > 70 ? 2 * M_PI * radius_mm / RAYS : 0);
    }
    for (int n = 0, ray = 0; n < NEMA_BACKGROUND_CIRCLES; n++) {
        while (path_mm[ray + 1] < (n + 0.5) / NEMA_BACKGROUND_CIRCLES * path_mm[RAYS])
            ray++;
        memcpy(regions->background_mm[n], places_mm[ray], sizeof regions->background_mm[n]);
    }
    for (int n = 0; n < NEMA_BACKGROUND_PLANES; n++)
        regions->background_planes[n] = nema_plane(s->volume, ring->centre_mm[2] + 10 * (n - 2));
    /* A clean image has 280 mm, and noise in the edge takes up to a quarter of that. */
    return path_mm[RAYS] > 15 * NEMA_BACKGROUND_CIRCLES;
}

/* NU 2 leaves out the 3 cm at each end of the insert. */
static void place_lung(const struct search *s, const struct ring *ring,
                       struct nema_regions *regions)
{
    const int margin = (int)ceil(30 / s->voxel_mm[2] - 0.5);
    const int middle = nema_plane(s->volume, ring->centre_mm[2]);

    memcpy(regions->lung_mm, ring->centre_mm, sizeof regions->lung_mm);
    regions->lung_planes[0] = min_int(middle, s->body_planes[0] + margin);
    regions->lung_planes[1] = max_int(middle, s->body_planes[1] - margin);
}

static const char *locate(struct search *s, double ratio, struct nema_regions *regions)
{
    const int *size = s->volume->size;

    if (!(s->background > 0) || min_int(size[0], min_int(size[1], size[2])) < 2 || !find_body(s))
        return "a body of 23 by 30 cm";

    struct ring ring = find_ring(s, ratio);
    /* A faint ring counts if it stands well clear of the noise. */
    const double least =
        fmax(0.1 * (ratio - 1), fmin(10 * measure_noise(s, &ring), 0.3 * (ratio - 1)));
    if (ring.likeness < 0.9 || ring.amplitude < least)
        return "a ring of six spheres in order of size, 2 cm or more from the image's ends";
    place_spheres(s, &ring, regions);
    place_lung(s, &ring, regions);
    return place_background(s, &ring, regions) ? NULL : "room for the background's circles";
}

int nema_find(const struct volume *volume, double ratio, struct nema_regions *regions,
              const char **missing, struct error *err)
{
    struct search s = {.volume = volume};
    struct pool pool = {0};
    float *first = pool_host(&pool, 2 * volume_voxels(volume), sizeof *first, err);

    if (!first)
        return -1;
    s.smooth = first + volume_voxels(volume);
    for (int axis = 0; axis < 3; axis++)
        s.voxel_mm[axis] = volume_voxel_mm(volume, axis);
    volume_average_frames(volume, NULL, first);
    smooth_along(&s, 0, first, s.smooth);
    smooth_along(&s, 1, s.smooth, first);
    smooth_along(&s, 2, first, s.smooth);
    s.background = activity_quantile(s.smooth, volume_voxels(volume), 0.5);
    *missing = locate(&s, ratio, regions);
    pool_release(&pool);
    return 0;
}
