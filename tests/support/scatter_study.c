#include "tests/support/scatter_study.h"

#include "recon/model/composite_term.h"

void scatter_study_attenuate(struct fixture *f, struct scatter_study *study)
{
    const struct layout *layout = study->options.efficiency->layout;

    term_destroy(study->options.factor);
    term_destroy(study->attenuation);
    assert_ok(f, attenuation_create(layout, study->options.maps, study->options.map_count,
                                    &study->attenuation, &f->err));
    assert_ok(f, product_term_create(
                     layout, (struct term *[]){study->options.efficiency, study->attenuation}, 2,
                     &study->options.factor, &f->err));
}

struct mu_map closed_map(struct fixture *f, struct mu_map map)
{
    const int planes = map.grid.size[2];
    struct grid grid = map.grid;

    grid.size[2] += 2;
    grid.origin_mm[2] -= grid.voxel_mm[2];

    float *mu = test_host(f, grid_voxels(&grid), sizeof *mu);
    for (int64_t i = 0; i < grid_voxels(&map.grid); i++)
        mu[i / planes * grid.size[2] + 1 + i % planes] = map.mu_per_cm[i];
    return (struct mu_map){grid, mu};
}

void scatter_study_start(struct fixture *f, struct scatter_study *study, float counts_per_mm)
{
    *study = (struct scatter_study){.phantom = scatter_phantom_create(f, NULL)};
    const struct layout *layout = study->phantom.layout;

    study->map = closed_map(f, study->phantom.mu);
    study->scan = scatter_phantom_scan(f, &study->phantom, counts_per_mm);
    assert_that(study->scan.efficiency);
    study->prompts = scatter_scan_prompts(f, &study->scan, study->phantom.lines, 1);
    for (int64_t i = 0; i < study->phantom.lines; i++)
        study->scan.efficiency[i] /= (float)SCATTER_STUDY_DURATION_S;
    study->options = (struct scatter_loop_options){
        .maps = &study->map,
        .map_count = 1,
        .efficiency = sinogram_as_term(f, layout, study->scan.efficiency, false),
        .orders = SCATTER_FIRST_ORDER,
        .decays = 200000,
    };
    study->frame = (struct scatter_loop_frame){
        .counts = {.prompts = sinogram_as_term(f, layout, study->prompts, false),
                   .background = sinogram_as_term(f, layout, study->scan.randoms, false)},
        .scale = SCATTER_STUDY_DURATION_S,
    };
    scatter_study_attenuate(f, study);
}

void scatter_study_finish(struct scatter_study *study)
{
    scatter_loop_destroy(study->loop);
    term_destroy(study->options.factor);
    term_destroy(study->attenuation);
    layout_destroy(study->phantom.layout);
}

double scatter_study_run(struct fixture *f, struct scatter_study *study)
{
    const struct layout *layout = study->phantom.layout;

    if (!study->loop)
        assert_ok(f, scatter_loop_create(layout, &study->options, &study->loop, &f->err));
    assert_ok(f, scatter_loop_run(study->loop, &study->frame, &study->fit, &f->err));
    study->estimate = values_of_views(f, scatter_loop_counts(study->loop), every_view(layout));

    const double total = sum_of(study->estimate, study->phantom.lines) /
                         sum_of(study->scan.scatter, study->phantom.lines);
    print_message("total %.4f, fraction %.3f, scale %.3f, outside %.3f, even %.3f\n", total,
                  study->fit.fraction, study->fit.scale, study->fit.outside,
                  study->fit.even_excess);
    return total;
}

void scatter_study_replace(struct scatter_study *study, const float *scatter_mm, float gain)
{
    const struct scatter_scan *scan = &study->scan;

    study->options.orders = SCATTER_ALL_ORDERS;
    for (int64_t i = 0; i < study->phantom.lines; i++) {
        scan->scatter[i] =
            gain * scatter_mm[i] * scan->efficiency[i] * (float)SCATTER_STUDY_DURATION_S;
        study->prompts[i] = scan->trues[i] + scan->scatter[i] + scan->randoms[i];
    }
}

float *scatter_study_simulate(struct fixture *f, const struct scatter_study *study,
                              struct scatter_recipe recipe)
{
    return simulate_scatter(f, study->phantom.layout, recipe, NULL, 0).bins;
}

void scatter_study_start_with_all_orders(struct fixture *f, struct scatter_study *study,
                                         float counts_per_mm)
{
    scatter_study_start(f, study, counts_per_mm);
    scatter_study_replace(
        study, scatter_study_simulate(f, study, scatter_phantom_recipe(&study->phantom)), 1);
}
