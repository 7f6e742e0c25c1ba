#include "app/plan/support.h"

#include "app/formats/sinogram_file.h"
#include "app/plan/beds.h"
#include "app/plan/image_grid.h"
#include "recon/study/field.h"
#include "recon/study/survey.h"

#include <stdlib.h>

enum {
    SAMPLE_RUNS = 32, /* spread over the scan, since activity moves */
    RUN_EVENTS = 1 << 15,
    SAMPLE_EVENTS = SAMPLE_RUNS * RUN_EVENTS,
};

static int64_t sample_runs(const struct listmode_selection *selection, struct event *events)
{
    const int64_t total = listmode_selection_count(selection);

    if (total <= SAMPLE_EVENTS) {
        listmode_read(selection, 0, total, events, NULL);
        return total;
    }
#pragma omp parallel for
    for (int64_t n = 0; n < SAMPLE_RUNS; n++)
        listmode_read(selection, total / SAMPLE_RUNS * n, RUN_EVENTS, events + n * RUN_EVENTS,
                      NULL);
    return SAMPLE_EVENTS;
}

/* As detected, an event says nothing about the next. */
static bool is_sorted_by_place(const struct event *events, int crystals)
{
    int64_t alike = 0;

    for (int64_t n = 1; n < RUN_EVENTS; n++)
        alike += abs(events[n].crystal[0] - events[n - 1].crystal[0]) <= crystals / 256 ||
                 abs(events[n].crystal[1] - events[n - 1].crystal[1]) <= crystals / 256;
    return alike > RUN_EVENTS / 4;
}

/* Reads all events, and takes them evenly. */
static int sample_evenly(const struct listmode_selection *selection, struct event *events,
                         struct pool *pool, struct error *err)
{
    const int64_t total = listmode_selection_count(selection);
    struct event *chunk = pool_host(pool, SAMPLE_EVENTS, sizeof *chunk, err);

    for (int64_t n = 0, first = 0, end = 0; chunk && n < SAMPLE_EVENTS; n++) {
        const int64_t row = n * total / SAMPLE_EVENTS;

        if (row >= end) {
            first = row;
            end = min_int64(total, first + SAMPLE_EVENTS);
            listmode_read(selection, first, end - first, chunk, NULL);
        }
        events[n] = chunk[row - first];
    }
    return chunk ? 0 : -1;
}

static int find_in_events(const struct scan *scan, struct extent_source source,
                          struct activity_extent *extent, struct error *err)
{
    const struct frames *frames = &scan->frames;
    struct listmode_selection *selection = NULL;
    int64_t start_ms = INT64_MAX, end_ms = INT64_MIN;

    for (int n = 0; n < frames->count; n++) {
        start_ms = min_int64(start_ms, frames->items[n].start_ms);
        end_ms = max_int64(end_ms, frames->items[n].end_ms);
    }
    if (listmode_select(scan->events, EVENT_PROMPT, start_ms, end_ms, &selection, err))
        return -1;

    const int64_t total = listmode_selection_count(selection);
    struct pool pool = {0};
    struct event *events = pool_host(&pool, min_int64(total, SAMPLE_EVENTS), sizeof *events, err);
    int rc = events ? 0 : -1;

    source.events = events;
    source.event_count = events ? sample_runs(selection, events) : 0;
    if (rc == 0 && source.event_count < total &&
        is_sorted_by_place(events, scanner_crystals(source.scanner)))
        rc = sample_evenly(selection, events, &pool, err);
    if (rc == 0)
        rc = activity_extent_find(&source, extent, err);
    pool_release(&pool);
    listmode_selection_destroy(selection);
    return rc;
}

static int read_view(void *context, int view, float *values, struct error *err)
{
    const struct sinogram_file *file = context;

    return file->read_views(file, (struct view_range){view, 1, 1}, values, NULL, err);
}

static int find_in_sinogram(const struct scan *scan, struct extent_source source,
                            struct activity_extent *extent, struct error *err)
{
    const struct dataset *dataset = scan->datasets[ROLE_PROMPTS];
    struct sinogram_file *file = NULL;

    if (dataset->format->open_sinogram(dataset, source.scanner, SINOGRAM_PROMPTS, &file, err))
        return -1;
    source.read_view = read_view;
    source.context = file;
    source.slices = file->slices;

