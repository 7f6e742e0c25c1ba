/* data.compression: whether the planes of a sinogram without a normalisation are sums or means. */
#pragma once

#include "app/formats/sinogram_file.h"
#include "app/plan/scan.h"

/* Sets the scan's convention, from the setting or else from a few views of the prompts. */
int compression_choose(const struct planning *planning, const struct sinogram_file *prompts,
                       struct scan *scan, struct error *err);
