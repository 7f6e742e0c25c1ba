#include "app/simulate/plan.h"

#include "app/plan/doubts.h"
#include "app/plan/maps_input.h"
#include "app/plan/volume_input.h"
#include "recon/corrections/attenuation.h"
#include "recon/corrections/scatter/table.h"
#include "recon/simulation/phantom.h"

/* The background and the length that NEMA NU 2 prescribes. */
static const double phantom_bq_per_ml = 5300, phantom_length_mm = 180;
static const int64_t max_voxels = (int64_t)1 << 30;
_Static_assert((int)SIMULATE_MAX_CURVES < SUBJECT_MAX_SOURCES, "a source for each curve");

/* The grid is in the scanner at offset 0. As in a reconstruction, volumes that are to be centred
 * lie between the outermost positions. */
static int cover_beds(const struct settings *settings, struct grid *grid,
                      struct placement *placement, struct error *err)
{
    const struct number_list *offsets_mm = &settings->simulate.bed_offsets_mm;
    double first_mm = INFINITY, last_mm = -INFINITY;

    if (offsets_mm->count == 0)
        return 0;
    for (int n = 0; n < offsets_mm->count; n++) {
        first_mm = fmin(first_mm, offsets_mm->values[n]);
        last_mm = fmax(last_mm, offsets_mm->values[n]);
    }

    const double planes = grid->size[2] + ceil((last_mm - first_mm) / grid->voxel_mm[2] - 1e-3);
    if (planes * grid->size[0] * grid->size[1] > (double)max_voxels)
        return settings_error(settings, offsets_mm, err,
                              "the beds cover %.0f planes; use larger voxels", planes);
    grid->size[2] = (int)planes;
    grid->origin_mm[2] += (float)first_mm;
    placement_move_origin(placement, (first_mm + last_mm) / 2);
    placement->bed_shift_mm = -(first_mm + last_mm) / 2;
    return 0;
}

/* 0 for a region without a curve. */
static int source_of_region(const struct curve_list *curves, double region)
{
    for (int n = 0; n < curves->count; n++)
        for (int k = 0; k < curves->items[n].regions.count; k++)
            if (curves->items[n].regions.values[k] == region)
                return n + 1;
    return 0;
}

static bool has_region(const struct settings *settings, const struct phantom *phantom,
                       const struct subject *subject, double region)
{
    if (!settings->simulate.regions.file)
        return region <= phantom_regions(phantom->kind);
    for (int64_t i = 0; i < grid_voxels(&subject->grid); i++)
        if (subject->regions[i] == region)
            return true;
    return false;
}

static int check_curves(const struct settings *settings, const struct phantom *phantom,
                        const struct subject *subject, struct error *err)
{
    const struct curve_list *curves = &settings->simulate.curves;

    if (curves->count > 0 && !subject->regions)
        return settings_error(settings, curves, err,
                              "a phantom from a file has no regions; set simulate.regions");
    for (int n = 0; n < curves->count; n++)
        for (int k = 0; k < curves->items[n].regions.count; k++) {
            const double region = curves->items[n].regions.values[k];

            if (source_of_region(curves, region) != n + 1)
                return settings_error(settings, curves, err,
                                      "curves %d and %d both name region %.0f; remove one",
                                      source_of_region(curves, region), n + 1, region);
            if (!has_region(settings, phantom, subject, region))
                return settings_error(settings, curves, err,
                                      "curve %d names region %.0f, which %s does not have", n + 1,
                                      region,
                                      settings->simulate.regions.file
                                          ? "the part of simulate.regions within the image"
                                          : "the phantom");
        }
    return 0;
}

static int draw_phantom(const struct simulate_settings *simulate, const struct phantom *phantom,
                        struct pool *pool, struct subject *subject, struct error *err)
{
    const int64_t voxels = grid_voxels(&subject->grid);
    const double bq_per_ml = simulate->bq_per_ml > 0 ? simulate->bq_per_ml : phantom_bq_per_ml;
    struct phantom_fill fills[PHANTOM_REGIONS];

    subject->sources[0] = pool_host(pool, voxels, sizeof(float), err);
    subject->mu_per_cm = pool_host(pool, voxels, sizeof(float), err);
    subject->regions = pool_host(pool, voxels, sizeof(float), err);
    if (pool->failed)
        return -1;
    for (int region = 0; region < PHANTOM_REGIONS; region++) {
        const int source = simulate->regions.file ? 0 : source_of_region(&simulate->curves, region);

        fills[region] = (struct phantom_fill){
            subject->sources[source],
            source > 0 ? 1 : (float)bq_per_ml * phantom_contrast(phantom->kind, region)};
    }
    phantom_draw(phantom, &subject->grid, fills, subject->mu_per_cm, subject->regions);
    return 0;
}

static int read_phantom(struct simulation *simulation, const struct placement *placement,
                        struct pool *pool, struct error *err)
{
    const struct settings *settings = simulation->settings;
    struct subject *subject = &simulation->subject;
    const struct simulate_settings *simulate = &settings->simulate;
    const struct volume_input input =
        volume_input_of(settings, &simulate->phantom, placement, &simulation->diagnostics);
    const int64_t voxels = grid_voxels(&subject->grid);
    double largest = 0;

