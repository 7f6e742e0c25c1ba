#include "recon/simulation/scene.h"

#include "core/vector.h"
#include "recon/corrections/attenuation.h"
#include "recon/corrections/pair_product.h"
#include "recon/corrections/scatter/medium.h"
#include "recon/corrections/scatter/term.h"
#include "recon/corrections/scatter/transport.h"
#include "recon/corrections/solid_angle.h"
#include "recon/model/composite_term.h"
#include "recon/simulation/events.h"
#include "recon/simulation/simulation.h"

struct scene {
    struct system *system;
    const float *const *sources;
    int source_count;
    float *image; /* their weighted sum */
    struct model model;
    struct term *pairs, *solid_angle, *efficiency, *attenuation, *expected;

    float *source_scatter; /* a table's values for each source */
    struct scatter_table scatter_table;
    struct term *scatter;

    struct term *singles; /* the product of a pair's two; NULL if all are equal */
    double singles_total; /* or else that of `pairs` */
    struct term *randoms_level, *randoms, *background;
    struct pool pool;
};

static int weigh(struct backend *backend, int64_t count, float *sum, double weight,
                 const float *part, struct error *err)
{
    return weight > 0 ? vector_add(backend, count, sum, (float)weight, part, err) : 0;
}

static int scatter_each_source(struct scene *scene, const struct scene_scatter *options,
                               struct transport *transport, struct tally *tally, struct error *err)
{
    const struct scatter_table *table = tally_bins(tally);
    const int64_t size = scatter_table_size(table);
    const struct grid grid =
        grid_in_cylinder(detector_cylinder_of(&scene->system->layout->scanner), options->grid);

    scene->scatter_table = *table;
    scene->scatter_table.values = pool_alloc(&scene->pool, size, sizeof(float), err);
    scene->source_scatter =
        pool_alloc(&scene->pool, size * scene->source_count, sizeof(float), err);
    if (scene->pool.failed)
        return -1;
    for (int n = 0; n < scene->source_count; n++) {
        const struct activity activity = activity_of(&grid, options->sources[n]);

        if (transport_run(transport, &activity, transport_decays_for(transport, options->counts),
                          (uint64_t)n, tally, err) ||
            weigh(scene->pool.backend, size, scene->source_scatter + n * size,
                  scene->system->length_gain, table->values, err))
            return -1;
    }
    return 0;
}

static int add_scatter(struct scene *scene, const struct scene_scatter *options, struct error *err)
{
    const struct layout *layout = scene->system->layout;
    const struct detector_cylinder cylinder = detector_cylinder_of(&layout->scanner);
    const struct tally_options cells = {coarse_detectors_of(cylinder), layout->tof, true};
    const struct mu_map map = {options->grid, options->mu_per_cm};
    struct transport *transport = NULL;
    struct tally *tally = NULL;
    struct mu_map medium;
    struct pool host = {0};
    const bool failed = scatter_medium_build(&map, 1, cylinder, false, &host, &medium, err) ||
                        transport_create(layout->backend, &layout->scanner, &medium,
                                         SCATTER_ALL_ORDERS, &transport, err) ||
                        tally_create(layout->backend, &cells, &tally, err) ||
                        scatter_each_source(scene, options, transport, tally, err);

    tally_destroy(tally);
    transport_destroy(transport);
    pool_release(&host);
    if (failed || scatter_term_create(layout, &scene->scatter_table, &scene->scatter, err))
        return -1;
    return scatter_term_set_efficiency(scene->scatter, scene->efficiency, err);
}

/* The model's factor: the crystal pairs in a bin, or their solid angles, times the attenuation. */
static int build_factor(struct scene *scene, const struct layout *layout, const struct mu_map *map,
                        const struct scene_options *options, struct error *err)
{
    const int rc =
        options->pairs ? pair_efficiency_create(layout, options->pairs, &scene->pairs, err)
        : layout->convention.unit_efficiency ? constant_term_create(layout, 1, &scene->pairs, err)
                                             : pair_count_term_create(layout, &scene->pairs, err);

    if (rc || (options->solid_angle && solid_angle_create(layout, &scene->solid_angle, err)))
        return -1;
    if (map->mu_per_cm && attenuation_create(layout, map, 1, &scene->attenuation, err))
        return -1;

    /* In a sinogram, the solid angles count the pairs as well. */
    struct term *pairs = scene->solid_angle && !options->pairs ? NULL : scene->pairs;
    if (product_term_create(layout, (struct term *[]){pairs, scene->solid_angle}, 2,
                            &scene->efficiency, err))
        return -1;
    return product_term_create(layout, (struct term *[]){scene->efficiency, scene->attenuation}, 2,
                               &scene->model.factor, err);
}

