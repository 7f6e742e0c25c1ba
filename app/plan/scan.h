/* The geometry of a scan, from the settings and the headers. Nothing here needs a device. */
#ifndef PETRECON_APP_PLAN_SCAN_H
#define PETRECON_APP_PLAN_SCAN_H

#include "app/config/settings.h"
#include "app/formats/listmode.h"
#include "app/formats/placement.h"
#include "recon/model/layout.h"

struct scan {
    const struct dataset *prompts; /* NULL in a simulation */
    struct scan_header header;     /* a copy of theirs */
    struct scanner_model model;
    struct sinogram_shape shape; /* as in recon/model/layout.h */
    struct tof tof;              /* after mashing */
    int tof_mashing;
    double tof_dropped; /* the share of the data's TOF bins that fills no mashed one */
    enum line_convention convention;
    struct placement placement;
    const struct listmode_file *events; /* NULL for a sinogram; borrowed */
    bool listmode;                      /* the events are not histogrammed */
};

/* Keeps a list-mode file open while the points of a sweep name the same one. Start it zeroed. */
struct event_cache {
    struct listmode_file *file;
    uint64_t fingerprint;
};

void event_cache_release(struct event_cache *cache);

/* Both resolve in the settings what the data or the scanner decide. The dataset and strings come
 * from `pool`. */
int scan_of_prompts(struct settings *settings, struct event_cache *cache, struct pool *pool,
                    struct scan *scan, struct error *err);
int scan_to_simulate(struct settings *settings, struct scan *scan, struct error *err);

static inline bool scan_has_sinograms(const struct scan *scan)
{
    return scan->model.geometry.shape != SCANNER_TABLE;
}

int scan_create_layout(const struct scan *scan, struct backend *backend, struct layout **out,
                       struct error *err);

/* Decodes some of a selection's events to the host, with the scan's TOF mashing. */
void scan_read_events(const struct scan *scan, const struct listmode_selection *selection,
                      int64_t first, int64_t count, struct event *events);

#endif
