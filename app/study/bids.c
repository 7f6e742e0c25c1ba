#include "app/study/bids.h"

json_t *bids_describe(const struct plan *plan, int subsets, int iterations, struct error *err)
{
    const struct settings *settings = plan->settings;
    const double filter_mm = settings->output.filter_fwhm_mm[0];
    json_t *starts = json_array(), *durations = json_array();

    for (int n = 0; n < plan->frames.count; n++) {
        json_array_append_new(starts, json_real(plan->frames.items[n].start_s));
        json_array_append_new(durations, json_real(plan->frames.items[n].duration_s));
    }

    json_t *fields = json_pack(
        "{s:s*, s:s*, s:s, s:o, s:o, s:s, s:s, s:[ss], s:[ss], s:[ii], s:s, s:f}", "Manufacturer",
        plan->scan.model.manufacturer, "ManufacturersModelName", plan->scan.model.model, "Units",
        plan->frames.units, "FrameTimesStart", starts, "FrameDuration", durations,
        "AcquisitionMode", plan->scan.events ? "list mode" : "sinogram", "ReconMethodName",
        settings->prior.potential ? "MAP-OSL" : "OSEM", "ReconMethodParameterLabels", "iterations",
        "subsets", "ReconMethodParameterUnits", "none", "none", "ReconMethodParameterValues",
        iterations, subsets, "ReconFilterType", filter_mm > 0 ? "Gaussian" : "none",
        "ReconFilterSize", filter_mm);
    if (!fields)
        error_failure(err, "cannot build the sidecar");
    return fields;
}
