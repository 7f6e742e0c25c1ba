/* What data.sensitivity stands for. */
#pragma once

#include "app/config/settings.h"
#include "app/formats/nifti/nifti.h"

/* Whether it serves all subsets of a sinogram, whose own are then not computed. */
static inline bool sensitivity_is_shared(const struct settings *settings)
{
    const bool *shared = &settings->data.sensitivity_shared;

    return settings->data.sensitivity.file &&
           (settings_given(settings, shared) ? *shared
                                             : settings->projector.convention == CONVENTION_STIR);
}

/* One that petrecon saved holds the factors that it models by itself, such as solid angles. */
static inline bool sensitivity_is_foreign(const struct settings *settings)
{
    return settings->data.sensitivity.file && !nifti_is_own(settings->data.sensitivity.file);
}
