#include "app/plan/rehearsal.h"

#include "app/plan/doubts.h"
#include "app/plan/maps_input.h"
#include "app/plan/metrics_input.h"
#include "app/plan/prior_input.h"
#include "app/plan/support.h"

struct rehearsal {
    struct maps_input maps;
    struct read_volume initial;
    struct prior_volumes prior;
};

static int rehearse_scan(struct rehearsal *r, const struct plan *plan, const struct scan *scan,
                         struct diagnostics *diagnostics, struct error *err)
{
    const struct settings *settings = plan->settings;
    const struct volume_input sensitivity =
        volume_input_of(settings, &settings->data.sensitivity, &plan->placement, diagnostics);
    struct pool pool = {0};
    struct prior prior;
    int rc = -1;

    if (maps_input_load(&r->maps, plan, diagnostics, err) ||
        maps_input_check_cover(&r->maps, plan, scan, diagnostics, err))
        goto done;
    if (settings->image.initial.file &&
        !support_read_initial(plan, scan, &r->initial, &pool, diagnostics, err))
        goto done;
    if (sensitivity.volume->file &&
        !volume_input_not_negative(&sensitivity, &scan->system.grid, &pool, err))
        goto done;
    rc = method_is(plan->method, METHOD_PENALISED)
             ? prior_input_load(plan, scan, &r->prior, &pool, &prior, diagnostics, err)
             : 0;
done:
    pool_release(&pool);
    return rc;
}

int plan_rehearse(const struct plan *plan, struct diagnostics *diagnostics, struct error *err)
{
    struct rehearsal r = {0};
    struct metrics_input metrics = {0};
    int rc = metrics_input_load(&metrics, plan, err);

    for (int n = 0; n < plan->scan_count && rc == 0; n++)
        rc = rehearse_scan(&r, plan, &plan->scans[n], diagnostics, err);
    if (rc == 0 && (doubts_refuse(plan->settings, &metrics.diagnostics, err) ||
                    doubts_refuse(plan->settings, diagnostics, err)))
        rc = -1;
    metrics_input_release(&metrics);
    maps_input_release(&r.maps);
    read_volume_release(&r.initial);
    read_volume_release(&r.prior.kappa);
    read_volume_release(&r.prior.guide);
    return rc;
}
