#include "core/resample.h"

/* A sample within this many voxels of a voxel's centre counts as on it. Headers hold positions in
 * single precision, and equal grids must still give equal values. */
static const double same_position = 1e-3;

static const double max_axis_voxels = 1 << 16;

/* From a target's voxel indices to the volume's. */
struct index_map {
    double matrix[3][4];
    int samples[3]; /* for each target voxel */
};

static int invert(const double affine[3][4], double inverse[3][3], struct error *err)
{
    double determinant = 0;

    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 3; column++) {
            const double *a = affine[(column + 1) % 3], *b = affine[(column + 2) % 3];
            const int u = (row + 1) % 3, v = (row + 2) % 3;
            inverse[row][column] = a[u] * b[v] - a[v] * b[u];
        }
    for (int n = 0; n < 3; n++)
        determinant += affine[0][n] * inverse[n][0];
    if (!isnormal(determinant) || !isfinite(affine[0][3] + affine[1][3] + affine[2][3]))
        return error_input(err, "the volume cannot be placed: its voxel sizes, directions or "
                                "origin are zero or not numbers");
    for (int n = 0; n < 9; n++)
        inverse[n / 3][n % 3] /= determinant;
    return 0;
}

static int map_indices(const struct affine_image *volume, const struct grid *grid,
                       enum resample_method method, struct index_map *map, struct error *err)
{
    double inverse[3][3];

    if (invert(volume->to_scanner_mm, inverse, err))
        return -1;
    *map = (struct index_map){.samples = {1, 1, 1}};
    for (int row = 0; row < 3; row++)
        for (int axis = 0; axis < 3; axis++) {
            const double step = inverse[row][axis] * grid->voxel_mm[axis];
            const double crossed = fmin(ceil(fabs(step) - same_position), volume->size[row]);

            map->matrix[row][axis] = step;
            map->matrix[row][3] +=
                inverse[row][axis] * (grid->origin_mm[axis] - volume->to_scanner_mm[axis][3]);
            if (method == RESAMPLE_LINEAR)
                map->samples[axis] = max_int(map->samples[axis], (int)crossed);
        }
    return 0;
}

/* Returns whether the point lies in the volume. */
static bool locate(const struct affine_image *volume, const struct index_map *map,
                   const double target[3], double index[3])
{
    bool inside = true;

    for (int n = 0; n < 3; n++) {
        const double *row = map->matrix[n];
        index[n] = row[0] * target[0] + row[1] * target[1] + row[2] * target[2] + row[3];
        inside = inside && index[n] >= -0.5 && index[n] < volume->size[n] - 0.5;
    }
    return inside;
}

static float value_at(const struct affine_image *volume, int i, int j, int k)
{
    return volume->values[((int64_t)i * volume->size[1] + j) * volume->size[2] + k];
}

static double interpolate(const struct affine_image *volume, const double index[3])
{
    int low[3], taps[3];
    double weight[3][2], sum = 0;

    for (int n = 0; n < 3; n++) {
        low[n] = (int)(index[n] + same_position);
        const double fraction = index[n] - low[n];
        taps[n] = fraction > same_position && low[n] + 1 < volume->size[n] ? 2 : 1;
        weight[n][0] = taps[n] == 2 ? 1 - fraction : 1;
        weight[n][1] = fraction;
    }
    for (int i = 0; i < taps[0]; i++)
        for (int j = 0; j < taps[1]; j++)
            for (int k = 0; k < taps[2]; k++)
                sum += weight[0][i] * weight[1][j] * weight[2][k] *
                       value_at(volume, low[0] + i, low[1] + j, low[2] + k);
    return sum;
}

static float average(const struct affine_image *volume, const struct index_map *map,
                     const double centre[3])
{
    const int *samples = map->samples;
    double sum = 0, index[3];

    for (int z = 0; z < samples[2]; z++)
        for (int y = 0; y < samples[1]; y++)
            for (int x = 0; x < samples[0]; x++) {
                const double target[3] = {centre[0] + (x + 0.5) / samples[0] - 0.5,
                                          centre[1] + (y + 0.5) / samples[1] - 0.5,
                                          centre[2] + (z + 0.5) / samples[2] - 0.5};
                if (locate(volume, map, target, index))
                    sum += interpolate(volume, index);
            }
    return (float)(sum / samples[0] / samples[1] / samples[2]);
}

