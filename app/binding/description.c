#include "app/binding/private.h"

#include "app/report/diagnostics.h"

static json_t *describe_grid(const struct placement *placement, const struct grid *grid)
{
    const struct volume volume = placement_describe(placement, grid, 1);
    json_t *affine = json_array();

    for (int row = 0; row < 3; row++) {
        const double *values = volume.affine[row];

        json_array_append_new(
            affine, json_pack("[f, f, f, f]", values[0], values[1], values[2], values[3]));
    }
    return json_pack("{s:[i, i, i], s:o}", "shape", volume.size[0], volume.size[1], volume.size[2],
                     "affine", affine);
}

static json_t *describe_values(const struct loaded_model *model, int subset)
{
    const struct likelihood *likelihood = model->problem.likelihood;
    const struct layout *layout = likelihood->system->layout;
    const json_int_t items = operator_items(model->op, subset);

    if (!likelihood->data->by_views)
        return json_pack("[I]", items);
    return json_pack("[I, i, i, i]", items, layout->shape.tangential_bins, tof_slices(&layout->tof),
                     layout->shape.planes);
}

char *model_describe(const struct loaded_model *model, struct error *err)
{
    const struct likelihood *likelihood = model->problem.likelihood;
    const struct backend_info *device = backend_info(model->stopwatch.backend);
    const struct plan *plan = model->plan;
    json_t *subsets = json_array();

    for (int n = 0; n < likelihood->subsets; n++)
        json_array_append_new(subsets, describe_values(model, n));

    json_t *description =
        json_pack("{s:i, s:b, s:o, s:o, s:o, s:o, s:o}", "cuda_device",
                  device->kind == BACKEND_CUDA ? device->device : -1, "swaps_axes",
                  patient_is_on_side(plan->placement.position), "image",
                  describe_grid(&model->part->scan->placement, &likelihood->system->options.grid),
                  "output", describe_grid(&plan->placement, &plan->system.grid), "values",
                  describe_values(model, ALL_SUBSETS), "subsets", subsets, "diagnostics",
                  diagnostics_without_repeats(model->diagnostics));
    char *text = description ? json_dumps(description, JSON_ENSURE_ASCII) : NULL;

    json_decref(description);
    if (!text)
        error_failure(err, "out of memory");
    return text;
}

const char *petrecon_model_description(const struct loaded_model *model)
{
    return model->description;
}
