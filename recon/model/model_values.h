/* The model for some bins or events, as kernels read it. With p the line integral in mm,
 *
 *     expected = model_gain * (p + model_offset)
 *
 * The gain cancels in the ratio that EM back-projects, so iterations need only the offset. */
#pragma once

#include "recon/model/slices.h"

struct model_values {
    struct sliced factor, additive, background;
    float scale;            /* of the factor */
    float additive_share;   /* from the stored value to mm in one bin */
    float background_share; /* from the stored value to counts in one bin */
};

PORTABLE float model_gain(const struct model_values *model, int64_t i)
{
    return model->scale * sliced_value(&model->factor, i, 1);
}

/* For a positive gain. */
PORTABLE float model_offset(const struct model_values *model, int64_t i, float gain)
{
    return model->additive_share * sliced_value(&model->additive, i, 0) +
           model->background_share * sliced_value(&model->background, i, 0) / gain;
}

/* Whether a bin can tell anything about the image. */
PORTABLE bool model_is_live(const struct model_values *model, int64_t i, float gain)
{
    return gain > 0 && isfinite(model_offset(model, i, gain));
}
