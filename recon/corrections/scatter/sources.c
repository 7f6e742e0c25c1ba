#include "recon/corrections/scatter/sources.h"

#include "recon/corrections/scatter/body_end.h"
#include "recon/corrections/scatter/medium.h"
#include "recon/corrections/scatter/neighbourhood.h"

#include <string.h>

static const float water_per_cm = 0.096f;
/* Lung is denser than this share of water. */
static const float least_body_density = 0.15f;
/* These are shares of the body's mean activity. Outside the body, more is believed; a cleared voxel
 * starts again from the second; the third is carried on from a cold end, for the fit to raise. */
static const float believed_share = 0.08f, seed_share = 0.02f, least_carried_share = 0.02f;

/* The noise outside the body reaches this share of its mean, over the root of the counts. */
static const double noise_share = 150;

struct grid sources_grid(const struct grid *inner, double radius_mm)
{
    const int overhang = (int)ceil(SCATTER_OVERHANG * radius_mm / inner->voxel_mm[2]);
    struct grid grid = *inner;

    grid.size[2] += 2 * overhang;
    grid_centre(&grid);
    return grid;
}

/* An opening removes the thin shells of beds and coils, unless they are all there is. The body then
 * grows by a voxel, which holds the blurred edge of the activity. */
static void find_body(struct sources *sources)
{
    const struct grid *inner = &sources->inner;
    const int64_t voxels = grid_voxels(inner);
    float *matter = sources->scratch[0], *thick = sources->scratch[1];
    bool has_thick = false;

    for (int64_t i = 0; i < voxels; i++)
        thick[i] = matter[i] = sources->matter[i / inner->size[2] * sources->grid.size[2] +
                                               sources->overhang + i % inner->size[2]];
    combine_around(inner, 2, LEAST, thick, sources->scratch[2]);
    combine_around(inner, 2, MOST, thick, sources->scratch[2]);
    for (int64_t i = 0; i < voxels; i++)
        has_thick |= thick[i] > least_body_density;

    float *body = has_thick ? thick : matter;
    for (int64_t i = 0; i < voxels; i++) {
        int voxel[3];

        grid_voxel(inner, i, voxel);
        if (body[i] > least_body_density)
            sources->body_radius_mm =
                fmax(sources->body_radius_mm, hypotf(grid_position_mm(inner, 0, voxel[0]),
                                                     grid_position_mm(inner, 1, voxel[1])));
    }
    combine_around(inner, 3, MOST, body, sources->scratch[2]);
    for (int64_t i = 0; i < voxels; i++)
        sources->body[i] = body[i] > least_body_density;
}

int sources_build(const struct grid *inner, const struct mu_map *medium,
                  struct detector_cylinder cylinder, struct pool *pool, struct sources *sources,
                  struct error *err)
{
    const struct affine_image map = affine_image_of_grid(&medium->grid, medium->mu_per_cm);
    const struct grid grid = sources_grid(inner, cylinder.radius_mm);
    const int64_t voxels = grid_voxels(&grid);

    *sources = (struct sources){
        .cylinder = cylinder,
        .inner = *inner,
        .grid = grid,
        .overhang = (grid.size[2] - inner->size[2]) / 2,
        .activity = pool_host(pool, voxels, sizeof(float), err),
        .matter = pool_host(pool, voxels, sizeof(float), err),
        .known_planes = pool_host(pool, grid.size[2], sizeof(bool), err),
        .body = pool_host(pool, grid_voxels(inner), sizeof(bool), err),
        .support = pool_host(pool, grid_voxels(inner), sizeof(float), err),
    };
    for (int n = 0; n < COUNT_OF(sources->scratch); n++)
        sources->scratch[n] = pool_host(pool, voxels, sizeof(float), err);
    if (pool->failed || resample(&map, &grid, RESAMPLE_LINEAR, sources->matter, NULL, err))
        return -1;
    for (int64_t i = 0; i < voxels; i++)
        sources->matter[i] = fminf(sources->matter[i] / water_per_cm, 1);
    find_body(sources);
    return 0;
}

/* Whether a volume holds all but a sliver of a plane. */
static bool covers(const struct grid *volume, const struct grid *grid, int plane)
{
    const float middle_mm = grid_position_mm(grid, 2, plane), reach_mm = 0.45f * grid->voxel_mm[2];

    return middle_mm - reach_mm > volume->origin_mm[2] - volume->voxel_mm[2] / 2 &&
           middle_mm + reach_mm <
               grid_position_mm(volume, 2, volume->size[2]) - volume->voxel_mm[2] / 2;
}

