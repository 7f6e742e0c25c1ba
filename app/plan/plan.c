#include "app/plan/plan.h"

#include "app/job/analytic.h"
#include "app/job/backgrounds.h"
#include "app/job/calibration.h"
#include "app/job/penalty.h"
#include "app/job/saved_terms.h"
#include "app/plan/beds.h"
#include "app/plan/ct/ct_plan.h"
#include "app/plan/host_memory.h"
#include "app/plan/image_grid.h"
#include "app/plan/metrics_input.h"
#include "app/plan/model_inputs.h"
#include "app/plan/volume_input.h"
#include "app/report/bids.h"

#include <stdio.h>
#include <stdlib.h>

static int check_volumes(const struct plan *plan, struct error *err)
{
    const struct settings *s = plan->settings;
    const struct volume_setting *volumes[] = {&s->image.initial, &s->data.sensitivity,
                                              &s->prior.kappa, &s->prior.bowsher.image};

    for (int n = 0; n < COUNT_OF(volumes); n++) {
        const struct volume_input input = volume_input_of(s, volumes[n], &plan->scan.placement);
        struct placed_volume placed;

        if (volumes[n]->file && volume_input_locate(&input, &placed, err))
            return -1;
    }
    return metrics_input_check(plan, err);
}

static int check_prompts(const struct plan *plan, struct error *err)
{
    const struct settings *settings = plan->settings;
    const struct scan *scan = &plan->scan;

    if (scan->listmode && plan_is_pet_fbp(plan))
        return settings_error(settings, &settings->recon.algorithm, err,
                              "filtered backprojection needs sinograms: a scanner with rings, and "
                              "data.mode = \"sinogram\"");
    if (!scan->listmode && settings->recon.subsets > scan->shape.views)
        return settings_error(settings, &settings->recon.subsets, err,
                              "%d subsets are more than the data's %d views; use at most %d",
                              settings->recon.subsets, scan->shape.views, scan->shape.views);
    return 0;
}

static void describe_workload(struct plan *plan)
{
    const struct scan *scan = &plan->scan;
    struct workload *workload = &plan->workload;

    workload->scanner = &scan->model.geometry;
    workload->shape = scan_has_sinograms(scan) ? &scan->shape : NULL;
    workload->tof = scan->tof;
    workload->convention = scan->convention;
    workload->system = plan->system;
    workload->listmode = scan->listmode;
    workload->svrg = plan->settings->recon.algorithm == ALGORITHM_SVRG;
    workload->holdout_fraction = plan->settings->data.holdout.fraction;
    for (int n = 0; n < plan->frames.count; n++)
        workload->events = max_int64(workload->events, plan->frames.items[n].events);
    /* The image and its back projection. */
    workload->solver_bytes += 2 * grid_voxels(&plan->system.grid) * (int64_t)sizeof(float);
}

int plan_check_inputs(struct plan *plan, struct error *err)
{
    const struct settings *settings = plan->settings;

    if (check_prompts(plan, err) || backgrounds_check(plan, &plan->workload, err) ||
        saved_terms_check(settings, err) || calibration_check(plan, err) ||
        bids_check(settings, err) ||
        model_inputs_check(settings, &plan->scan, &plan->workload, err) ||
        check_volumes(plan, err) ||
        penalty_check(settings, &plan->system.grid, &plan->workload.solver_bytes, err))
        return -1;
    describe_workload(plan);
    plan->corrections_fingerprint = settings_data_fingerprint(settings, STAGE_CORRECTIONS);
    return 0;
}

static int fill_for_one_bed(struct plan *plan, struct event_cache *cache, struct error *err)
{
    struct settings *settings = plan->settings;

    if (scan_of_prompts(settings, cache, &plan->pool, &plan->scan, err) ||
        frames_cut(settings, &plan->scan, &plan->pool, &plan->frames, err) ||
        image_grid_choose(settings, &plan->scan, &plan->system, err))
        return -1;
    if (!plan_is_pet_fbp(plan))
        image_grid_check_length(&plan->system.grid, &plan->scan.model.geometry);
    return plan_check_inputs(plan, err);
}

static int fill_for_pet(struct plan *plan, struct event_cache *cache, struct error *err)
{
    if (plan->settings->beds.count > 0 ? beds_plan(plan, err) : fill_for_one_bed(plan, cache, err))
        return -1;
    beds_warn(plan);
    frames_warn(plan->settings, &plan->frames);
    return 0;
}

static int fill_for_ct(struct plan *plan, struct error *err)
{
    plan->scan.placement.as_is = true;
    plan->frames = (struct frames){.items = pool_host(&plan->pool, 1, sizeof(struct frame), err),
                                   .count = 1,
                                   .units = ct_units(plan->settings)};
    if (!plan->frames.items || ct_plan_fill(plan->settings, &plan->pool, &plan->ct, err))
        return -1;
    plan->system.grid = plan->ct.grid;
    return check_volumes(plan, err);
}

int plan_create(struct settings *settings, struct event_cache *cache, struct plan **out,
                struct error *err)
{
    struct plan *plan = calloc(1, sizeof *plan);

