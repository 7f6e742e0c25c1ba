#include "recon/corrections/scatter/coarse_bins.h"

enum {
    VOXELS_PER_RADIUS = 36,
    VIEWS = 48,
    TILTS_EACH_WAY = 4, /* at most, in a long scanner */
    VOXELS_PER_TILT = 5,
};

static int nearest_count(double ratio)
{
    return max_int(1, (int)lround(ratio));
}

/* The grid covers the whole field of view, even if the user's image is smaller, because activity
 * anywhere causes scatter. Its voxels are no finer than the lines. */
static void place_grid(const struct scanner *scanner, const struct sinogram_shape *fine,
                       struct coarse_shape *shape)
{
    const struct detector_cylinder cylinder = detector_cylinder_of(scanner);
    const double pitch_rad = fine->arc_bin_mm > 0 ? fine->arc_bin_mm / cylinder.radius_mm
                                                  : M_PI / scanner->crystals_per_ring;
    const double wanted_mm = cylinder.radius_mm / VOXELS_PER_RADIUS;
    const double half_width = 0.5 * fine->tangential_bins * pitch_rad;
    const double widest_rad =
        fmin(fine->arc_bin_mm > 0 ? asin(fmin(half_width, 1)) : half_width, M_PI / 3);
    const int middles = 2 * scanner->rings - 1;
    const double length_mm =
        2 * scanner_ring_z_mm(scanner, scanner->rings - 1) + scanner->ring_pitch_mm / 2;
    const int planes = (int)divide_up(middles, nearest_count(wanted_mm * middles / length_mm));

    shape->tangential_group = nearest_count(wanted_mm / (pitch_rad * cylinder.radius_mm));
    shape->view_group = nearest_count((double)fine->views / VIEWS);

    const double across_mm =
        fmax(wanted_mm, shape->tangential_group * pitch_rad * cylinder.radius_mm);
    shape->fov_radius_mm = fmax(cylinder.radius_mm * sin(widest_rad), across_mm);

    const int side = 2 * (int)(shape->fov_radius_mm / across_mm) + 1;
    shape->grid = (struct grid){{side, side, planes},
                                {(float)across_mm, (float)across_mm, (float)(length_mm / planes)},
                                {0}};
    grid_centre(&shape->grid);
}

static int group_chords(const struct sinogram_lines *fine, struct pool *pool,
                        struct coarse_shape *shape, struct error *err)
{
    struct sinogram_lines *lines = &shape->lines;

    lines->views = (int)divide_up(fine->views, shape->view_group);
    lines->tangential_bins = (int)divide_up(fine->tangential_bins, shape->tangential_group);
    lines->chord_mm = pool_host(pool, (int64_t)lines->views * lines->tangential_bins,
                                sizeof *lines->chord_mm, err);
    if (!lines->chord_mm)
        return -1;
    for (int chord = 0; chord < fine->views * fine->tangential_bins; chord++) {
        const int view = chord / fine->tangential_bins / shape->view_group;
        const int bin = chord % fine->tangential_bins / shape->tangential_group;
        const int members =
            min_int(shape->view_group, fine->views - view * shape->view_group) *
            min_int(shape->tangential_group, fine->tangential_bins - bin * shape->tangential_group);

        for (int k = 0; k < 4; k++)
            lines->chord_mm[view * lines->tangential_bins + bin][k] +=
                fine->chord_mm[chord][k] / (float)members;
    }
    return 0;
}

/* A coarse plane has the lines of about one tilt whose middles lie in one plane of the grid. */
static int group_planes(const struct sinogram_lines *fine, struct pool *pool,
                        struct coarse_shape *shape, struct error *err)
{
    const struct grid *grid = &shape->grid;
    const int planes = grid->size[2], cells = (2 * TILTS_EACH_WAY + 1) * planes;
    const float tilt_mm = fmaxf(VOXELS_PER_TILT * grid->voxel_mm[0],
                                (float)planes * grid->voxel_mm[2] / (TILTS_EACH_WAY + 0.5f));
    struct sinogram_lines *lines = &shape->lines;
    int *members = pool_host(pool, cells, sizeof *members, err);
    int *plane_of_cell = pool_host(pool, cells, sizeof *plane_of_cell, err);

    shape->coarse_plane = pool_host(pool, fine->planes, sizeof *shape->coarse_plane, err);
    lines->plane_mm = pool_host(pool, cells, sizeof *lines->plane_mm, err);
    if (pool->failed)
        return -1;
    for (int plane = 0; plane < fine->planes; plane++) {
        const float *z_mm = fine->plane_mm[plane];
        const int middle =
            (int)lroundf(((z_mm[0] + z_mm[1]) / 2 - grid->origin_mm[2]) / grid->voxel_mm[2]);
        const int tilt = (int)lroundf((z_mm[1] - z_mm[0]) / tilt_mm) + TILTS_EACH_WAY;

        shape->coarse_plane[plane] = min_int(max_int(tilt, 0), 2 * TILTS_EACH_WAY) * planes +
                                     min_int(max_int(middle, 0), planes - 1);
        members[shape->coarse_plane[plane]]++;
    }
    for (int cell = 0; cell < cells; cell++)
        plane_of_cell[cell] = members[cell] > 0 ? lines->planes++ : -1;
    for (int plane = 0; plane < fine->planes; plane++) {
        const int cell = shape->coarse_plane[plane];

        shape->coarse_plane[plane] = plane_of_cell[cell];
        for (int end = 0; end < 2; end++)
            lines->plane_mm[plane_of_cell[cell]][end] +=
                fine->plane_mm[plane][end] / (float)members[cell];
    }
    return 0;
}

int coarse_shape_build(const struct scanner *scanner, const struct sinogram_shape *bins,
                       const struct sinogram_lines *fine, struct pool *pool,
                       struct coarse_shape *shape, struct error *err)
{
    *shape = (struct coarse_shape){0};
    place_grid(scanner, bins, shape);
    return group_chords(fine, pool, shape, err) || group_planes(fine, pool, shape, err) ? -1 : 0;
}
