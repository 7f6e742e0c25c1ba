/* Data that hold STIR's scatter, and no image to start from. */
#include "recon/corrections/scatter/loop.h"
#include "recon/model/composite_term.h"
#include "recon/solvers/osem.h"
#include "tests/support/corrections.h"
#include "tests/support/scatter_phantom.h"

/* The model's scale: the efficiencies are that much smaller. */
static const double duration_s = 40;

struct study {
    struct scatter_phantom phantom;
    struct scatter_scan scan;
    struct term *attenuation;
    struct scatter_loop_options options;
    struct scatter_loop_frame frame;
    struct scatter_loop *loop;
    struct scatter_fit fit;
    float *prompts;
};

static void attenuate(struct fixture *f, struct study *study)
{
    const struct layout *layout = study->phantom.layout;

    term_destroy(study->options.factor);
    term_destroy(study->attenuation);
    assert_ok(f, attenuation_create(layout, study->options.maps, study->options.map_count,
                                    &study->attenuation, &f->err));
    assert_ok(f, product_term_create(
                     layout, (struct term *[]){study->options.efficiency, study->attenuation}, 2,
                     &study->options.factor, &f->err));
}

static void start(struct fixture *f, struct study *study, float counts_per_mm)
{
    *study = (struct study){.phantom = scatter_phantom_create(f, NULL)};
    const struct layout *layout = study->phantom.layout;

    study->scan = scatter_phantom_scan(f, &study->phantom, counts_per_mm);
    assert_that(study->scan.efficiency);
    study->prompts = scatter_scan_prompts(f, &study->scan, study->phantom.lines, 1);
    for (int64_t i = 0; i < study->phantom.lines; i++)
        study->scan.efficiency[i] /= (float)duration_s;
    study->options = (struct scatter_loop_options){
        .maps = &study->phantom.mu,
        .map_count = 1,
        .efficiency = sinogram_as_term(f, layout, study->scan.efficiency, false),
        .sampling = {40, 800},
    };
    study->frame = (struct scatter_loop_frame){
        .prompts = sinogram_as_term(f, layout, study->prompts, false),
        .background = sinogram_as_term(f, layout, study->scan.randoms, false),
        .scale = duration_s,
        .budget_bytes = INT64_MAX,
    };
    attenuate(f, study);
}

static void finish(struct study *study)
{
    scatter_loop_destroy(study->loop);
    term_destroy(study->options.factor);
    term_destroy(study->attenuation);
    layout_destroy(study->phantom.layout);
}

/* Returns the estimate's sum over the true scatter's. */
static double run(struct fixture *f, struct study *study)
{
    const struct layout *layout = study->phantom.layout;

    if (!study->loop)
        assert_ok(f, scatter_loop_create(layout, &study->options, &study->loop, &f->err));
    assert_ok(f, scatter_loop_run(study->loop, &study->frame, &study->fit, &f->err));
    return sum_of(values_of_views(f, scatter_loop_counts(study->loop), every_view(layout)),
                  study->phantom.lines) /
           sum_of(study->scan.scatter, study->phantom.lines);
}

struct regions {
    double cold, uniform;
};

/* Over a rod along z, without the phantom's ends. */
static double rod_mean(const struct grid *grid, const float *image, float x_mm, float y_mm)
{
    double sum = 0, count = 0;

    for (int64_t i = 0; i < grid_voxels(grid); i++) {
        int v[3];

        grid_voxel(grid, i, v);
        if (hypotf(grid_position_mm(grid, 0, v[0]) - x_mm, grid_position_mm(grid, 1, v[1]) - y_mm) <
                22 &&
            fabsf(grid_position_mm(grid, 2, v[2])) < 40) {
            sum += image[i];
            count++;
        }
    }
    return sum / count;
}

static struct regions reconstruct(struct fixture *f, const struct study *study,
                                  struct term *scatter)
{
    const struct layout *layout = study->phantom.layout;
    const struct grid *grid = &study->phantom.mu.grid;
    struct model model = {.factor = study->options.factor, .scale = duration_s};
    struct system *system = NULL;
    struct sensitivity *sensitivity = NULL;
    struct measurement *data = NULL;
    struct likelihood *likelihood = NULL;
    float *image = test_poisoned(f, grid_voxels(grid));

    assert_ok(f, sum_term_create(layout, (struct term *[]){study->frame.background, scatter}, 2,
                                 &model.background, &f->err));
    assert_ok(f,
              system_create(layout, &(struct system_options){.grid = *grid, .fov_radius_mm = 150},
                            &system, &f->err));
    assert_ok(f, sensitivity_create(system,
                                    &(struct sensitivity_options){.factor = model.factor,
                                                                  .subsets = 6,
                                                                  .budget_bytes = INT64_MAX},
                                    &sensitivity, &f->err));
    assert_ok(f, sinogram_measurement_create(
                     system, study->frame.prompts,
                     &(struct measurement_options){
                         .model = &model, .subsets = 6, .budget_bytes = INT64_MAX},
                     &data, &f->err));
    assert_ok(f, likelihood_create(data, sensitivity, &likelihood, &f->err));
    assert_ok(f, osem_uniform_start(likelihood, image, &f->err));
    assert_ok(f, osem_run(likelihood, &(struct osem_options){.iterations = 8}, image, &f->err));
    likelihood_destroy(likelihood);
    measurement_destroy(data);
    sensitivity_destroy(sensitivity);
    system_destroy(system);
    term_destroy(model.background);

