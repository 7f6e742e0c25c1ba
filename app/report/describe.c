#include "app/report/describe.h"

#include "app/files/text.h"
#include "app/plan/corrections.h"
#include "recon/solvers/analytic/orbit.h"

static void describe_ct(const struct plan *plan, const struct log *log)
{
    const struct settings *settings = plan->settings;
    const struct ct_geometry *geometry = &plan->ct.geometry;
    struct pool pool = {0};
    struct orbit orbit;

    log_info(log, "CT: %s beam, %d views of %d x %d pixels, %s",
             geometry->beam == CT_BEAM_CONE ? "cone" : "parallel", geometry->view_count,
             geometry->columns, geometry->rows, settings->ct.flats ? "counts" : "line integrals");
    if (!settings->ct.vectors && !settings_given(settings, settings->ct.pixel_mm))
        log_info(log, "pixels: taken as 1 mm, since ct.pixel_mm is not set");
    if (orbit_fit(geometry, &pool, &orbit, &(struct error){0}) == 0)
        log_info(log, "orbit: %.4g degrees%s, a field of view %.4g mm across",
                 orbit.arc_rad * 180 / M_PI,
                 orbit.one_sided ? " with the detector to one side" : "",
                 2 * orbit_field_radius_mm(&orbit));
    pool_release(&pool);
}

static void describe_recording(const struct plan *plan, const struct log *log)
{
    const struct bed_list *beds = &plan->settings->beds;
    const struct scan *scan = plan->scans;
    char span[48] = "";

    for (int n = 0; n < beds->count; n++) {
        const struct frame *first = scan[n].frames.items, *last = first + scan[n].frames.count - 1;

        log_info(log, "bed %d: at %g mm, from %g s for %g s", n + 1, beds->items[n].offset_mm,
                 first->start_s, last->start_s - first->start_s + last->duration_s);
    }
    if (!scan->events || beds->count > 0)
        return;

    const struct listmode_summary *summary = listmode_summary(scan->events);
    if (summary->has_times)
        snprintf(span, sizeof span, " in %g s", listmode_span_s(summary));
    log_info(log, "events: %lld prompts%s, %s", (long long)summary->events[EVENT_PROMPT], span,
             scan->listmode ? "in list mode" : "histogrammed");
}

static void describe_corrections(const struct plan *plan, const struct log *log)
{
    char list[512] = "";

    for (enum correction n = 0; n < CORRECTION_COUNT; n++)
        text_append(list, sizeof list, "%s%s %s", n > 0 ? ", " : "", correction_name(n),
                    correction_describe(plan, n));
    if (plan->settings->motion.rigid)
        text_append(list, sizeof list, ", motion %s",
                    settings_estimate_motion(plan->settings) ? "estimated" : "given");
    log_info(log, "model: %s", list);
}

static void describe_dead_time(const struct plan *plan, const struct log *log)
{
    double least = INFINITY, most = 0;

    for (const struct part *part = plan->parts; part < plan->parts + plan->part_count; part++)
        if (part->scan->frames.uses_singles) {
            least = fmin(least, 1 / part->frame->dead_time_factor);
            most = fmax(most, 1 / part->frame->dead_time_factor);
        }
    if (most > least)
        log_info(log, "dead time: live for %.3f to %.3f of the time, by the singles", least, most);
    else if (most > 0)
        log_info(log, "dead time: live for %.3f of the time, by the singles", most);
}

static void describe_pet(const struct plan *plan, const struct log *log)
{
    const struct scan *scan = plan->scans;
    const struct scanner *scanner = &scan->model.geometry;
    char shape[256];
    const char *name = scanner->name[0] ? scanner->name : "unnamed";

    if (scan_has_sinograms(scan))
        log_info(log, "scanner: %s, %d ring%s of %d crystals", name, scanner->rings,
                 scanner->rings == 1 ? "" : "s", scanner->crystals_per_ring);
    else
        log_info(log, "scanner: %s, a table of %d crystals", name, scanner_crystals(scanner));
    if (scan->solid_angle)
        log_info(log, "efficiency: crystal pairs count by their solid angle");
    describe_recording(plan, log);
    describe_dead_time(plan, log);
    if (scan_has_sinograms(scan)) {
        sinogram_shape_describe(&scan->shape, shape, sizeof shape);
        log_info(log, "%s: %s", scan->listmode ? "crystal pairs" : "sinogram", shape);
    }
    if (scan->tof.bins > 0)
        log_info(log, "time of flight: %d bins of %.1f ps, %.1f ps FWHM", scan->tof.bins,
                 scan->tof.bin_mm / TOF_MM_PER_PS,
                 scan->tof.sigma_mm * FWHM_PER_SIGMA / TOF_MM_PER_PS);
    describe_corrections(plan, log);
}

void plan_describe(const struct plan *plan, const struct log *log)
{
    const struct grid *grid = &plan->system.grid;
    const struct frames *frames = &plan->frames;
    char patient[48] = "";

    (plan_is_ct(plan) ? describe_ct : describe_pet)(plan, log);
    if (!plan_is_ct(plan))
        snprintf(patient, sizeof patient, "%d frame%s, %s, ", frames->count,
                 frames->count == 1 ? "" : "s", patient_position_name(plan->placement.position));
    log_info(log, "image: %d x %d x %d voxels of %g x %g x %g mm, %sunits: %s", grid->size[0],
             grid->size[1], grid->size[2], grid->voxel_mm[0], grid->voxel_mm[1], grid->voxel_mm[2],
             patient, frames->units);
    if (plan_has_margins(plan))
        log_info(log,
                 "support: solved on %d x %d x %d voxels within %.0f mm of the axis, for the "
                 "activity around the image",
                 plan->support.grid.size[0], plan->support.grid.size[1], plan->support.grid.size[2],
                 plan->support.fov_radius_mm);
    if (frames_correct_decay(frames))
        log_info(log, "decay: half-life %g s, corrected to %g s after time zero",
                 frames->tracer.half_life_s, frames->quantitation.decay_time_s);
    if (frames->tracer.has_injection)
        log_info(log, "injection: %g s before the first frame",
                 frames->items->start_s - frames->tracer.injection_s);
    if (frames->suv_per_bq_per_ml > 0)
        log_info(log, "SUV: %.6g g/mL for each Bq/mL", frames->suv_per_bq_per_ml);
}
