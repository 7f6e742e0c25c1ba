#include "recon/study/survey.h"

#include "core/resample.h"

#include <float.h>

/* Fat has 0.087 and lung about 0.03. */
static const float tissue_per_cm = 0.06f, outline_per_cm = 0.05f, bone_per_cm = 0.13f;

int survey_check_hounsfield(const float *values, int64_t count, struct error *err)
{
    float low = INFINITY, high = -INFINITY;

#pragma omp parallel for reduction(min : low) reduction(max : high)
    for (int64_t i = 0; i < count; i++) {
        low = values[i] < low ? values[i] : low;
        high = values[i] > high ? values[i] : high;
    }
    if (low < -300)
        return 0;
    return error_input(
        err, "the values run from %g to %g, so they are not in HU, where air has -1000; %s", low,
        high,
        high < 10 ? "name a map at 511 keV as data.mu_map, and reconstruct a CT with "
                    "ct.water_per_mm"
                  : "add the scanner's rescale intercept, usually -1024");
}

static bool is_tissue_per_mm(double mu)
{
    return mu > 0.005 && mu < 0.015;
}

int survey_map(const struct mu_map *map, bool shows_patient, struct map_survey *survey,
               struct error *err)
{
    double sum = 0, squares = 0, faint = 0, bony = 0;

    if (mu_map_check(map, err))
        return -1;
#pragma omp parallel for reduction(+ : sum, squares, faint, bony)
    for (int64_t i = 0; i < grid_voxels(&map->grid); i++) {
        const double mu = map->mu_per_cm[i] > 0 ? map->mu_per_cm[i] : 0;

        sum += mu;
        squares += mu * mu;
        faint += is_tissue_per_mm(mu) ? mu : 0;
        bony += mu > bone_per_cm ? mu : 0;
    }

    const double typical = sum > 0 ? squares / sum : 0;
    *survey = (struct map_survey){typical, MAP_PLAUSIBLE};
    /* A pad of foam may be lighter than any plastic is in 1/mm. */
    if (shows_patient ? typical < 0.015 : is_tissue_per_mm(typical))
        survey->doubt = typical == 0 ? MAP_EMPTY : MAP_TOO_FAINT;
    /* Water has 0.15 at the energy of SPECT, and 0.19 at that of a CT. */
    else if (shows_patient && (typical > 0.5 || bony > 0.8 * sum))
        survey->doubt = MAP_TOO_DENSE;
    /* Metal in a map in 1/mm looks like water in foam. */
    else if (shows_patient && faint > 0.6 * sum)
        survey->doubt = MAP_MOSTLY_FOAM;
    return 0;
}

bool survey_map_fills_rim(const struct mu_map *map)
{
    const int *size = map->grid.size;
    int64_t matter = 0;

#pragma omp parallel for reduction(+ : matter)
    for (int x = 0; x < size[0]; x++)
        for (int y = 0; y < size[1]; y++) {
            const float *column = map->mu_per_cm + grid_index(&map->grid, x, y, 0);
            const double radius = hypot((2.0 * x + 1) / size[0] - 1, (2.0 * y + 1) / size[1] - 1);

            for (int z = 0; z < size[2] && radius > 0.98 - 2.0 / size[0]; z++)
                matter += column[z] > outline_per_cm;
        }
    return matter > 0;
}

static bool plane_reaches(const struct grid *grid, const float *image, int plane, float level)
{
    for (int64_t i = plane; i < grid_voxels(grid); i += grid->size[2])
        if (image[i] >= level)
            return true;
    return false;
}

float survey_map_value(const struct mu_map *map, const float at_mm[3])
{
    int own[3];

    for (int axis = 0; axis < 3; axis++) {
        const float index =
            roundf((at_mm[axis] - map->grid.origin_mm[axis]) / map->grid.voxel_mm[axis]);

        if (!(index >= 0 && index < (float)map->grid.size[axis]))
            return 0;
        own[axis] = (int)index;
    }
    return map->mu_per_cm[grid_index(&map->grid, own[0], own[1], own[2])];
}

double survey_map_integral(const struct mu_map *map, const float xy_mm[4], float z_mm)
{
    const float length_mm = hypotf(xy_mm[2] - xy_mm[0], xy_mm[3] - xy_mm[1]);
    const int steps = 256;
    double sum = 0;

    for (int n = 0; n < steps; n++) {
        const float share = ((float)n + 0.5f) / (float)steps;

        sum += survey_map_value(map, (float[]){xy_mm[0] + share * (xy_mm[2] - xy_mm[0]),
                                               xy_mm[1] + share * (xy_mm[3] - xy_mm[1]), z_mm});
    }
    return sum / steps * length_mm / 10;
}

