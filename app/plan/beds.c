#include "app/plan/beds.h"

#include "app/job/analytic.h"
#include "app/plan/image_grid.h"
#include "app/plan/term_input.h"
#include "app/report/log.h"

#include <string.h>

enum {
    DAY_S = 86400,
    MOST_PLANES = 1 << 15, /* as many as a NIfTI-1 header can count */
};

/* In planes: headers and settings round their numbers. */
static const double slack = 1e-3;

static int check_settings(const struct plan *whole, struct error *err)
{
    const struct settings *settings = whole->settings;
    const struct frames_settings *frames = &settings->frames;

    if (frames->durations_s.count > 0 || settings_given(settings, &frames->start_s))
        return settings_error(settings, &settings->beds, err,
                              "beds give one volume; remove `frames`, and run a config for each "
                              "pass over the body");
    if (plan_is_pet_fbp(whole))
        return settings_error(settings, &settings->recon.algorithm, err,
                              "beds are weighted by a sensitivity that filtered backprojection "
                              "lacks; use \"osem\"");
    if (settings->data.sensitivity.file)
        return settings_error(settings, &settings->data.sensitivity, err,
                              "each bed has its own; remove this, and give factors for all "
                              "crystal pairs");
    return 0;
}

static int choose_settings(const struct settings *whole, int n, struct settings *own,
                           struct error *err)
{
    const struct bed_settings *bed = &whole->beds.items[n];
    struct data_settings *data = &own->data;

    *own = *whole;
    own->beds.count = 0;
    data->prompts = bed->prompts;
    data->duration_s = bed->duration_s;
    data->acf = bed->acf ? bed->acf : data->acf;
    data->background = bed->background ? bed->background : data->background;
    data->randoms = bed->randoms ? bed->randoms : data->randoms;
    data->additive = bed->additive ? bed->additive : data->additive;
    if (own->corrections.dead_time.count > 1)
        own->corrections.dead_time =
            (struct number_list){whole->corrections.dead_time.values + n, 1};

    if (bed->acf && (data->mu_map.count > 0 || data->ct.file))
        return error_input(err, "with its acf and data.mu_map or data.ct, attenuation would count "
                                "twice; remove one");
    if (bed->randoms && own->corrections.randoms != RANDOMS_NONE)
        return error_input(err, "with its randoms and corrections.randoms, randoms would count "
                                "twice; remove one");
    return 0;
}

/* What the first bed's data have resolved holds for the whole scan, and goes into its record. */
static void adopt_resolved(struct settings *whole, const struct settings *first)
{
    const struct settings given = *whole;

    *whole = *first;
    whole->beds = given.beds;
    whole->corrections.dead_time = given.corrections.dead_time;
    whole->data.prompts = given.data.prompts;
    whole->data.duration_s = given.data.duration_s;
    whole->data.acf = given.data.acf;
    whole->data.background = given.data.background;
    whole->data.randoms = given.data.randoms;
    whole->data.additive = given.data.additive;
}

static bool starts_are_given(const struct bed_list *beds)
{
    bool given = false;

    for (int n = 0; n < beds->count; n++)
        given |= beds->items[n].start_s != 0;
    return given;
}

/* Where its start_s puts the zero of a bed's own clock. */
static double given_zero_s(const struct plan *whole, int n)
{
    const struct bed *bed = &whole->beds[n];
    const int64_t first_ms =
        bed->plan.scan.events ? frames_first_ms(&bed->settings, &bed->plan.scan) : 0;

    return whole->settings->beds.items[n].start_s - (double)first_ms / 1e3;
}

/* The tracer and the clock of the whole scan. Given starts move the time zero of the earliest bed's
 * header, but leave that bed as long after the injection as it was. */
static struct acquisition shared_acquisition(const struct plan *whole)
{
    const struct bed_list *beds = &whole->settings->beds;
    int earliest = 0;

    for (int n = 1; n < beds->count; n++)
        if (beds->items[n].start_s < beds->items[earliest].start_s)
            earliest = n;

    struct acquisition shared = whole->beds[earliest].plan.scan.header.acquisition;
    const double zero_s =
        starts_are_given(beds) ? shared.start_s - given_zero_s(whole, earliest) : 0;
    shared.injection_s -= zero_s;
    shared.scan_clock_s += zero_s;
    return shared;
}

static void synchronise(const struct plan *whole, int n, struct acquisition shared)
{
    struct acquisition *own = &whole->beds[n].plan.scan.header.acquisition;

    shared.duration_s = own->duration_s;
    shared.start_s = own->start_s;
    if (starts_are_given(&whole->settings->beds))
        shared.start_s = given_zero_s(whole, n);
    else if (own->has_scan_clock && shared.has_scan_clock)
        shared.start_s += remainder(own->scan_clock_s - shared.scan_clock_s, DAY_S);
    *own = shared;
}

