/* Open list-mode files, which the beds of a plan and the points of a sweep share. */
#pragma once

#include "app/config/settings.h"
#include "app/formats/listmode.h"
#include "recon/study/extent.h"

struct cached_extent {
    uint64_t key; /* of the settings of the data */
    struct activity_extent extent;
};

/* Start it zeroed. */
struct event_cache {
    struct cached_events *first;
    struct cached_extent
        extents[SETTINGS_MAX_BEDS];           /* the last of each bed, be it events or a sinogram */
    uint64_t checked_keys[SETTINGS_MAX_BEDS]; /* of the settings with which a bed last passed
                                                 event_checks_run */
};

/* As listmode_open. `scanner_key` is equal for equal scanners. Files that nobody has borrowed are
 * closed when another is opened. */
int event_cache_borrow(struct event_cache *cache, const struct dataset *dataset,
                       const struct scanner *scanner, int tof_bins, uint64_t scanner_key,
                       const struct listmode_file **out, struct error *err);
/* Accepts a NULL file. */
void event_cache_return(struct event_cache *cache, const struct listmode_file *file);
/* Closes the files that nobody has borrowed. */
void event_cache_release(struct event_cache *cache);
