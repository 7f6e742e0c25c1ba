#include "app/checks/map_checks.h"

#include "app/plan/image_grid.h"
#include "app/report/log.h"

/* Fat has 0.087 and lung about 0.03. */
static const float tissue_per_cm = 0.06f;

int map_check_hounsfield(const float *values, int64_t count, struct error *err)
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

struct map_values {
    double typical; /* the mean, weighted by the values themselves, so that air does not move it */
    double faint_share; /* of the sum, in values like those of tissue in 1/mm */
};

static struct map_values survey(const struct mu_map *map)
{
    double sum = 0, squares = 0, faint = 0;

#pragma omp parallel for reduction(+ : sum, squares, faint)
    for (int64_t i = 0; i < grid_voxels(&map->grid); i++) {
        const double mu = map->mu_per_cm[i] > 0 ? map->mu_per_cm[i] : 0;

        sum += mu;
        squares += mu * mu;
        faint += is_tissue_per_mm(mu) ? mu : 0;
    }
    return sum > 0 ? (struct map_values){squares / sum, faint / sum} : (struct map_values){0};
}

int map_check_unit(const char *path, const struct mu_map *map, bool shows_patient,
                   struct error *err)
{
    if (mu_map_check(map, err))
        return -1;

    const struct map_values values = survey(map);
    const double typical = values.typical;
    if (shows_patient && is_tissue_per_mm(typical))
        return error_input(
            err,
            "its values are about %.2g, so they seem to be in 1/mm; multiply them by "
            "10, since a mu-map is in 1/cm, where water has 0.096",
            typical);
    if (typical == 0)
        log_warning("%s holds no matter, so it corrects nothing", path);
    else if (typical < 0.015 || (shows_patient && typical > 0.5))
        log_warning("the values in %s are about %.2g; is it %s? A mu-map is in 1/cm, where water "
                    "has 0.096",
                    path, typical, typical < 0.015 ? "in 1/mm" : "a mask");
    /* Metal in a map in 1/mm looks like water in foam. */
    else if (shows_patient && values.faint_share > 0.6)
        log_warning("most of the matter in %s is about 0.01; unless that is foam, is it in 1/mm? A "
                    "mu-map is in 1/cm, where water has 0.096",
                    path);
    return 0;
}

void map_check_length(const char *path, const struct mu_map *map, const struct scanner *scanner)
{
    double short_mm = 0;

    for (int end = 0; end < 2; end++)
        if (image_grid_plane_reaches(&map->grid, map->mu_per_cm, end * (map->grid.size[2] - 1),
                                     tissue_per_cm))
            short_mm = fmax(short_mm, image_grid_shortfall_mm(&map->grid, scanner, end));
    if (short_mm > 0)
        log_warning("%s ends in tissue, and the scanner sees %.3g mm further; if the body goes on, "
                    "the planes near that end come out too low. Extend the map by repeating its "
                    "last slice",
                    path, short_mm);
}

static float nearest_value(const struct mu_map *map, const struct grid *grid, const int voxel[3])
{
    int own[3];

    for (int axis = 0; axis < 3; axis++) {
        const float index =
            roundf((grid_position_mm(grid, axis, voxel[axis]) - map->grid.origin_mm[axis]) /
                   map->grid.voxel_mm[axis]);

        if (!(index >= 0 && index < (float)map->grid.size[axis]))
            return 0;
        own[axis] = (int)index;
    }
    return map->mu_per_cm[grid_index(&map->grid, own[0], own[1], own[2])];
}

void map_check_overlap(const char *path, const struct mu_map *map, const struct mu_map *patient)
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
    if (shared > tissue / 4)
        log_warning("%s covers %.0f %% of the patient again; maps add up, so that attenuation "
                    "counts twice. Remove it from data.mu_map",
                    path, 100.0 * (double)shared / (double)tissue);
}

void map_check_activity(const float *image, const uint8_t *inside, int64_t voxels)
{
    double total = 0, outside = 0;

#pragma omp parallel for reduction(+ : total, outside)
    for (int64_t i = 0; i < voxels; i++) {
        total += image[i];
        outside += inside[i] ? 0 : image[i];
    }
    /* Uncorrected scatter and randoms put up to half there. */
    if (total > 0 && outside > 0.8 * total)
        log_warning("%.0f %% of the activity lies outside the attenuation map's tissue; check the "
                    "map's voxel size and position in the preview",
                    100 * fmin(outside / total, 1));
}