static int check_alike(const struct scan *first, const struct scan *scan, struct error *err)
{
    const struct scanner *a = &first->model.geometry, *b = &scan->model.geometry;

    if (scan->placement.position != first->placement.position)
        return error_input(err, "the patient lies %s, but %s in bed 1; set study.position",
                           patient_position_name(scan->placement.position),
                           patient_position_name(first->placement.position));
    if (a->rings != b->rings || a->crystals_per_ring != b->crystals_per_ring ||
        !scan->events != !first->events || scan->tof.bins != first->tof.bins ||
        (scan_has_sinograms(scan) && !sinogram_shape_equal(&scan->shape, &first->shape)))
        return error_input(err, "its scanner, format or bins are not those of bed 1; compare them "
                                "with petrecon info");
    return 0;
}

static int open_bed(struct plan *whole, int n, struct error *err)
{
    struct bed *bed = &whole->beds[n];
    struct plan *plan = &bed->plan;

    plan->settings = &bed->settings;
    if (choose_settings(whole->settings, n, &bed->settings, err) ||
        scan_of_prompts(&bed->settings, &bed->events, &plan->pool, &plan->scan, err))
        return -1;
    return check_alike(&whole->beds[0].plan.scan, &plan->scan, err);
}

static int time_bed(struct plan *whole, int n, struct acquisition shared, struct error *err)
{
    struct bed *bed = &whole->beds[n];
    struct plan *plan = &bed->plan;

    synchronise(whole, n, shared);
    if (frames_cut(&bed->settings, &plan->scan, &plan->pool, &plan->frames, err))
        return -1;
    if (plan->frames.timed != whole->beds[0].plan.frames.timed)
        return error_input(err, "only some beds say how long they lasted; give each a duration_s");
    return 0;
}

static struct axial_extent extent_of_offsets(const struct bed_list *beds)
{
    struct axial_extent extent = {INFINITY, -INFINITY};

    for (int n = 0; n < beds->count; n++)
        extent = (struct axial_extent){fmin(extent.low_mm, beds->items[n].offset_mm),
                                       fmax(extent.high_mm, beds->items[n].offset_mm)};
    return extent;
}

/* A grid that no volume gives is that of one position, and grows to hold the others. */
static int choose_whole_grid(struct plan *whole, struct axial_extent offsets, struct error *err)
{
    struct settings *settings = whole->settings;
    struct grid *grid = &whole->system.grid;

    placement_move_origin(&whole->scan.placement, (offsets.low_mm + offsets.high_mm) / 2);
    if (image_grid_choose(settings, &whole->scan, &whole->system, err))
        return -1;
    if (image_grid_model(settings))
        return 0;

    const double more = ceil((offsets.high_mm - offsets.low_mm) / grid->voxel_mm[2] - slack);
    if (grid->size[2] + more >= MOST_PLANES)
        return settings_error(settings, &settings->beds, err,
                              "the image would have %.0f planes; check each offset_mm",
                              grid->size[2] + more);
    grid->size[2] += (int)more;
    grid->origin_mm[2] -= (float)(more * grid->voxel_mm[2] / 2);
    return 0;
}

/* Gives a bed all the planes that its lines touch, whether or not the whole image has them. */
static int place_bed(struct plan *whole, int n, double shift_mm, struct error *err)
{
    struct bed *bed = &whole->beds[n];
    struct plan *plan = &bed->plan;
    const struct grid *grid = &whole->system.grid;
    const struct axial_extent crystals = scanner_axial_extent(&plan->scan.model.geometry);
    const double origin_mm = grid->origin_mm[2] - shift_mm, step_mm = grid->voxel_mm[2];
    const double first = floor((crystals.low_mm - origin_mm) / step_mm + slack);
    const double last = ceil((crystals.high_mm - origin_mm) / step_mm - slack);

    if (last < 0 || first >= grid->size[2])
        return error_input(err, "it lies outside the image; check its offset_mm, and image.like");
    if (last - first >= MOST_PLANES)
        return error_input(err, "it would have %.0f planes; use thicker ones", last - first + 1);
    bed->first_plane = (int)first;
    plan->system = whole->system;
    plan->system.grid.size[2] = (int)(last - first) + 1;
    plan->system.grid.origin_mm[2] = (float)(origin_mm + first * step_mm);
    plan->scan.placement = whole->scan.placement;
    plan->scan.placement.bed_shift_mm = shift_mm;
    return plan_check_inputs(plan, err);
}