static int build(struct scene *scene, const struct layout *layout,
                 const struct scene_options *options, struct error *err)
{
    const struct mu_map map = {options->system.grid, options->mu_per_cm};
    const struct pair_factors singles = {.crystal = options->singles};

    scene->image = pool_alloc(&scene->pool, grid_voxels(&map.grid), sizeof *scene->image, err);
    if (!scene->image || system_create(layout, &options->system, &scene->system, err))
        return -1;
    if (build_factor(scene, layout, &map, options, err))
        return -1;
    if (options->scatter && add_scatter(scene, options->scatter, err))
        return -1;
    if (singles.crystal && pair_product_create(layout, &singles, &scene->singles, err))
        return -1;
    if (simulation_total(scene->singles ? scene->singles : scene->pairs, &scene->singles_total,
                         err))
        return -1;
    scene->model.scale = 1;
    return expected_term_create(scene->system, &scene->model, scene->image, &scene->expected, err);
}

int scene_create(const struct layout *layout, const struct scene_options *options,
                 struct scene **out, struct error *err)
{
    struct scene *scene =
        OBJECT_CREATE(err, struct scene, .pool.backend = layout->backend,
                      .sources = options->sources, .source_count = options->source_count);

    if (!scene || build(scene, layout, options, err)) {
        scene_destroy(scene);
        return -1;
    }
    *out = scene;
    return 0;
}

static void drop_background(struct scene *scene)
{
    term_destroy(scene->background);
    term_destroy(scene->randoms);
    term_destroy(scene->randoms_level);
    scene->model.background = scene->background = scene->randoms = scene->randoms_level = NULL;
}

void scene_destroy(struct scene *scene)
{
    if (!scene)
        return;
    struct term *terms[] = {scene->expected,     scene->singles,    scene->scatter,
                            scene->model.factor, scene->efficiency, scene->attenuation,
                            scene->pairs,        scene->solid_angle};

    drop_background(scene);
    for (int n = 0; n < COUNT_OF(terms); n++)
        term_destroy(terms[n]);
    system_destroy(scene->system);
    OBJECT_DESTROY(scene);
}

static int mix_sources(struct scene *scene, const double *weights, struct error *err)
{
    struct backend *backend = scene->pool.backend;
    const int64_t voxels = scene->system->voxels, size = scatter_table_size(&scene->scatter_table);
    float *scatter = scene->scatter_table.values;

    if (backend_zero(backend, scene->image, voxels, sizeof(float), err) ||
        (scatter && backend_zero(backend, scatter, size, sizeof(float), err)))
        return -1;
    for (int n = 0; weights && n < scene->source_count; n++)
        if (weigh(backend, voxels, scene->image, weights[n], scene->sources[n], err) ||
            (scatter &&
             weigh(backend, size, scatter, weights[n], scene->source_scatter + n * size, err)))
            return -1;
    return system_mask(scene->system, scene->image, err);
}

static int add_randoms(struct scene *scene, double randoms, struct error *err)
{
    const struct layout *layout = scene->system->layout;
    struct term *pattern = scene->singles ? scene->singles : scene->pairs;

    if (constant_term_create(layout, (float)(randoms / scene->singles_total), &scene->randoms_level,
                             err))
        return -1;
    return product_term_create(layout, (struct term *[]){pattern, scene->randoms_level}, 2,
                               &scene->randoms, err);
}

int scene_expose(struct scene *scene, const double *weights, double randoms,
                 struct scene_counts *counts, struct error *err)
{
    drop_background(scene);
    if (mix_sources(scene, weights, err) || (randoms > 0 && add_randoms(scene, randoms, err)))
        return -1;

    struct term *parts[] = {scene->randoms, scene->scatter};
    if ((scene->randoms || scene->scatter) &&
        sum_term_create(scene->system->layout, parts, COUNT_OF(parts), &scene->background, err))
        return -1;
    scene->model.background = scene->background;
    *counts =
        (struct scene_counts){scene->randoms, scene->scatter, scene->background, scene->expected};
    return 0;
}