    const int rc = activity_extent_find(&source, extent, err);
    file->close(file);
    return rc;
}

int support_find_activity(const struct plan *plan, const struct scan *scan,
                          struct activity_extent *extent, struct error *err)
{
    const struct extent_source source = {.scanner = &scan->model.geometry,
                                         .shape = scan_has_sinograms(scan) ? &scan->shape : NULL,
                                         .has_scatter =
                                             scan->sources[CORRECTION_SCATTER] >= SOURCE_FILE};
    struct cached_extent *cached = &plan->events->extents[scan->bed];
    const uint64_t key = settings_fingerprint(plan->settings, STAGE_DATA) + source.has_scatter;

    if (cached->key != key) {
        cached->key = 0;
        if ((scan->events ? find_in_events : find_in_sinogram)(scan, source, &cached->extent, err))
            return settings_context(plan->settings, &plan->settings->data.prompts, err);
        cached->key = key;
    }
    *extent = cached->extent;
    return 0;
}

bool support_is_grid(const struct plan *plan)
{
    const enum image_support support = plan->settings->image.support;

    return support == SUPPORT_GRID ||
           (support == SUPPORT_AUTO &&
            (plan->scans->convention.disc_from_grid || plan->settings->image.keeps_to_grid));
}

static struct margins margins_for(const struct plan *plan, const struct scan *scan,
                                  const struct system_options *image,
                                  const struct activity_extent *extent)
{
    const struct scanner *scanner = &scan->model.geometry;
    struct activity_extent wanted = *extent;

    /* A bed is solved on all its planes, so taking them all into the filter costs nothing. */
    if (plan_has_beds(plan)) {
        wanted.low_mm[2] = -INFINITY;
        wanted.high_mm[2] = INFINITY;
    }

    struct margins margins =
        support_margins(image, scanner, field_radius_mm(scanner, &scan->shape),
                        beds_shift_mm(&plan->settings->beds, scan->bed), &wanted);
    /* An image of all beds may end within a plane of their last lines. */
    for (int end = 0; end < 2 && plan_has_beds(plan); end++)
        margins.voxels[2][end] = margins.voxels[2][end] > 1 ? margins.voxels[2][end] : 0;
    return margins;
}

/* Nothing can be solved for beyond a given sensitivity. */
static int check_sensitivity(const struct plan *plan, const struct activity_extent *extent,
                             struct error *err)
{
    const struct settings *settings = plan->settings;
    const struct volume_input input =
        volume_input_of(settings, &settings->data.sensitivity, &plan->placement, NULL);
    struct placed_volume placed;

    if (volume_input_locate(&input, &placed, err))
        return -1;

    const struct system_options own = {.grid = placed.grid,
                                       .fov_radius_mm = plan->system.fov_radius_mm};
    const struct margins margins = margins_for(plan, plan->scans, &own, extent);
    for (int n = 0; n < 6; n++) {
        const int axis = n / 2;
        const bool is_sure = axis == 2
                                 ? extent->slabs_are_known
                                 : isfinite(n % 2 ? extent->high_mm[axis] : extent->low_mm[axis]);

        /* The extent errs on the large side, and the margins add room to it. */
        if (is_sure &&
            margins.voxels[axis][n % 2] > 1 + own.fov_radius_mm / 8 / placed.grid.voxel_mm[axis])
            return settings_error(
                settings, input.field, err,
                "the counts show activity beyond %s along %c, which would pile up "
                "in the image; give a sensitivity that covers the patient, or "
                "accept that with image.support = \"grid\"",
                input.volume->file, "xyz"[axis]);
    }
    return 0;
}

static int find_margins(const struct plan *plan, const struct scan *scan, struct margins *margins,
                        struct error *err)
{
    const struct settings *settings = plan->settings;
    struct activity_extent extent = {.low_mm = {-INFINITY, -INFINITY, -INFINITY},
                                     .high_mm = {INFINITY, INFINITY, INFINITY},
                                     .radius_mm = INFINITY};