static float nearest(const struct affine_image *volume, const double index[3])
{
    return value_at(volume, (int)(index[0] + 0.5), (int)(index[1] + 0.5), (int)(index[2] + 0.5));
}

/* The volume's indices between which the centre of a target voxel can get other than zero. */
struct reach {
    double low[3], high[3];
};

static struct reach find_reach(const struct affine_image *volume, const struct index_map *map)
{
    int low[3] = {volume->size[0], volume->size[1], volume->size[2]}, high[3] = {0, 0, 0};
    struct reach reach;

#pragma omp parallel for reduction(min : low[:3]) reduction(max : high[:3])
    for (int i = 0; i < volume->size[0]; i++)
        for (int j = 0; j < volume->size[1]; j++) {
            int first = 0, last = volume->size[2] - 1;

            while (first <= last && value_at(volume, i, j, first) == 0)
                first++;
            while (first < last && value_at(volume, i, j, last) == 0)
                last--;
            for (int n = 0; n < 3 && first <= last; n++) {
                low[n] = min_int(low[n], n == 0 ? i : n == 1 ? j : first);
                high[n] = max_int(high[n], n == 0 ? i : n == 1 ? j : last);
            }
        }
    for (int n = 0; n < 3; n++) {
        const double *row = map->matrix[n];
        const double margin = 1.5 + (fabs(row[0]) + fabs(row[1]) + fabs(row[2])) / 2;

        reach.low[n] = low[n] - margin;
        reach.high[n] = high[n] + margin;
    }
    return reach;
}

static bool is_within(const struct reach *reach, const double index[3])
{
    bool within = true;

    for (int n = 0; n < 3; n++)
        within = within && index[n] > reach->low[n] && index[n] < reach->high[n];
    return within;
}

int resample(const struct affine_image *volume, const struct grid *grid,
             enum resample_method method, float *image, double *covered, struct error *err)
{
    struct index_map map;
    int64_t voxels_inside = 0;

    if (map_indices(volume, grid, method, &map, err))
        return -1;

    /* Most of a mu-map is air. */
    const struct reach reach = find_reach(volume, &map);
#pragma omp parallel for schedule(dynamic) reduction(+ : voxels_inside)
    for (int x = 0; x < grid->size[0]; x++)
        for (int y = 0; y < grid->size[1]; y++)
            for (int z = 0; z < grid->size[2]; z++) {
                const double centre[3] = {x, y, z};
                double index[3];
                const bool inside = locate(volume, &map, centre, index);
                float *voxel = &image[grid_index(grid, x, y, z)];

                voxels_inside += inside;
                if (!is_within(&reach, index))
                    *voxel = 0;
                else if (method == RESAMPLE_LINEAR)
                    *voxel = average(volume, &map, centre);
                else
                    *voxel = inside ? nearest(volume, index) : 0;
            }
    if (covered)
        *covered = (double)voxels_inside / (double)grid_voxels(grid);
    return 0;
}

int resample_own_grid(const struct affine_image *volume, struct grid *grid, struct error *err)
{
    double inverse[3][3];

    if (invert(volume->to_scanner_mm, inverse, err))
        return -1;
    for (int axis = 0; axis < 3; axis++) {
        const double *row = volume->to_scanner_mm[axis];
        double centre_mm = row[3], extent_mm = 0, voxels_per_mm = 0;

        for (int n = 0; n < 3; n++) {
            centre_mm += row[n] * (volume->size[n] - 1) / 2;
            extent_mm += fabs(row[n]) * volume->size[n];
            voxels_per_mm = hypot(voxels_per_mm, inverse[n][axis]);
        }
        const double size = fmax(1, ceil(extent_mm * voxels_per_mm - same_position));
        if (!(size <= max_axis_voxels))
            return error_input(err, "the volume would need %g voxels along the scanner's %c axis",
                               size, "xyz"[axis]);
        grid->size[axis] = (int)size;
        grid->voxel_mm[axis] = (float)(1 / voxels_per_mm);
        grid->origin_mm[axis] = (float)(centre_mm - (size - 1) / 2 / voxels_per_mm);
    }
    return 0;
}

struct affine_image affine_image_of_grid(const struct grid *grid, const float *values)
{
    struct affine_image image = {.values = values};

    for (int axis = 0; axis < 3; axis++) {
        image.size[axis] = grid->size[axis];
        image.to_scanner_mm[axis][axis] = grid->voxel_mm[axis];
        image.to_scanner_mm[axis][3] = grid->origin_mm[axis];
    }
    return image;
}
