#include "tests/support/scatter_phantom.h"

#include "core/random.h"
#include "projectors/sinogram_projector.h"
#include "recon/corrections/scatter/medium.h"
#include "recon/corrections/scatter/term.h"
#include "tests/support/corrections.h"

enum {
    SAMPLES = 4 /* along each edge of a voxel */
};

static struct scanner scatter_phantom_scanner(void)
{
    return (struct scanner){
        .rings = 6,
        .crystals_per_ring = 72,
        .radius_mm = 250,
        .ring_pitch_mm = 24,
        .energy_window_kev = {430, 610},
        .energy_resolution = 0.145,
    };
}

static void add_sample(const float mm[3], float *activity, float *mu_per_cm)
{
    const float x = mm[0], y = mm[1], z = mm[2], weight = 1.0f / (SAMPLES * SAMPLES * SAMPLES);
    const bool cold = hypotf(x + 45, y + 20) < 35, lung = hypotf(x - 25, y + 55) < 22;
    const bool hot = hypotf(hypotf(x - 70, y - 15), z - 20) < 25;

    if (hypotf((x - 10) / 125, (y + 8) / 90) >= 1 || z >= 54)
        return;
    *activity += weight * (cold ? 0.0f : hot ? 4.0f : 1.0f);
    *mu_per_cm += weight * (lung ? 0.03f : 0.096f);
}

static float *read_reference(struct fixture *f, int64_t count)
{
    size_t size;
    const uint16_t *stored = (const uint16_t *)test_read_file(
        f, test_source_path(f, "tests/data/stir_single_scatter.u16"), &size);
    float *values = test_host(f, count, sizeof *values);

    assert_that(size == (size_t)count * sizeof *stored);
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)stored[i] / 2000;
    return values;
}

struct scatter_phantom scatter_phantom_create(struct fixture *f, const struct tof *tof)
{
    struct grid grid = {.size = {31, 31, 11}, .voxel_mm = {10, 10, 12}};
    const struct grid samples = {.size = {SAMPLES, SAMPLES, SAMPLES}};
    float *mu_per_cm = test_host(f, grid_voxels(&grid), sizeof *mu_per_cm);
    struct scatter_phantom phantom = {
        .layout =
            make_layout(f, scatter_phantom_scanner(), (struct sinogram_binning){1, 5, 1, 37}, tof),
        .activity = test_host(f, grid_voxels(&grid), sizeof(float)),
    };

    grid_centre(&grid);
    for (int64_t i = 0; i < grid_voxels(&grid); i++)
        for (int n = 0; n < grid_voxels(&samples); n++) {
            int voxel[3], sample[3];
            float mm[3];

            grid_voxel(&grid, i, voxel);
            grid_voxel(&samples, n, sample);
            for (int axis = 0; axis < 3; axis++)
                mm[axis] = grid_position_mm(&grid, axis, voxel[axis]) +
                           grid.voxel_mm[axis] * (((float)sample[axis] + 0.5f) / SAMPLES - 0.5f);
            add_sample(mm, &phantom.activity[i], &mu_per_cm[i]);
        }
    phantom.mu = (struct mu_map){grid, mu_per_cm};
    phantom.lines = layout_lines(phantom.layout, every_view(phantom.layout));
    phantom.scatter = read_reference(f, phantom.lines);
    return phantom;
}

static float *project(struct fixture *f, const struct scatter_phantom *phantom, const float *image)
{
    const struct sinogram_projector_options options = {.grid = phantom->mu.grid,
                                                       .lines = &phantom->layout->lines};
    struct sinogram_projector *projector = NULL;
    float *values = test_poisoned(f, phantom->lines);

    assert_ok(f, sinogram_projector_create(f->backend, &options, &projector, &f->err));
    assert_ok(f, sinogram_projector_forward(projector, every_view(phantom->layout),
                                            test_upload(f, image, grid_voxels(&options.grid)),
                                            values, &f->err));
    sinogram_projector_destroy(projector);
    return test_download(f, values, phantom->lines);
}

struct scatter_scan scatter_phantom_scan(struct fixture *f, const struct scatter_phantom *phantom,
                                         float counts_per_mm)
{
    const float *mu_integrals = project(f, phantom, phantom->mu.mu_per_cm);
    const struct scatter_scan scan = {
        test_random(f, phantom->lines, 1, 0.7f * counts_per_mm, 1.3f * counts_per_mm),
        project(f, phantom, phantom->activity),
        test_host(f, phantom->lines, sizeof(float)),
        test_random(f, phantom->lines, 2, 3 * counts_per_mm, 5 * counts_per_mm),
    };

    for (int64_t i = 0; i < phantom->lines; i++) {
        scan.efficiency[i] *= (float)(i % 23 != 0);
        scan.trues[i] *= scan.efficiency[i] * expf(-0.1f * mu_integrals[i]);
        scan.scatter[i] = scan.efficiency[i] * phantom->scatter[i];
    }
    return scan;
}

