/* A PET image that does not cover the patient, or does not lie on the map. */
#include "app/checks/checks.h"
#include "app/plan/doubts.h"
#include "app/plan/support.h"
#include "recon/study/field.h"
#include "recon/study/survey.h"

void check_image_length(const struct facts *facts, struct diagnostics *out)
{
    const struct plan *plan = facts->plan;
    const struct scanner *scanner = &plan->scans->model.geometry;
    const double short_mm = fmax(field_shortfall_mm(&plan->system.grid, scanner, 0),
                                 field_shortfall_mm(&plan->system.grid, scanner, 1));

    if (short_mm > 0 && !plan_has_beds(plan) && support_is_grid(plan) &&
        method_is(plan->method, METHOD_STATISTICAL))
        diagnostics_warn(
            out, "image-short", "image.support",
            "the scanner sees %.3g mm beyond an end of the image, and any activity there "
            "piles up in the last planes; give the image more planes, or set image.support = "
            "\"field\"",
            short_mm);
}

static bool map_lacks_tissue(const struct settings *settings)
{
    return doubt_is_overruled(settings, "map-empty") || doubt_is_overruled(settings, "map-faint") ||
           doubt_is_overruled(settings, "map-foam");
}

void check_activity(const struct facts *facts, struct diagnostics *out)
{
    const struct plan *plan = facts->plan;
    const struct volume *volume = &facts->result->volume;
    const bool is_statistical = method_is(plan->method, METHOD_STATISTICAL);
    const struct frame *frames = plan->frames.items;
    int last = plan->frames.count - 1;
    int64_t most = 0;

    if (plan_is_ct(plan))
        return;
    /* The last frames may lie beyond the data, or hold little but noise. */
    for (int n = 0; n <= last; n++)
        most = max_int64(most, frames[n].events);
    while (last > 0 && frames[last].events <= most / 4)
        last--;

    struct system_options stored = plan->system;
    stored.grid = placement_stored_grid(&plan->placement, &plan->system.grid);

    const struct activity_survey survey =
        survey_activity(&stored, &plan->scans->tof, volume->values + last * volume_voxels(volume),
                        facts->result->outline);
    /* Uncorrected scatter and randoms put up to half there. */
    if (survey.outside > 0.8 && !map_lacks_tissue(plan->settings))
        diagnostics_doubt(out, "activity-outside-map", "data.mu_map",
                          "%.0f %% of the activity lies outside the attenuation map's tissue; "
                          "check the map's values, voxel size and position",
                          100 * survey.outside);
    /* A background explains the lines that miss the image, so only the rim shows it too narrow. */
    if (is_statistical && support_is_grid(plan) && survey.rim_is_hot)
        diagnostics_warn(
            out, "image-narrow", "image.support",
            "%.0f %% of the activity lies in the image's outermost voxels; if the patient "
            "is wider than the image, set image.support = \"field\"; otherwise correct the "
            "randoms, scatter and attenuation",
            100 * survey.on_rim);
    if (!is_statistical && survey.beyond_tof > 0.05)
        diagnostics_doubt(
            out, "tof-window-narrow", "recon.algorithm",
            "the TOF bins hold all counts only within %.0f mm of the axis, and %.0f %% of "
            "the activity lies beyond, so FBP comes out low; set recon.algorithm = \"osem\"",
            survey.tof_reach_mm, 100 * survey.beyond_tof);
}
