/* A scanner as the `scanner` setting describes it: its crystals, and the data that it delivers. */
#pragma once

#include "app/formats/crystal_details.h"
#include "core/pool.h"
#include "projectors/geometry/sinogram_shape.h"
#include "projectors/geometry/tof_timing.h"
#include "recon/corrections/pair_efficiency.h"

struct scanner_model {
    const char *like;                 /* the preset, or the file, that it starts from; or NULL */
    const char *manufacturer, *model; /* NULL if unknown */
    const char *crystals;             /* the file of a table's positions */
    struct scanner geometry;
    struct sinogram_binning binning; /* of its usual sinograms */
    struct tof_timing tof;           /* of those sinograms, after the scanner's own mashing */

    /* For a table of crystals. */
    enum table_frame frame;
    const char *efficiencies;
    struct coincidence_rule coincidence;
    const struct crystal_details *details; /* if its file has any */
};

/* The presets' names, from index 0; NULL after the last. */
const char *scanner_preset_name(int index);
/* struct scan_header names the preset for a header's system. Strings come from `pool`. */
int scanner_preset_load(const char *name, struct pool *pool, struct scanner_model *model,
                        struct error *err);
