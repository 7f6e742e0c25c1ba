#include "app/plan/map_cover.h"

#include "app/plan/support.h"
#include "recon/study/field.h"
#include "recon/study/map_ends.h"
#include "recon/study/map_sides.h"

/* A body's section changes little over this length. */
static const double trusted_mm = 50;

static enum map_ends ends_choice(const struct plan *plan)
{
    const enum map_ends choice = plan->settings->data.mu_map_ends;

    return choice == MAP_ENDS_AUTO && plan->settings->projector.convention == CONVENTION_STIR
               ? MAP_ENDS_AIR
               : choice;
}

/* Of the lines of all beds, in the whole image's frame. */
static struct axial_extent seen_extent(const struct plan *plan)
{
    const struct axial_extent lines = scanner_axial_extent(&plan->scans->model.geometry);
    struct axial_extent all = {INFINITY, -INFINITY};

    for (const struct scan *scan = plan->scans; scan < plan->scans + plan->scan_count; scan++)
        all =
            (struct axial_extent){fmin(all.low_mm, lines.low_mm + scan->placement.bed_shift_mm),
                                  fmax(all.high_mm, lines.high_mm + scan->placement.bed_shift_mm)};
    return all;
}

int map_cover_check_place(const struct plan *plan, const struct volume_input *input,
                          struct error *err)
{
    const struct axial_extent seen = seen_extent(plan);
    struct placed_volume placed;

    if (volume_input_locate(input, &placed, err))
        return -1;
    if (plan->settings->data.mu_map_ends != MAP_ENDS_AUTO)
        return 0;

    const struct grid *grid = &placed.grid;
    const double low_mm = grid_face_mm(grid, 2, 0), high_mm = grid_face_mm(grid, 2, 1);
    const double shared_mm = fmin(high_mm, seen.high_mm) - fmax(low_mm, seen.low_mm);
    if (volume_has_corner_on_axis(grid))
        return settings_error(input->settings, input->field, err,
                              "%s has a corner on the scanner's axis, as with offsets of 0; to put "
                              "its middle at the scanner's, write { file = \"...\"; align = "
                              "\"centre-xyz\"; }. If it lies right, set data.mu_map_ends = \"air\"",
                              input->volume->file);
    if (plan->scan_count == 1 && volume_starts_in_middle(grid, 0) &&
        shared_mm < 0.7 * fmin(high_mm - low_mm, seen.high_mm - seen.low_mm))
        return settings_error(
            input->settings, input->field, err,
            "%s begins in the scanner's middle plane, as STIR's NIfTI files do; to "
            "put its middle there, write { file = \"...\"; align = \"centre\"; }. "
            "If it lies right, set data.mu_map_ends to \"repeat\" or \"air\"",
            input->volume->file);
    return 0;
}

int map_cover_check_further(const struct volume_input *input, const struct volume_setting *patient,
                            struct error *err)
{
    struct placed_volume placed;

    if (volume_input_locate(input, &placed, err))
        return -1;

    /* A next station may begin in the middle plane, but not beside a map that had to be centred. */
    const bool is_cornered = volume_has_corner_on_axis(&placed.grid);
    if (input->volume->align == ALIGN_AFFINE &&
        (is_cornered ||
         (patient->align != ALIGN_AFFINE && volume_starts_in_middle(&placed.grid, 0))))
        volume_input_doubt_origin(input, is_cornered);
    return 0;
}

/* Asks the bed that sees that plane best. */
static int body_goes_on(const struct plan *plan, const struct map_end *end, int side, bool *goes_on,
                        struct error *err)
{
    const struct scan *nearest = plan->scans;
    struct activity_extent extent;

    for (const struct scan *scan = plan->scans; scan < plan->scans + plan->scan_count; scan++)
        if (fabs(scan->placement.bed_shift_mm - end->z_mm) <
            fabs(nearest->placement.bed_shift_mm - end->z_mm))
            nearest = scan;
    if (support_find_activity(plan, nearest, &extent, err))
        return -1;
    *goes_on = map_end_is_false(
        end, activity_share_beyond(&extent, side, end->air_mm - nearest->placement.bed_shift_mm));
    return 0;
}