int sources_begin(struct sources *sources, const struct affine_image *volumes, int count,
                  double gain, struct error *err)
{
    const struct grid *grid = &sources->grid;
    const int planes = grid->size[2];
    float *given = sources->scratch[0];

    for (int z = 0; z < planes; z++)
        sources->known_planes[z] = z >= sources->overhang && z < planes - sources->overhang;
    for (int n = 0; n < count; n++) {
        struct affine_image volume = volumes[n];
        struct grid own;

        for (int axis = 0; axis < 3; axis++)
            volume.to_scanner_mm[axis][3] -= sources->cylinder.middle_mm[axis];
        if (resample_own_grid(&volume, &own, err) ||
            resample(&volume, grid, RESAMPLE_LINEAR, given, NULL, err))
            return -1;
        for (int z = 0; z < planes; z++) {
            if (sources->known_planes[z] || !covers(&own, grid, z))
                continue;
            sources->known_planes[z] = true;
            for (int64_t i = z; i < grid_voxels(grid); i += planes)
                sources->activity[i] = given[i] > 0 ? (float)(gain * given[i]) : 0;
        }
    }
    return 0;
}

/* The plane `distance` beyond the image's last, in a direction along z. */
static int plane_beyond(const struct sources *sources, int direction, int distance)
{
    return direction > 0 ? sources->grid.size[2] - sources->overhang + distance
                         : sources->overhang - 1 - distance;
}

bool sources_end_is_given(const struct sources *sources, int direction)
{
    return sources->known_planes[plane_beyond(sources, direction, 0)];
}

static float mean_in_body(const struct sources *sources, const float *image)
{
    double sum = 0, count = 0;

    for (int64_t i = 0; i < grid_voxels(&sources->inner); i++) {
        sum += sources->body[i] ? image[i] : 0;
        count += sources->body[i];
    }
    return count > 0 ? (float)(sum / count) : 0;
}

/* Fills `count` planes beyond the known plane `last`. */
static void carry_on_from(struct sources *sources, int last, int direction, int count, float least)
{
    const int planes = sources->grid.size[2];
    const struct known_planes known = {sources->grid, sources->activity, sources->matter,
                                       sources->known_planes};
    struct body_end end = {.even = sources->scratch[0], .hot = sources->scratch[1]};
    float *hot_gains = sources->scratch[2];

    body_end_describe(&known, last, direction, sources->scratch[2], &end);
    for (int n = 1; n <= count; n++)
        hot_gains[n] = body_end_hot_gain(&end, n);
    for (int64_t column = 0; column < grid_voxels(&sources->grid) / planes; column++) {
        const float even = fmaxf(end.even[column], least), hot = end.hot[column];

        for (int64_t n = 1, i = column * planes + last + direction; n <= count; n++, i += direction)
            sources->activity[i] = (even + hot_gains[n] * hot) * sources->matter[i];
    }
}

static void carry_on(struct sources *sources, int direction, float least)
{
    for (int first = 0, end = 0; first < sources->overhang; first = ++end) {
        while (end < sources->overhang &&
               !sources->known_planes[plane_beyond(sources, direction, end)])
            end++;
        if (end > first)
            carry_on_from(sources, plane_beyond(sources, direction, first - 1), direction,
                          end - first, least);
    }
}

float sources_take_image(struct sources *sources, float *image, double counts)
{
    const struct grid *inner = &sources->inner;
    const int64_t voxels = grid_voxels(inner), planes = inner->size[2];
    const float mean = mean_in_body(sources, image);
    const double believed = mean * fmax(believed_share, noise_share / sqrt(1 + counts));
    float *near = sources->scratch[0];

    for (int64_t i = 0; i < voxels; i++)
        near[i] = counts > 0 && !sources->body[i] ? image[i] : 0;
    combine_around(inner, 3, MEAN, near, sources->scratch[2]);
    combine_around(inner, 3, MOST, near, sources->scratch[2]);
    for (int64_t i = 0; i < voxels; i++) {
        sources->support[i] = sources->body[i] || near[i] > believed;
        image[i] *= sources->support[i];
    }
    for (int64_t column = 0; column < voxels / planes; column++)
        memcpy(sources->activity + column * sources->grid.size[2] + sources->overhang,
               image + column * planes, (size_t)planes * sizeof *image);
    carry_on(sources, -1, least_carried_share * mean);
    carry_on(sources, 1, least_carried_share * mean);
    return seed_share * mean;
}

struct activity sources_part(const struct sources *sources, enum scatter_source source)
{
    const int planes = sources->grid.size[2], overhang = sources->overhang;
    const int limits[SCATTER_SOURCES][2] = {
        [SOURCE_INSIDE] = {overhang, planes - overhang},
        [SOURCE_LOW] = {0, overhang},
        [SOURCE_HIGH] = {planes - overhang, planes},
    };

    return (struct activity){sources->grid, sources->activity, limits[source][0],
                             limits[source][1]};
}

struct activity sources_join(struct sources *sources, const struct fit_gains *gains)
{
    const double inside = gains->scatter[SOURCE_INSIDE];
    const int planes = sources->grid.size[2];

    for (enum scatter_source source = 0; source < SCATTER_SOURCES && inside > 0; source++) {
        const struct activity part = sources_part(sources, source);

        for (int64_t first = 0; first < grid_voxels(&sources->grid); first += planes)
            for (int z = part.first; z < part.end; z++)
                sources->activity[first + z] *= (float)(gains->scatter[source] / inside);
    }
    return activity_of(&sources->grid, sources->activity);
}
