#include "app/plan/beds.h"

#include "app/plan/contradiction.h"
#include "app/plan/image_grid.h"
#include "recon/study/field.h"

enum {
    MOST_PLANES = 1 << 15, /* as many as a NIfTI-1 header can count */
};

int beds_check_settings(const struct plan *plan, struct error *err)
{
    const struct settings *settings = plan->settings;

    if (!method_is(plan->method, METHOD_STATISTICAL))
        return settings_error(settings, &settings->recon.algorithm, err,
                              "beds are weighted by a sensitivity that filtered backprojection "
                              "lacks; use \"osem\"");
    if (settings->data.sensitivity.file && settings->beds.count > 1)
        return settings_error(settings, &settings->data.sensitivity, err,
                              "each bed has its own; run them one by one, or remove this and give "
                              "factors for all crystal pairs");
    return 0;
}

int beds_check_alike(const struct scan *first, const struct scan *scan, struct error *err)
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

/* Headers that all have one position, as STIR's 0, say nothing about the beds. */
static int read_offsets(const struct settings *settings, double *offsets_mm, bool *differ,
                        struct error *err)
{
    for (int n = 0; n < settings->beds.count; n++) {
        struct scan_header header;

        if (scan_header_read(settings->beds.items[n].prompts, &header, err)) {
            error_add_context(err, "bed %d", n + 1);
            return settings_context(settings, &settings->beds, err);
        }
        offsets_mm[n] = 0 - header.acquisition.bed_position_mm;
        *differ |= offsets_mm[n] != offsets_mm[0];
    }
    return 0;
}

int beds_resolve_offsets(const struct planning *planning, struct error *err)
{
    const double tolerance_mm = 1;
    struct settings *settings = planning->settings;
    const struct bed_list given = settings->beds;
    struct bed_settings *beds = pool_host(planning->pool, given.count, sizeof *beds, err);
    double recorded_mm[SETTINGS_MAX_BEDS] = {0}, origin_mm = 0;
    bool headers_tell = given.count == 1;

    if (!beds || read_offsets(settings, recorded_mm, &headers_tell, err))
        return -1;
    /* The user may count from any place, and the first offset that is given says from which. */
    for (int n = given.count - 1; n >= 0; n--)
        if (!isnan(given.items[n].offset_mm))
            origin_mm = given.items[n].offset_mm - recorded_mm[n];
    for (int n = 0; n < given.count; n++) {
        const double expected_mm = origin_mm + recorded_mm[n];

        beds[n] = given.items[n];
        if (isnan(beds[n].offset_mm) && !(headers_tell && fabs(expected_mm) <= 1e4))
            return settings_error(settings, &settings->beds, err,
                                  "bed %d: offset_mm is missing, and the headers do not say where "
                                  "the beds lie",
                                  n + 1);
        if (isnan(beds[n].offset_mm))
            beds[n].offset_mm = expected_mm;
        if (headers_tell && fabs(beds[n].offset_mm - expected_mm) > tolerance_mm &&
            contradiction(
                settings, &settings->beds, FACT_BED_OFFSET, err,
                "bed %d has offset_mm = %g, but the headers put it at %g, since their bed "
                "position falls as offset_mm rises; remove each offset_mm",
                n + 1, beds[n].offset_mm, expected_mm))
            return -1;
    }
    settings->beds.items = beds;
    return 0;
}

/* A single frame spans all beds. Several such spans would overlap, so they are those of the bed
 * that began first: the others count as if they had begun with it. */
int beds_join_frames(struct plan *plan, struct error *err)
{
    const struct scan *first = plan->scans, *end = plan->scans + plan->scan_count;
    struct frames *frames = &plan->frames;

    frames->items = pool_host(&plan->pool, frames->count, sizeof *frames->items, err);
    if (!frames->items)
        return -1;
    for (const struct scan *scan = plan->scans; scan < end; scan++)
        first = scan->clock.start_s < first->clock.start_s ? scan : first;
    for (int n = 0; n < frames->count; n++) {
        for (const struct scan *scan = plan->scans; scan < end; scan++) {
            struct frame frame = scan->frames.items[n];

            if (frames->count > 1)
                frame.start_s -= scan->clock.start_s - first->clock.start_s;
            if (!frame_is_empty(&frame, &frames->quantitation))
                frame_join(&frames->items[n], &frame);
        }
        if (frames->items[n].exposure_s == 0)
            frames->items[n] = first->frames.items[n];
    }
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

double beds_middle_mm(const struct bed_list *beds)
{
    const struct axial_extent offsets = extent_of_offsets(beds);

    return (offsets.low_mm + offsets.high_mm) / 2;
}

double beds_shift_mm(const struct bed_list *beds, int bed)
{
    return beds->count > 0 ? beds->items[bed].offset_mm - beds_middle_mm(beds) : 0;
}

int beds_lengthen_grid(struct plan *plan, struct error *err)
{
    const struct settings *settings = plan->settings;
    const struct axial_extent offsets = extent_of_offsets(&settings->beds);
    struct grid *grid = &plan->system.grid;
    /* Offsets are rounded, so a thousandth of a plane is none. */
    const double more = ceil((offsets.high_mm - offsets.low_mm) / grid->voxel_mm[2] - 1e-3);

    if (image_grid_model(settings))
        return 0;
    if (grid->size[2] + more >= MOST_PLANES)
        return settings_error(settings, &settings->beds, err,
                              "the image would have %.0f planes; check each offset_mm",
                              grid->size[2] + more);
    grid->size[2] += (int)more;
    grid->origin_mm[2] -= (float)(more * grid->voxel_mm[2] / 2);
    return 0;
}

int beds_place(const struct plan *plan, struct scan *scan, struct error *err)
{
    const struct grid *grid = &plan->support.grid;
    const double shift_mm = beds_shift_mm(&plan->settings->beds, scan->bed);
    const struct plane_range written =
        field_planes(&plan->system.grid, &scan->model.geometry, shift_mm);
    const struct plane_range planes = field_planes(grid, &scan->model.geometry, shift_mm);

    if (written.last < 0 || written.first >= plan->system.grid.size[2])
        return error_input(err, "it lies outside the image; check its offset_mm, and image.like");
    if (planes.last - planes.first >= MOST_PLANES)
        return error_input(err, "it would have %.0f planes; use thicker ones",
                           planes.last - planes.first + 1);
    scan->first_plane = (int)planes.first;
    scan->system = plan->support;
    scan->system.grid.size[2] = (int)(planes.last - planes.first) + 1;
    scan->system.grid.origin_mm[2] =
        (float)(grid->origin_mm[2] - shift_mm + planes.first * grid->voxel_mm[2]);
    scan->placement = plan->placement;
    scan->placement.bed_shift_mm = shift_mm;
    return 0;
}
