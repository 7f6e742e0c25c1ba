/* What was recorded at one bed position, from the settings and the headers. Nothing here needs a
 * device. */
#pragma once

#include "app/formats/volume.h"
#include "app/plan/clock.h"
#include "app/plan/frames.h"
#include "core/placement.h"
#include "recon/data/memory.h"
#include "recon/study/tof_mashing.h"

/* What a file is to the model. */
enum term_role {
    ROLE_PROMPTS,
    ROLE_DELAYEDS, /* the second block of the prompts' sinogram */
    ROLE_NORMALISATION,
    ROLE_MULTIPLICATIVE,
    ROLE_ACF,
    ROLE_BACKGROUND,
    ROLE_RANDOMS,
    ROLE_SCATTER,
    ROLE_ADDITIVE,
    ROLE_COUNT,
};

/* The role's key in `data`. */
const char *const *role_field(const struct settings *settings, enum term_role role);

/* Where a correction comes from. */
enum correction_source {
    SOURCE_MISSING,
    SOURCE_WAIVED,
    SOURCE_HEADER, /* the prompts have had it */
    SOURCE_FILE,
    SOURCE_ESTIMATE,
};

struct scan {
    /* scan_open fills these. A role without a file has NULL. */
    int bed; /* from 0 */
    const char *paths[ROLE_COUNT];
    const struct dataset *datasets[ROLE_COUNT];
    double stated_duration_s;  /* by the settings; or 0 */
    struct scan_header header; /* that of the prompts */
    struct scanner_model model;
    struct sinogram_shape shape; /* as in recon/model/layout.h */
    struct tof tof;              /* after mashing */
    struct tof_mashing tof_mashing;
    double tof_dropped; /* the share of the data's TOF bins that fills no mashed one */
    struct convention convention;
    struct placement placement;
    const struct listmode_file *events; /* NULL for a sinogram; borrowed from the cache */
    bool listmode;                      /* the events are not histogrammed */
    struct pair_model pairs;            /* for a table of crystals */
    bool solid_angle;                   /* pairs count by it */

    /* The later steps of a plan fill these. */
    enum correction_source sources[CORRECTION_COUNT];
    struct scan_clock clock;
    struct frames frames;
    double (*given_shares)[ROLE_COUNT]; /* of each background file, for each frame */
    struct system_options system;       /* the plan's support; for a bed, a run of its planes */
    int first_plane;                    /* of that run, which may reach beyond the image's ends */
    struct workload workload;           /* as struct forecast_request takes it, less the device */
};

/* Return the scan's events to the cache in any case. */
int scan_open(const struct planning *planning, int bed, struct scan *scan, struct error *err);
int scan_to_simulate(const struct planning *planning, struct scan *scan, struct error *err);

static inline bool scan_has_sinograms(const struct scan *scan)
{
    return scan->model.geometry.shape != SCANNER_TABLE;
}

static inline bool scan_holds_delayeds(const struct scan *scan)
{
    return scan->events ? listmode_summary(scan->events)->events[EVENT_DELAYED] > 0
                        : scan->header.has_randoms;
}

static inline bool scan_estimates(const struct scan *scan, enum correction correction)
{
    return scan->sources[correction] == SOURCE_ESTIMATE;
}

/* The dead time that the data have measured, unless the settings give their own; or NULL. */
static inline const struct live_time *scan_live_time(const struct settings *settings,
                                                     const struct scan *scan)
{
    return scan->events && settings->corrections.dead_time.method == DEAD_TIME_AUTO
               ? listmode_summary(scan->events)->live
               : NULL;
}

/* The file whose normalisation factors hold attenuation as well; or NULL. */
static inline const char *scan_included_attenuation(const struct scan *scan)
{
    const struct dataset *factors = scan->datasets[ROLE_NORMALISATION];
    const struct dataset *prompts = scan->datasets[ROLE_PROMPTS];
    const struct dataset *file =
        factors && factors == prompts->included.factors ? prompts : factors;

    return file && file->included.has_attenuation ? file->path : NULL;
}

/* The first file of the roles `first` to `last` that has a value for each event; or NULL. */
static inline const char *scan_per_event_file(const struct scan *scan, enum term_role first,
                                              enum term_role last)
{
    for (enum term_role role = first; role <= last; role++)
        if (scan->datasets[role] && scan->datasets[role]->content == CONTENT_VECTOR)
            return scan->paths[role];
    return NULL;
}

int scan_create_layout(const struct scan *scan, struct backend *backend, struct layout **out,
                       struct error *err);

/* Sets scan->shape from the settings, else from a sinogram of corrections, else from the scanner.
 * Needs the scan's header, model and mode. */
int scan_choose_binning(struct settings *settings, struct scan *scan, struct error *err);

/* Sets scan->tof for data that have `data_bins` TOF bins: -1 for as many as the scanner. */
int scan_choose_tof(const struct planning *planning, struct scan *scan, int data_bins,
                    struct error *err);

static inline bool scan_is_corrected(const struct scan *scan, enum correction correction)
{
    return scan->sources[correction] > SOURCE_WAIVED;
}