int map_cover_carry_on(const struct plan *plan, const struct volume_input *input,
                       struct affine_image *map, const struct mu_map *others, int count,
                       struct axial_extent *measured, struct pool *pool, struct error *err)
{
    const struct axial_extent seen = seen_extent(plan);
    const enum map_ends choice = ends_choice(plan);
    struct map_end ends[2];

    *measured = (struct axial_extent){-INFINITY, INFINITY};
    if (map_find_ends(map, ends, err))
        return -1;
    /* The upper end first, since the lower one renumbers the slices. */
    for (int side = 1; side >= 0; side--) {
        const struct map_end *end = &ends[side];
        const double reach_mm = side ? seen.high_mm : seen.low_mm;
        const double short_mm = (side ? 1 : -1) * (reach_mm - end->z_mm) + end->tilt_mm;
        bool goes_on = true;

        if (end->kind == MAP_END_CLEAR || short_mm <= 0)
            continue;
        for (int n = 0; n < count && goes_on; n++)
            goes_on = !map_end_is_continued(map, side, end, &others[n]);
        if (goes_on && choice != MAP_ENDS_REPEAT && body_goes_on(plan, end, side, &goes_on, err))
            return -1;
        if (goes_on && choice == MAP_ENDS_AIR)
            diagnostics_warn(
                input->diagnostics, "map-short", "data.mu_map_ends",
                "%s ends in tissue, and the scanner sees %.3g mm further, so the planes "
                "near that end come out too low; set data.mu_map_ends = \"repeat\"",
                input->volume->file, short_mm);
        if (!goes_on || choice == MAP_ENDS_AIR)
            continue;
        if (map_carry_on(map, side, end, reach_mm, pool, err))
            return -1;
        *(side ? &measured->high_mm : &measured->low_mm) = end->z_mm;
        diagnostics_note(input->diagnostics, "map-carried-on", "data.mu_map_ends",
                         "%s ends in tissue, so its %s slice is repeated over the %.3g mm that the "
                         "scanner sees beyond it",
                         input->volume->file, side ? "last" : "first", short_mm);
    }
    return 0;
}

/* `matter_mm` is where the tissue of all maps ends on that side. `least_filled_mm` is lowered to
 * the width of the activity beyond that. */
static int check_side(const struct plan *plan, const struct volume_input *input, int axis,
                      const struct map_side sides[2], int side, double matter_mm,
                      double *least_filled_mm, struct error *err)
{
    const double radius_mm = field_radius_mm(&plan->scans->model.geometry, &plan->scans->shape);
    const double outward = side ? 1 : -1, far_mm = radius_mm / 5;
    double most_filled_mm = 0;
    const bool is_cut = sides[side].touches_face || sides[side].is_flat;
    const bool is_off_axis = -outward * (sides[0].at_mm + sides[1].at_mm) / 2 > far_mm;

    for (int n = 0; n < plan->scan_count; n++) {
        struct activity_extent extent;

        if (support_find_activity(plan, &plan->scans[n], &extent, err))
            return -1;

        const double ends_mm[2] = {extent.low_mm[axis], extent.high_mm[axis]};
        const double beyond_mm = outward * (ends_mm[side] - sides[side].at_mm);
        const double behind_mm = outward * (ends_mm[1 - side] - sides[1 - side].at_mm);
        if (!isfinite(beyond_mm))
            continue;
        if (is_off_axis && beyond_mm > far_mm && behind_mm > far_mm)
            return settings_error(
                input->settings, input->field, err,
                "%s lies about %.0f mm beside the activity along %c; register it, or place the "
                "scanner with image.scanner_centre_from or image.scanner_centre_mm. If it lies "
                "right, set data.mu_map_ends = \"repeat\"",
                input->volume->file, (beyond_mm + behind_mm) / 2, "xy"[axis]);
        /* A round cut, or a trunk without its arms, looks like skin. Only the counts can tell. */
        const double filled_mm =
            activity_width_beyond_mm(&extent, axis, side, matter_mm, radius_mm / 12);
        most_filled_mm = fmax(most_filled_mm, filled_mm);
        /* Air that follows the tissue may be real, so it takes more evidence. */
        if (filled_mm > radius_mm / 8 ||
            (is_cut && beyond_mm > radius_mm / (sides[side].touches_face ? 16 : 6)))
            return settings_error(
                input->settings, input->field, err,
                "%s ends in tissue at a side, and the counts show activity %.0f mm beyond it along "
                "%c, so the image would be too low; give a map of the whole body's width, or "
                "accept that with data.mu_map_ends = \"repeat\"",
                input->volume->file, is_cut ? beyond_mm : filled_mm, "xy"[axis]);
    }
    *least_filled_mm = fmin(*least_filled_mm, most_filled_mm);
    return 0;
}

