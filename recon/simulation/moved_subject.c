#include "recon/simulation/moved_subject.h"

#include "core/resample.h"

#include <string.h>

static struct affine_image in_pose(const struct grid *grid, const float *values,
                                   const struct pose *pose)
{
    struct affine_image image = affine_image_of_grid(grid, values);
    struct pose to_scanner;

    memcpy(to_scanner.m, image.to_scanner_mm, sizeof to_scanner.m);
    to_scanner = pose_compose(*pose, to_scanner);
    memcpy(image.to_scanner_mm, to_scanner.m, sizeof to_scanner.m);
    return image;
}

/* Leaves NULL as it is. */
static int move_image(const struct grid *from, const struct grid *to, const struct pose *pose,
                      struct pool *pool, float **values, struct error *err)
{
    const struct affine_image image = in_pose(from, *values, pose);

    if (!*values)
        return 0;
    *values = pool_host(pool, grid_voxels(to), sizeof **values, err);
    return *values ? resample(&image, to, RESAMPLE_LINEAR, *values, NULL, err) : -1;
}

/* What lies outside the field of view is no part of the scan, wherever it is taken. */
static float *masked(const struct system_options *system, const float *values, struct pool *pool,
                     struct error *err)
{
    const struct grid *grid = &system->grid;
    float *copy = pool_host(pool, grid_voxels(grid), sizeof *copy, err);

    for (int x = 0; copy && x < grid->size[0]; x++)
        for (int y = 0; y < grid->size[1]; y++)
            if (system_sees_column(system, x, y))
                memcpy(copy + grid_index(grid, x, y, 0), values + grid_index(grid, x, y, 0),
                       (size_t)grid->size[2] * sizeof *copy);
    return copy;
}

static int move_surroundings(const struct subject *subject, const struct pose *pose,
                             struct pool *pool, struct surroundings *moved, struct error *err)
{
    const struct grid *grid = &subject->surroundings.grid;
    const struct affine_image whole = in_pose(grid, NULL, pose);

    if (!moved->mu_per_cm)
        return 0;
    if (resample_own_grid(&whole, &moved->grid, err))
        return -1;
    for (int n = 0; n < subject->source_count; n++)
        if (move_image(grid, &moved->grid, pose, pool, &moved->sources[n], err))
            return -1;
    return move_image(grid, &moved->grid, pose, pool, &moved->mu_per_cm, err);
}

int subject_move(const struct subject *subject, const struct pose *pose, double detector_radius_mm,
                 struct pool *pool, struct system_options *system, struct subject *moved,
                 struct error *err)
{
    const struct affine_image whole = in_pose(&subject->grid, NULL, pose);
    const struct pose still = pose_identity();

    *moved = *subject;
    system->grid = subject->grid;
    if (pose_is_identity(pose))
        return 0;
    if (resample_own_grid(&whole, &moved->grid, err))
        return -1;
    for (int n = 0; n < subject->source_count; n++) {
        moved->sources[n] = masked(system, subject->sources[n], pool, err);
        if (!moved->sources[n] ||
            move_image(&subject->grid, &moved->grid, pose, pool, &moved->sources[n], err))
            return -1;
    }
    system->grid = moved->grid;
    system->fov_radius_mm =
        fmax(system->fov_radius_mm,
             fmin(system->fov_radius_mm + pose_distance_mm(&still, pose, (double[3]){0}),
                  0.95 * detector_radius_mm));
    moved->regions = NULL;
    if (move_image(&subject->grid, &moved->grid, pose, pool, &moved->mu_per_cm, err))
        return -1;
    return move_surroundings(subject, pose, pool, &moved->surroundings, err);
}