    const float *host = test_download(f, image, grid_voxels(grid));
    return (struct regions){rod_mean(grid, host, -45, -20), rod_mean(grid, host, 5, 35)};
}

static void the_image_is_that_given_the_true_scatter(void **state)
{
    struct fixture *f = *state;
    struct study study;

    start(f, &study, 5);
    const double total = run(f, &study);
    const struct regions estimated = reconstruct(f, &study, scatter_loop_counts(study.loop));
    const struct regions known = reconstruct(
        f, &study, sinogram_as_term(f, study.phantom.layout, study.scan.scatter, false));
    const struct regions ignored = reconstruct(f, &study, NULL);

    print_message("total %.4f of a scatter fraction of %.3f; cold %.4f, uniform %.4f; with the "
                  "true scatter %.4f, %.4f; with none %.4f, %.4f\n",
                  total, study.fit.fraction, estimated.cold, estimated.uniform, known.cold,
                  known.uniform, ignored.cold, ignored.uniform);
    assert_near(total, 1, 0.05);
    assert_near(estimated.cold, known.cold, 0.03 * known.uniform);
    assert_near(estimated.uniform, known.uniform, 0.03 * known.uniform);
    assert_that(ignored.uniform > 1.15 * known.uniform);
    finish(&study);
}

static void compare_modes(struct fixture *f, float counts_per_mm, double tolerance)
{
    struct study study;

    start(f, &study, counts_per_mm);
    study.options.sampling = (struct scatter_sampling){24, 300};
    const double from_sinogram = run(f, &study);
    study.frame.prompts = NULL;
    assert_that(run(f, &study) == 0);

    study.frame.events.host =
        scatter_scan_events(f, study.phantom.layout, study.prompts, &study.frame.events.count);
    assert_near(run(f, &study), from_sinogram, tolerance);
    finish(&study);
}

static void list_mode_agrees_with_its_sinogram_and_frames_do_not_mix(void **state)
{
    /* A few hundred counts get one subset, and so the same arithmetic. More are cut differently. */
    compare_modes(*state, 0.0003f, 1e-3);
    compare_modes(*state, 0.05f, 0.02);
}

/* Foam fills the field of view, and a wide energy window lets much scatter in. STIR's scatter is
 * not that of this scan, so the data get ours. */
static void without_tails_the_scale_is_that_of_physics(void **state)
{
    struct fixture *f = *state;
    struct study study;
    struct grid box = {.size = {9, 9, 3}, .voxel_mm = {42, 42, 44}};
    struct scatter *truth = NULL;

    start(f, &study, 5);
    struct layout *layout = study.phantom.layout;
    const struct grid *grid = &study.phantom.mu.grid;
    grid_centre(&box);
    const struct mu_map maps[] = {study.phantom.mu,
                                  {box, test_random(f, grid_voxels(&box), 1, 0.05f, 0.05f)}};
    layout->scanner.energy_window_kev[0] = 300;
    study.options.maps = maps;
    study.options.map_count = 2;
    study.options.sampling = (struct scatter_sampling){24, 500};

    const float *without_foam = values_of_views(f, study.attenuation, every_view(layout));
    attenuate(f, &study);
    const float *with_foam = values_of_views(f, study.attenuation, every_view(layout));
    assert_ok(f, scatter_create(layout, maps, 2, study.options.sampling, &truth, &f->err));
    assert_ok(f, scatter_begin_frame(truth,
                                     &(struct scatter_frame){.efficiency = study.options.efficiency,
                                                             .scale = duration_s},
                                     &f->err));
    assert_ok(f,
              scatter_simulate(truth, grid,
                               test_upload(f, study.phantom.activity, grid_voxels(grid)), &f->err));
    study.scan.scatter = values_of_views(f, scatter_counts(truth), every_view(layout));
    scatter_destroy(truth);
    for (int64_t i = 0; i < study.phantom.lines; i++)
        study.prompts[i] = study.scan.trues[i] * with_foam[i] / without_foam[i] +
                           study.scan.scatter[i] + study.scan.randoms[i];

    const double total = run(f, &study);
    print_message("total %.4f of a scatter fraction of %.3f\n", total, study.fit.fraction);
    assert_that(study.fit.tail_weight == 0 && study.fit.fraction > 0.5);
    assert_near(total, 1, 0.05);
    finish(&study);
}

BACKEND_SUITE(TEST(the_image_is_that_given_the_true_scatter),
              TEST(list_mode_agrees_with_its_sinogram_and_frames_do_not_mix),
              TEST(without_tails_the_scale_is_that_of_physics))