int map_cover_check_sides(const struct plan *plan, const struct volume_input *input,
                          const struct mu_map *map, const struct mu_map *others, int count,
                          struct error *err)
{
    double all_round_mm = INFINITY;

    for (int axis = 0; axis < 2 && ends_choice(plan) == MAP_ENDS_AUTO; axis++) {
        struct map_side sides[2], more[2];

        if (map_find_sides(map, axis, sides, err))
            return -1;
        if (sides[0].at_mm == sides[1].at_mm) {
            all_round_mm = 0;
            continue;
        }

        double low_mm = sides[0].at_mm, high_mm = sides[1].at_mm;
        for (int n = 0; n < count; n++) {
            if (map_find_sides(&others[n], axis, more, err))
                return -1;
            low_mm = fmin(low_mm, more[0].at_mm);
            high_mm = fmax(high_mm, more[1].at_mm);
        }
        if (check_side(plan, input, axis, sides, 0, low_mm, &all_round_mm, err) ||
            check_side(plan, input, axis, sides, 1, high_mm, &all_round_mm, err))
            return -1;
    }
    /* Four sides that agree need less evidence than one. */
    if (isinf(all_round_mm) ||
        all_round_mm < field_radius_mm(&plan->scans->model.geometry, &plan->scans->shape) / 20)
        return 0;
    return settings_error(input->settings, input->field, err,
                          "the counts show activity %.0f mm beyond %s on every side, so the image "
                          "would be too low; check its voxel size, give a map of the whole body's "
                          "width, or accept that with data.mu_map_ends = \"repeat\"",
                          all_round_mm, input->volume->file);
}

int map_cover_carry_on_sides(const struct plan *plan, const struct volume_input *input,
                             struct mu_map *map, const struct mu_map *others, int count,
                             struct pool *pool, struct error *err)
{
    if (ends_choice(plan) == MAP_ENDS_AIR)
        return 0;

    struct bed_activity *beds = pool_host(pool, plan->scan_count, sizeof *beds, err);
    const struct side_evidence evidence = {
        field_radius_mm(&plan->scans->model.geometry, &plan->scans->shape), beds, plan->scan_count,
        others, count};
    double added_mm = 0;

    for (int n = 0; beds && n < plan->scan_count; n++) {
        beds[n].z_mm = plan->scans[n].placement.bed_shift_mm;
        if (support_find_activity(plan, &plan->scans[n], &beds[n].extent, err))
            return -1;
    }
    if (!beds || map_carry_on_sides(map, &evidence, pool, &added_mm, err))
        return -1;
    if (added_mm > 0)
        diagnostics_note(
            input->diagnostics, "map-widened", "data.mu_map_ends",
            "%s cuts the body at a side, so its outline is carried on by up to %.0f mm",
            input->volume->file, added_mm);
    return 0;
}

int map_cover_check_image(const struct plan *plan, const struct volume_input *input,
                          struct axial_extent measured, struct error *err)
{
    const struct axial_extent seen = seen_extent(plan);
    const struct grid *grid = &plan->system.grid;
    const double beyond_mm = fmax(measured.low_mm - fmax(grid_face_mm(grid, 2, 0), seen.low_mm),
                                  fmin(grid_face_mm(grid, 2, 1), seen.high_mm) - measured.high_mm);

    if (beyond_mm <= trusted_mm || ends_choice(plan) != MAP_ENDS_AUTO)
        return 0;
    return settings_error(input->settings, input->field, err,
                          "%s ends in tissue, and the image goes on for %.0f mm; give a longer map "
                          "or a shorter image, or set data.mu_map_ends = \"repeat\" to take its "
                          "last slice for the rest",
                          input->volume->file, beyond_mm);
}