static float nearest_value(const struct mu_map *map, const struct grid *grid, const int voxel[3])
{
    float at_mm[3];

    for (int axis = 0; axis < 3; axis++)
        at_mm[axis] = grid_position_mm(grid, axis, voxel[axis]);
    return survey_map_value(map, at_mm);
}

double survey_map_overlap(const struct mu_map *map, const struct mu_map *patient)
{
    int64_t tissue = 0, shared = 0;

#pragma omp parallel for reduction(+ : tissue, shared)
    for (int64_t i = 0; i < grid_voxels(&patient->grid); i++) {
        int voxel[3];

        if (patient->mu_per_cm[i] < tissue_per_cm)
            continue;
        grid_voxel(&patient->grid, i, voxel);
        tissue++;
        shared += nearest_value(map, &patient->grid, voxel) >= tissue_per_cm;
    }
    return tissue > 0 ? (double)shared / (double)tissue : 0;
}

int survey_outline(const struct mu_map *maps, int map_count, const struct grid *grid, float *inside,
                   struct error *err)
{
    struct pool pool = {0};
    float *mu = pool_host(&pool, grid_voxels(grid), sizeof *mu, err);
    int rc = mu ? 0 : -1;

    for (int n = 0; n < map_count && rc == 0; n++) {
        const struct affine_image image = affine_image_of_grid(&maps[n].grid, maps[n].mu_per_cm);

        rc = resample(&image, grid, RESAMPLE_NEAREST, mu, NULL, err);
#pragma omp parallel for
        for (int64_t i = 0; i < grid_voxels(grid); i++) {
            const float sum = (n > 0 ? inside[i] : 0) + mu[i];

            inside[i] = n + 1 < map_count ? sum : (float)(sum > outline_per_cm);
        }
    }
    pool_release(&pool);
    return rc;
}

void survey_empty_planes(const struct grid *grid, const float *image, const struct scanner *scanner,
                         int *empty, int *seen_and_empty)
{
    const struct axial_extent lines = scanner_axial_extent(scanner);

    *empty = *seen_and_empty = 0;
    for (int z = 0; z < grid->size[2]; z++) {
        const double z_mm = grid_position_mm(grid, 2, z);

        if (!plane_reaches(grid, image, z, FLT_TRUE_MIN)) {
            ++*empty;
            *seen_and_empty += z_mm >= lines.low_mm && z_mm <= lines.high_mm;
        }
    }
}

static bool is_on_rim(const struct system_options *options, int x, int y)
{
    const int *size = options->grid.size;

    return x == 0 || y == 0 || x == size[0] - 1 || y == size[1] - 1 ||
           !system_sees_column(options, x - 1, y) || !system_sees_column(options, x + 1, y) ||
           !system_sees_column(options, x, y - 1) || !system_sees_column(options, x, y + 1);
}

/* The sum before a row's first matter and behind its last. What lies between may be a lung. */
static double sum_beside_matter(const float *row, const uint8_t *inside, int size)
{
    double sum = 0;
    int first = 0;

    while (first < size && !inside[first])
        sum += row[first++];
    for (int last = size - 1; last > first && !inside[last]; last--)
        sum += row[last];
    return sum;
}

struct activity_survey survey_activity(const struct system_options *options, const struct tof *tof,
                                       const float *image, const uint8_t *inside)
{
    const struct grid *grid = &options->grid;
    const int64_t plane = (int64_t)grid->size[0] * grid->size[1];
    const float reach_mm = 0.5f * (float)tof->bins * tof->bin_mm - tof->sigma_mm;
    double total = 0, rim = 0, beyond = 0, outside = 0;
    int64_t columns = 0, rim_columns = 0;

#pragma omp parallel for reduction(+ : total, rim, beyond, outside, columns, rim_columns)
    for (int64_t n = 0; n < plane; n++) {
        const int x = (int)(n % grid->size[0]), y = (int)(n / grid->size[0]);
        const bool seen = system_sees_column(options, x, y);
        const bool on_rim = seen && is_on_rim(options, x, y);
        const float radius_mm = hypotf(grid_position_mm(grid, 0, x), grid_position_mm(grid, 1, y));
        double column = 0;

        for (int64_t i = n; i < grid_voxels(grid); i += plane) {
            column += image[i];
            if (inside && x == 0)
                outside += sum_beside_matter(image + i, inside + i, grid->size[0]);
        }
        total += column;
        rim += on_rim ? column : 0;
        beyond += tof->bins > 0 && radius_mm > reach_mm ? column : 0;
        columns += seen;
        rim_columns += on_rim;
    }
    if (!(total > 0))
        return (struct activity_survey){0};
    return (struct activity_survey){
        .on_rim = rim / total,
        .rim_is_hot = rim_columns < columns && rim * (double)columns > total * (double)rim_columns,
        .beyond_tof = beyond / total,
        .tof_reach_mm = fmaxf(reach_mm, 0),
        .outside = fmin(outside / total, 1)};
}