float *scatter_scan_prompts(struct fixture *f, const struct scatter_scan *scan, int64_t lines,
                            uint64_t seed)
{
    float *prompts = test_host(f, lines, sizeof *prompts);
    struct random random = random_stream(seed, 0);

    for (int64_t i = 0; i < lines; i++)
        prompts[i] =
            (float)random_poisson(&random, scan->trues[i] + scan->scatter[i] + scan->randoms[i]);
    return prompts;
}

struct event *scatter_scan_events(struct fixture *f, const struct layout *layout,
                                  const float *prompts, int64_t *count)
{
    int64_t *lines, pair_count;
    const struct event *pairs = every_pair(f, layout, &lines, &pair_count);
    struct event *events = test_host(f, (int64_t)sum_of(prompts, pair_count), sizeof *events);
    struct random random = random_stream(3, 0);

    *count = 0;
    for (int64_t i = 0; i < pair_count; i++)
        for (int n = 0; n < (int)prompts[lines[i]]; n++) {
            const uint64_t place = random_bits(&random) % (uint64_t)(*count + 1);

            events[(*count)++] = events[place];
            events[place] = pairs[i];
        }
    return events;
}

struct simulated_scatter simulate_scatter(struct fixture *f, const struct layout *layout,
                                          struct scatter_recipe recipe, const struct event *events,
                                          int64_t event_count)
{
    const struct detector_cylinder cylinder = detector_cylinder_of(&layout->scanner);
    const struct tally_options cells = {coarse_detectors_of(cylinder), layout->tof, true};
    struct transport *transport = NULL;
    struct tally *tally = NULL;
    struct term *term = NULL;
    struct mu_map medium;

    assert_ok(f, scatter_medium_build(recipe.maps, recipe.map_count, cylinder, false, &f->pool,
                                      &medium, &f->err));
    assert_ok(f, transport_create(layout->backend, &layout->scanner, &medium, recipe.orders,
                                  &transport, &f->err));
    assert_ok(f, tally_create(layout->backend, &cells, &tally, &f->err));
    recipe.activity.grid = grid_in_cylinder(cylinder, recipe.activity.grid);
    assert_ok(f, transport_run(transport, &recipe.activity, recipe.decays, 7, tally, &f->err));
    assert_ok(f, scatter_term_create(layout, tally_bins(tally), &term, &f->err));

    const struct simulated_scatter scatter = {
        layout_has_sinograms(layout) ? values_of_views(f, term, every_view(layout)) : NULL,
        events ? values_of_events(f, term, events, event_count) : NULL};
    term_destroy(term);
    tally_destroy(tally);
    transport_destroy(transport);
    return scatter;
}

struct scatter_recipe scatter_phantom_recipe(const struct scatter_phantom *phantom)
{
    return (struct scatter_recipe){&phantom->mu, 1,
                                   activity_of(&phantom->mu.grid, phantom->activity),
                                   SCATTER_ALL_ORDERS, 200000};
}

double geometric_efficiency_mm2(const struct layout *layout, int64_t line)
{
    const struct scanner *scanner = &layout->scanner;
    const float *xy = layout->lines.chord_mm[line / layout->shape.planes];
    const float *z = layout->lines.plane_mm[line % layout->shape.planes];
    const double across_mm = hypotf(xy[0] - xy[2], xy[1] - xy[3]);
    const double length_mm = hypot(across_mm, z[0] - z[1]);
    const double face_mm2 =
        2 * M_PI * scanner->radius_mm / scanner->crystals_per_ring * scanner->ring_pitch_mm;
    const double seen_mm2 = face_mm2 * across_mm / (2 * scanner->radius_mm) * across_mm / length_mm;

    return seen_mm2 * seen_mm2 / (2 * M_PI * length_mm * length_mm);
}

float (*scatter_phantom_move(struct fixture *f, struct scatter_phantom *phantom))[3]
{
    const float shift_mm[3] = {30, -20, 150};
    const int crystals = scanner_crystals(&phantom->layout->scanner);
    float(*crystal_mm)[3] = test_host(f, crystals, sizeof *crystal_mm);

    for (int n = 0; n < crystals; n++)
        scanner_crystal_mm(&phantom->layout->scanner, n, crystal_mm[n]);
    for (int axis = 0; axis < 3; axis++) {
        phantom->mu.grid.origin_mm[axis] += shift_mm[axis];
        for (int n = 0; n < crystals; n++)
            crystal_mm[n][axis] += shift_mm[axis];
    }
    return crystal_mm;
}

struct layout *scatter_phantom_table(struct fixture *f, const struct scatter_phantom *phantom,
                                     float (*crystal_mm)[3])
{
    const struct layout *rings = phantom->layout;
    struct scanner scanner =
        scanner_of_table((const float(*)[3])crystal_mm, scanner_crystals(&rings->scanner));
    struct layout *table = NULL;

    scanner.energy_resolution = rings->scanner.energy_resolution;
    for (int edge = 0; edge < 2; edge++)
        scanner.energy_window_kev[edge] = rings->scanner.energy_window_kev[edge];
    assert_ok(f, layout_create(f->backend, &scanner, NULL, &rings->tof, rings->convention, &table,
                               &f->err));
    return table;
}
