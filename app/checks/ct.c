/* The counts and the units of a CT scan. */
#include "app/checks/checks.h"

void check_transmission(const struct facts *facts, struct diagnostics *out)
{
    const struct transmission_faults *faults = &facts->report->transmission;
    const struct ct_geometry *geometry = &facts->plan->ct.geometry;

    if (faults->dead_pixels > 0)
        diagnostics_warn(out, "ct-dead-pixels", "ct.flats",
                         "%lld pixel(s) of the flats are at or below the dark level; they are "
                         "interpolated from their neighbours in every view",
                         (long long)faults->dead_pixels);
    if (faults->dark_values > 0)
        diagnostics_warn(
            out, "ct-dark-counts", "ct.projections",
            "%lld counts (%.2g %%) are at or below the dark level; they are interpolated "
            "from their neighbours, so the densest parts may come out too low",
            (long long)faults->dark_values,
            100.0 * (double)faults->dark_values /
                (double)(ct_view_pixels(geometry) * geometry->view_count));
}

void check_hounsfield(const struct facts *facts, struct diagnostics *out)
{
    const struct volume *volume = &facts->result->volume;
    float densest = -INFINITY;

    if (!(facts->settings->ct.water_per_mm > 0))
        return;
    for (int64_t i = 0; i < volume_voxels(volume) && densest < -500; i++)
        densest = volume->values[i] > densest ? volume->values[i] : densest;
    if (densest < -500)
        diagnostics_doubt(out, "ct-only-air", "ct.water_per_mm",
                          "nothing in the image is above %.0f HU; is ct.water_per_mm in 1/cm, or "
                          "ct.pixel_mm too large?",
                          densest);
}