static int span_frames(struct plan *whole, struct error *err)
{
    struct frame *span = pool_host(&whole->pool, 1, sizeof *span, err);
    double end_s = -INFINITY;

    if (!span)
        return -1;
    *span = (struct frame){.start_s = INFINITY, .decay_factor = 1};
    for (int n = 0; n < whole->bed_count; n++) {
        const struct frame *frame = whole->beds[n].plan.frames.items;

        span->start_s = fmin(span->start_s, frame->start_s);
        span->exposure_s += frame->exposure_s;
        end_s = fmax(end_s, frame->start_s + frame->duration_s);
    }
    span->duration_s = end_s - span->start_s;
    whole->frames = whole->beds[0].plan.frames;
    whole->frames.items = span;
    return 0;
}

static int blame(const struct plan *whole, int n, struct error *err)
{
    error_add_context(err, "bed %d", n + 1);
    return settings_context(whole->settings, &whole->settings->beds, err);
}

/* A workspace keeps nothing from one bed for the next. */
static void set_fingerprints(struct plan *whole)
{
    for (enum stage stage = 0; stage < STAGE_NONE; stage++)
        for (int n = 0; n < whole->bed_count; n++)
            whole->beds[n].plan.fingerprints[stage] =
                settings_fingerprint(whole->settings, stage) + (uint64_t)n + 1;
}

int beds_plan(struct plan *whole, struct error *err)
{
    const struct bed_list *beds = &whole->settings->beds;
    const struct axial_extent offsets = extent_of_offsets(beds);

    if (check_settings(whole, err))
        return -1;
    whole->beds = pool_host(&whole->pool, beds->count, sizeof *whole->beds, err);
    if (!whole->beds)
        return -1;
    whole->bed_count = beds->count;
    for (int n = 0; n < beds->count; n++)
        if (open_bed(whole, n, err))
            return blame(whole, n, err);

    const struct acquisition shared = shared_acquisition(whole);
    for (int n = 0; n < beds->count; n++)
        if (time_bed(whole, n, shared, err))
            return blame(whole, n, err);
    adopt_resolved(whole->settings, &whole->beds[0].settings);
    whole->scan = whole->beds[0].plan.scan;
    if (choose_whole_grid(whole, offsets, err) || span_frames(whole, err))
        return -1;
    for (int n = 0; n < beds->count; n++) {
        const struct workload *workload = &whole->beds[n].plan.workload;

        if (place_bed(whole, n, beds->items[n].offset_mm - (offsets.low_mm + offsets.high_mm) / 2,
                      err))
            return blame(whole, n, err);
        if (n == 0 || workload->events > whole->workload.events)
            whole->workload = *workload;
    }
    set_fingerprints(whole);
    return 0;
}

void beds_release(struct plan *whole)
{
    for (int n = 0; n < whole->bed_count; n++) {
        event_cache_release(&whole->beds[n].events);
        pool_release(&whole->beds[n].plan.pool);
    }
}

/* One scanner cannot record two beds at once. Half a bed allows for starts that were rounded. */
static void warn_of_simultaneous_beds(const struct plan *whole)
{
    for (int n = 1; n < whole->bed_count; n++)
        for (int other = 0; other < n; other++) {
            const struct frame *a = whole->beds[other].plan.frames.items,
                               *b = whole->beds[n].plan.frames.items;

            if (fabs(a->start_s - b->start_s) <= fmin(a->duration_s, b->duration_s) / 2) {
                log_warning("beds %d and %d start at about the same time, so decay between them is "
                            "not corrected; give each its start_s",
                            other + 1, n + 1);
                return;
            }
        }
}

static void warn_of_missing_terms(const struct plan *whole)
{
    for (enum term_role role = ROLE_ACF; role < ROLE_COUNT; role++) {
        const char *given = NULL;
        int lacking = 0;

        for (int n = whole->bed_count - 1; n >= 0; n--) {
            const char *path = term_input_path(&whole->beds[n].settings, role);

            given = path ? path : given;
            lacking = path ? lacking : n + 1;
        }
        if (given && lacking > 0)
            log_warning("bed %d has no correction like %s, so the beds will not match; give each "
                        "its own",
                        lacking, given);
    }
}

void beds_warn(const struct plan *whole)
{
    if (whole->frames.decay_corrected)
        warn_of_simultaneous_beds(whole);
    warn_of_missing_terms(whole);
}

void beds_describe(const struct plan *whole, void (*print)(const char *format, ...))
{
    for (int n = 0; n < whole->bed_count; n++) {
        const struct frame *frame = whole->beds[n].plan.frames.items;

        print("bed %d: at %g mm, from %g s for %g s", n + 1,
              whole->settings->beds.items[n].offset_mm, frame->start_s, frame->duration_s);
    }
}

struct grid beds_whole_grid(const struct plan *whole, int bed)
{
    struct grid grid = whole->system.grid;

    grid.origin_mm[2] -= (float)whole->beds[bed].plan.scan.placement.bed_shift_mm;
    return grid;
}
