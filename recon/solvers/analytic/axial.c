#include "recon/solvers/analytic/axial.h"

/* Half the base of the triangle; 0 for a slice that is too far out. */
static double reach_of(double z_mm, double thickness_mm, const double *plane_mm, int planes,
                       double margin_mm)
{
    double below_mm = INFINITY, above_mm = INFINITY;

    for (int plane = 0; plane < planes; plane++) {
        if (plane_mm[plane] <= z_mm)
            below_mm = fmin(below_mm, z_mm - plane_mm[plane]);
        if (plane_mm[plane] >= z_mm)
            above_mm = fmin(above_mm, plane_mm[plane] - z_mm);
    }
    if (isfinite(below_mm + above_mm))
        return fmax(thickness_mm, below_mm + above_mm);
    const double beyond_mm = fmin(below_mm, above_mm);
    return beyond_mm <= fmax(thickness_mm / 2, margin_mm) ? fmax(thickness_mm, 1.01 * beyond_mm)
                                                          : 0;
}

/* Returns their number; `members` may be NULL. */
static int find_members(const struct grid *grid, int slice, const double *plane_mm, int planes,
                        double margin_mm, struct axial_member *members)
{
    const double z_mm = grid->origin_mm[2] + (double)slice * grid->voxel_mm[2];
    const double reach_mm = reach_of(z_mm, grid->voxel_mm[2], plane_mm, planes, margin_mm);
    double sum = 0;
    int count = 0;

    for (int plane = 0; plane < planes && reach_mm > 0; plane++) {
        const double weight = 1 - fabs(plane_mm[plane] - z_mm) / reach_mm;
        /* Less than this comes from the rounding of a grid that coincides with the planes. */
        if (weight < 1e-3)
            continue;
        if (members)
            members[count] = (struct axial_member){plane, (float)weight};
        sum += weight;
        count++;
    }
    for (int n = 0; n < count && members; n++)
        members[n].weight /= (float)sum;
    return count;
}

int axial_map_build(const struct grid *grid, const double *plane_mm, int planes, double margin_mm,
                    struct pool *pool, struct axial_map *map, struct error *err)
{
    const int slices = grid->size[2];
    int *first = pool_host(pool, slices + 1, sizeof *first, err);

    if (!first)
        return -1;
    for (int z = 0; z < slices; z++)
        first[z + 1] = first[z] + find_members(grid, z, plane_mm, planes, margin_mm, NULL);
    struct axial_member *members = pool_host(pool, first[slices], sizeof *members, err);
    if (!members)
        return -1;
    for (int z = 0; z < slices; z++)
        find_members(grid, z, plane_mm, planes, margin_mm, members + first[z]);
    *map = (struct axial_map){first, members};
    return 0;
}