    *margins = margins_for(plan, scan, &plan->support, &extent);
    if (settings->image.support == SUPPORT_FIELD ||
        (margins_are_empty(margins, &plan->support) && !settings->data.sensitivity.file))
        return 0;
    if (support_find_activity(plan, scan, &extent, err))
        return -1;
    extent.radius_mm += plan->motion.travel_mm;
    for (int axis = 0; axis < 2; axis++) {
        extent.low_mm[axis] -= plan->motion.travel_mm;
        extent.high_mm[axis] += plan->motion.travel_mm;
    }
    *margins = margins_for(plan, scan, &plan->support, &extent);
    return settings->data.sensitivity.file ? check_sensitivity(plan, &extent, err) : 0;
}

static int widen(struct plan *plan, const struct margins *margins, struct error *err)
{
    struct grid *grid = &plan->support.grid;
    double size[3];

    for (int axis = 0; axis < 3; axis++)
        size[axis] = grid->size[axis] + margins->voxels[axis][0] + margins->voxels[axis][1];
    if (size[0] * size[1] * size[2] > IMAGE_MAX_VOXELS ||
        fmax(fmax(size[0], size[1]), size[2]) > 32767)
        return settings_error(
            plan->settings, &plan->settings->image.support, err,
            "covering the activity around the image would take %.0f x %.0f x %.0f "
            "voxels; use larger ones, or if the image holds all activity, set "
            "this to \"grid\"",
            size[0], size[1], size[2]);
    for (int axis = 0; axis < 3; axis++) {
        grid->size[axis] = (int)size[axis];
        grid->origin_mm[axis] -= (float)margins->voxels[axis][0] * grid->voxel_mm[axis];
    }
    plan->support.fov_radius_mm = margins->fov_radius_mm;
    return 0;
}

int support_choose(struct plan *plan, struct error *err)
{
    const struct scan *first = plan->scans;
    struct margins all = {0}, own;

    plan->support = plan->system;
    if (!method_is(plan->method, METHOD_STATISTICAL) || support_is_grid(plan))
        return 0;
    /* STIR's disc belongs to the image. */
    if (plan->support.fov_radius_mm == 0)
        plan->support.fov_radius_mm = field_radius_mm(&first->model.geometry, &first->shape);
    for (int n = 0; n < plan->scan_count; n++) {
        if (find_margins(plan, &plan->scans[n], &own, err))
            return -1;
        margins_join(&all, &own);
    }
    /* A head that moves brings planes from beyond the rings into view. */
    for (int end = 0; end < 2; end++)
        all.voxels[2][end] += ceil(plan->motion.travel_mm / plan->support.grid.voxel_mm[2]);
    return widen(plan, &all, err);
}

float *support_read_volume(const struct plan *plan, const struct scan *scan,
                           const struct volume_input *input, struct pool *pool, struct error *err)
{
    float *values = volume_input_not_negative(input, &scan->system.grid, pool, err);
    struct system_options image = plan->system;
    struct placed_volume placed;

    if (!values || support_is_grid(plan))
        return values;
    if (volume_input_locate(input, &placed, err))
        return NULL;
    image.grid.origin_mm[2] -= (float)scan->placement.bed_shift_mm;
    inset_fill((struct inset){&image, &scan->system.grid}, &placed.grid, values);
    return values;
}

const float *support_read_initial(const struct plan *plan, const struct scan *scan,
                                  struct read_volume *kept, struct pool *pool,
                                  struct diagnostics *diagnostics, struct error *err)
{
    const struct settings *settings = plan->settings;
    const struct grid *grid = &scan->system.grid;
    struct volume_input input =
        volume_input_of(settings, &settings->image.initial, &scan->placement, diagnostics);
    int empty = 0, seen_and_empty = 0;

    input.kept = kept;

    const float *image = support_read_volume(plan, scan, &input, pool, err);
    if (image && method_is(plan->method, METHOD_MULTIPLICATIVE))
        survey_empty_planes(grid, image, &scan->model.geometry, &empty, &seen_and_empty);
    if (empty == grid->size[2]) {
        settings_error(settings, input.field, err,
                       "%s is zero everywhere, and so would the result be; to take only its grid, "
                       "name it as image.like",
                       input.volume->file);
        return NULL;
    }
    if (seen_and_empty > 0)
        diagnostics_warn(
            input.diagnostics, "initial-has-zeros", "image.initial",
            "%s is zero or absent in %d planes that the scanner sees, which stay zero; any "
            "activity there piles up beside them. Extend it, or remove image.initial",
            input.volume->file, seen_and_empty);
    return image;
}