    if (!plan)
        return error_failure(err, "out of memory");
    plan->settings = settings;
    if (plan_is_ct(plan) ? fill_for_ct(plan, err) : fill_for_pet(plan, cache, err)) {
        plan_destroy(plan);
        return -1;
    }
    for (enum stage stage = 0; stage < STAGE_NONE; stage++)
        plan->fingerprints[stage] = settings_fingerprint(settings, stage);
    *out = plan;
    return 0;
}

void plan_destroy(struct plan *plan)
{
    if (!plan)
        return;
    beds_release(plan);
    pool_release(&plan->pool);
    free(plan);
}

int plan_usual_subsets(const struct plan *plan)
{
    enum {
        MOST = 21,
        FEWEST_VIEWS = 6
    };
    const struct scan *scan = &plan->scan;

    if (plan->settings->recon.subsets != SUBSETS_AUTO)
        return plan->settings->recon.subsets;
    return scan->listmode ? MOST : max_int(1, min_int(MOST, scan->shape.views / FEWEST_VIEWS));
}

int plan_memory(const struct plan *plan, const struct backend_info *device, int64_t available_bytes,
                int subsets, struct memory_plan *memory, struct error *err)
{
    const struct settings *settings = plan->settings;
    const struct scan *scan = &plan->scan;
    const int64_t limit_bytes = (int64_t)(settings->recon.memory_limit_mb * 1e6);
    const bool limited = limit_bytes > 0 && limit_bytes < available_bytes;
    struct workload workload = plan->workload;
    struct sinogram_lines lines;
    struct pool pool = {0};

    if (workload.shape && sinogram_lines_build(workload.scanner, workload.shape, scan->convention,
                                               &pool, &lines, err)) {
        pool_release(&pool);
        return -1;
    }
    workload.device = device;
    workload.lines = workload.shape ? &lines : NULL;
    workload.subsets = subsets;
    if (settings->corrections.scatter != SCATTER_NONE)
        scatter_loop_add_memory(&workload);
    available_bytes = limited ? limit_bytes : available_bytes;
    *memory = plan_is_ct(plan) || plan_is_pet_fbp(plan)
                  ? analytic_memory(plan, device, available_bytes)
                  : memory_plan(&workload, available_bytes);
    pool_release(&pool);

    if (memory->minimum_bytes <= available_bytes)
        return host_memory_check(plan, device, memory, err);
    error_set(err, limited ? ERROR_INPUT : ERROR_FAILURE,
              "even with the data streamed, this needs %.1f MB of memory on %s, but there are %.1f "
              "MB; %s",
              (double)memory->minimum_bytes / 1e6, device->name, (double)available_bytes / 1e6,
              limited         ? "raise the limit"
              : workload.svrg ? "use a smaller image, fewer subsets or another device"
                              : "use a smaller image, more subsets or another device");
    return limited ? settings_context(settings, &settings->recon.memory_limit_mb, err) : -1;
}

static void describe_events(const struct scan *scan, void (*print)(const char *format, ...))
{
    const struct listmode_summary *summary = listmode_summary(scan->events);
    char span[48] = "";

    if (summary->has_times)
        snprintf(span, sizeof span, " in %g s", listmode_span_s(summary));
    print("events: %lld prompts%s, %s", (long long)summary->events[EVENT_PROMPT], span,
          scan->listmode ? "in list mode" : "histogrammed");
}

void plan_describe(const struct plan *plan, void (*print)(const char *format, ...))
{
    const struct scan *scan = &plan->scan;
    const struct scanner *scanner = &scan->model.geometry;
    const struct grid *grid = &plan->system.grid;
    char shape[256];

    if (plan_is_ct(plan)) {
        ct_plan_describe(plan->settings, &plan->ct, print);
        return;
    }
    print("scanner: %s, %d ring%s of %d crystals", scanner->name[0] ? scanner->name : "unnamed",
          scanner->rings, scanner->rings == 1 ? "" : "s", scanner->crystals_per_ring);
    beds_describe(plan, print);
    if (scan->events && !plan->beds)
        describe_events(scan, print);
    if (scan_has_sinograms(scan)) {
        sinogram_shape_describe(&scan->shape, shape, sizeof shape);
        print("%s: %s", scan->listmode ? "crystal pairs" : "sinogram", shape);
    }
    if (scan->tof.bins > 0)
        print("time of flight: %d bins of %.1f ps, %.1f ps FWHM", scan->tof.bins,
              scan->tof.bin_mm / TOF_MM_PER_PS,
              scan->tof.sigma_mm * FWHM_PER_SIGMA / TOF_MM_PER_PS);
    print("image: %d x %d x %d voxels of %g x %g x %g mm, %d frame%s, %s, units: %s", grid->size[0],
          grid->size[1], grid->size[2], grid->voxel_mm[0], grid->voxel_mm[1], grid->voxel_mm[2],
          plan->frames.count, plan->frames.count == 1 ? "" : "s",
          patient_position_name(scan->placement.position), plan->frames.units);
    frames_describe(plan->settings, &plan->frames, print);
}