    if (simulate->length_mm > 0)
        return settings_error(settings, &simulate->length_mm, err,
                              "this has no effect: it is used only with a built-in phantom");
    float *image = subject->sources[0] =
        volume_input_not_negative(&input, &subject->grid, pool, err);
    if (!image || (simulate->bq_per_ml > 0 && volume_input_largest(&input, &largest, err)))
        return -1;
    for (int64_t i = 0; i < voxels && largest > 0; i++)
        image[i] = (float)(image[i] * simulate->bq_per_ml / largest);
    return 0;
}

/* Moves the voxels whose regions have a curve to its source. */
static int read_regions(struct simulation *simulation, const struct placement *placement,
                        struct pool *pool, struct error *err)
{
    const struct settings *settings = simulation->settings;
    struct subject *subject = &simulation->subject;
    const struct simulate_settings *simulate = &settings->simulate;
    const struct volume_input input =
        volume_input_of(settings, &simulate->regions, placement, &simulation->diagnostics);
    float *regions = volume_input_on_grid(&input, &subject->grid, RESAMPLE_NEAREST, pool, err);

    if (!regions)
        return -1;
    subject->regions = regions;
    for (int64_t i = 0; i < grid_voxels(&subject->grid); i++) {
        if (regions[i] < 0 || regions[i] != rintf(regions[i]))
            return settings_error(settings, &simulate->regions, err,
                                  "%s holds %g, but labels are whole numbers from 0",
                                  simulate->regions.file, regions[i]);

        const int source = regions[i] > 0 ? source_of_region(&simulate->curves, regions[i]) : 0;
        if (source > 0) {
            subject->sources[0][i] = 0;
            subject->sources[source][i] = 1;
        }
    }
    return 0;
}

static int read_map(struct simulation *simulation, const struct placement *placement,
                    struct pool *pool, struct error *err)
{
    const struct settings *settings = simulation->settings;
    struct subject *subject = &simulation->subject;
    const struct volume_setting *map = &settings->simulate.mu_map;
    const struct volume_input input =
        volume_input_of(settings, map, placement, &simulation->diagnostics);

    subject->mu_per_cm = volume_input_on_grid(&input, &subject->grid, RESAMPLE_LINEAR, pool, err);
    if (!subject->mu_per_cm)
        return -1;
    if (map_check_values(&input, &(struct mu_map){subject->grid, subject->mu_per_cm}, true, err))
        return settings_context(settings, map, err);
    return 0;
}

/* Fills the simulation's subject on its grid. */
static int fill_subject(struct simulation *simulation, const struct phantom *phantom,
                        const struct placement *placement, struct pool *pool, struct error *err)
{
    struct subject *subject = &simulation->subject;
    const struct simulate_settings *simulate = &simulation->settings->simulate;

    for (int n = 1; n < subject->source_count; n++) {
        const struct curve_setting *curve = &simulate->curves.items[n - 1];

        subject->curves[n] = (struct activity_curve){curve->times_s.values, curve->bq_per_ml.values,
                                                     curve->times_s.count};
        if (!(subject->sources[n] =
                  pool_host(pool, grid_voxels(&subject->grid), sizeof(float), err)))
            return -1;
    }
    if (simulate->phantom.file ? read_phantom(simulation, placement, pool, err)
                               : draw_phantom(simulate, phantom, pool, subject, err))
        return -1;
    if (simulate->regions.file && read_regions(simulation, placement, pool, err))
        return -1;
    return simulate->mu_map.file ? read_map(simulation, placement, pool, err) : 0;
}

/* A volume need not cover the surroundings, so what is said of them is dropped. */
static int surround(struct simulation *simulation, const struct phantom *phantom,
                    const struct placement *placement, struct pool *pool, struct error *err)
{
    struct subject *subject = &simulation->subject;
    const double radius_mm = detector_cylinder_of(&simulation->scan.model.geometry).radius_mm;
    struct simulation beyond = {.settings = simulation->settings,
                                .subject = {.grid = subject_surrounding_grid(subject, radius_mm),
                                            .source_count = subject->source_count}};
    const bool failed =
        fill_subject(&beyond, phantom, placement, pool, err) ||
        subject_surround(subject, &beyond.subject, &simulation->protocol.system, err);

    diagnostics_release(&beyond.diagnostics);
    return failed ? -1 : 0;
}

int simulation_load_subject(struct simulation *simulation, struct pool *pool, struct error *err)
{
    const struct settings *settings = simulation->settings;
    struct subject *subject = &simulation->subject;
    const struct simulate_settings *simulate = &settings->simulate;
    const struct phantom phantom = {simulate->phantom.keyword == VOLUME_NEMA    ? PHANTOM_NEMA
                                    : simulate->phantom.keyword == VOLUME_BRAIN ? PHANTOM_BRAIN
                                                                                : PHANTOM_CYLINDER,
                                    simulate->length_mm > 0 ? simulate->length_mm
                                                            : phantom_length_mm};
    struct placement placement = simulation->scan.placement;

    *subject = (struct subject){.grid = simulation->protocol.system.grid,
                                .source_count = simulate->curves.count + 1};
    if (cover_beds(settings, &subject->grid, &placement, err) ||
        fill_subject(simulation, &phantom, &placement, pool, err) ||
        doubts_refuse(settings, &simulation->diagnostics, err) ||
        check_curves(settings, &phantom, subject, err))
        return -1;
    return simulate->scatter ? surround(simulation, &phantom, &placement, pool, err) : 0;
}
