#include "recon/model/model.h"

int model_evaluate(const struct model *model, const struct term_query *query, double length_gain,
                   struct pool *pool, struct model_values *values, struct error *err)
{
    const int slices = tof_slices(&model->factor->layout->tof);

    if (term_sliced(model->factor, query, slices, pool, &values->factor, err) ||
        term_sliced(model->additive, query, slices, pool, &values->additive, err) ||
        term_sliced(model->background, query, slices, pool, &values->background, err))
        return -1;
    values->scale = (float)(model->scale * length_gain);
    values->additive_share =
        (float)(1 / (length_gain * values->additive.repeats *
                     (model->scale_in_additive > 0 ? model->scale_in_additive : 1)));
    values->background_share = 1.0f / (float)values->background.repeats;
    return 0;
}
