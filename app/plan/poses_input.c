#include "app/plan/poses_input.h"

/* No head turns further in a scanner, or leaves its middle by more. */
static const double most_rad = 0.6, most_mm = 200;
/* No tracker tells translations that all lie in this range, but in metres they are usual. */
static const double metres[2] = {1e-3, 0.1};
/* So many rows are a recording, which would have gone on to the end. */
static const int recording_rows = 8;

static double on_frames_clock_s(const struct scan *scan, int64_t time_ms)
{
    return (double)(time_ms - scan->clock.frames_zero_ms) / 1e3;
}

/* What the frames hold. */
static struct interval framed(const struct scan *scan)
{
    struct interval all = {INT64_MAX, INT64_MIN};

    for (const struct frame *frame = scan->frames.items;
         frame < scan->frames.items + scan->frames.count; frame++)
        if (frame->end_ms > frame->start_ms)
            all = (struct interval){min_int64(all.start_ms, frame->start_ms),
                                    max_int64(all.end_ms, frame->end_ms)};
    return all.end_ms > all.start_ms ? all : scan->clock.recorded;
}

static double longest_row_s(const struct pose_table *table)
{
    double longest_s = 0;

    for (int n = 1; n < table->count; n++)
        longest_s = fmax(longest_s, table->rows[n].onset_s - table->rows[n - 1].onset_s);
    return longest_s;
}

/* How long the last row holds, over the longest of the others; 0 for a small part of the scan. */
static double last_row_ratio(const struct pose_table *table, double start_s, double end_s)
{
    const double held_s = end_s - table->rows[table->count - 1].onset_s;

    return table->count > 1 && held_s > 0.02 * (end_s - start_s) ? held_s / longest_row_s(table)
                                                                 : 0;
}

static int check_times(const struct planning *planning, const struct scan *scan,
                       const struct pose_table *table, struct error *err)
{
    const struct settings *s = planning->settings;
    const char *const *path = &s->motion.rigid;
    const double start_s = on_frames_clock_s(scan, framed(scan).start_ms);
    const double end_s = on_frames_clock_s(scan, framed(scan).end_ms);
    const double first_s = table->rows[0].onset_s, last_s = table->rows[table->count - 1].onset_s;
    const double scan_s = scan->events ? listmode_span_s(listmode_summary(scan->events)) : 0;
    const double ratio = last_row_ratio(table, start_s, end_s);

    if (last_s - first_s > 30 * fmax(scan_s, end_s - start_s))
        return settings_error(
            s, path, err,
            "the onsets of %s span %.10g, but the scan lasts %.10g s; they must be "
            "in seconds, not in ms. If they are, remove the rows of other times",
            *path, last_s - first_s, fmax(scan_s, end_s - start_s));
    if (first_s > start_s + 1)
        return settings_error(
            s, path, err,
            "the poses of %s start at %.10g s, after the scan, which lasts from "
            "%.10g to %.10g s on the clock of frames.start_s; count the onsets on "
            "that clock, or add a row for the start",
            *path, first_s, start_s, end_s);
    if (ratio > (table->count >= recording_rows ? 5 : 50))
        return settings_error(
            s, path, err,
            "%s is shorter than the scan: its last onset is %.10g s, and the scan "
            "ends at %.10g s. Onsets must be in seconds. If the last pose does hold "
            "to the end, repeat it in a row with that onset",
            *path, last_s, end_s);
    if (ratio > 2)
        diagnostics_warn(
            planning->diagnostics, "poses-end-early", "motion.rigid",
            "%s may be shorter than the scan: its last pose is taken to hold from %.10g "
            "to %.10g s. A row with the latter onset confirms that",
            *path, last_s, end_s);
    return 0;
}

static double largest_value(const struct pose_table *table, int first)
{
    double largest = 0;

    for (int n = 0; n < table->count; n++)
        for (int k = first; k < first + 3; k++)
            largest = fmax(largest, fabs(table->rows[n].values[k]));
    return largest;
}

static double largest_shift_mm(const struct pose_table *table, const double point_mm[3])
{
    double largest_mm = 0;

    for (int n = 0; n < table->count; n++) {
        const struct pose pose = pose_of_parameters(table->rows[n].values, NULL);
        double moved_mm[3];

        pose_apply(&pose, point_mm, moved_mm);
        largest_mm =
            fmax(largest_mm, hypot(hypot(moved_mm[0] - point_mm[0], moved_mm[1] - point_mm[1]),
                                   moved_mm[2] - point_mm[2]));
    }
    return largest_mm;
}

/* A unit that the settings name is believed. */
static int check_units(const struct settings *s, const struct scan *scan,
                       const struct pose_table *table, struct error *err)
{
    const struct motion_settings *motion = &s->motion;
    const double length = largest_value(table, 0), angle = largest_value(table, 3);
    const double shift_mm = largest_shift_mm(table, scan->placement.scanner_centre_mm);
    const struct axial_extent rings = scanner_axial_extent(&scan->model.geometry);

    if (motion->angle_unit == POSE_ANGLES_UNSAID && angle > most_rad)
        return settings_error(s, &motion->angle_unit, err,
                              "%s has an angle of %g, which as radians is more than a head turns; "
                              "set this to \"degrees\", or confirm \"radians\"",
                              motion->rigid, angle);
    if (motion->length_unit == POSE_LENGTHS_UNSAID && length > metres[0] && length < metres[1])
        return settings_error(s, &motion->length_unit, err,
                              "the largest translation in %s is %g, which looks like metres; set "
                              "this to \"m\", or confirm \"mm\"",
                              motion->rigid, length);
    /* A head at the end of a long scanner swings its middle round. */
    if (shift_mm > most_mm + fmin(angle, 2) * (rings.high_mm - rings.low_mm) / 2)
        return settings_error(
            s, &motion->rigid, err,
            "%s moves the middle of the image by %.0f mm; its translations must be "
            "in mm, and its rotations about the origin of the image's coordinates",
            motion->rigid, shift_mm);
    return 0;
}

int poses_input_read(const struct planning *planning, const struct scan *scan,
                     struct pose_table *table, struct error *err)
{
    static const double unit_mm[] = {1, 1, 10, 1000}, unit_rad[] = {1, 1, M_PI / 180};
    const struct settings *s = planning->settings;

    if (poses_read(s->motion.rigid, planning->pool, table, err))
        return settings_context(s, &s->motion.rigid, err);
    for (int n = 0; n < table->count; n++)
        for (int k = 0; k < POSE_PARAMETERS; k++)
            table->rows[n].values[k] *=
                k < 3 ? unit_mm[s->motion.length_unit] : unit_rad[s->motion.angle_unit];
    return check_units(s, scan, table, err) ? -1 : check_times(planning, scan, table, err);
}

int poses_to_track(const struct pose_table *table, const struct scan *scan, struct pool *pool,
                   struct track *track, struct error *err)
{
    const struct pose axes = placement_axes(&scan->placement);

    if (track_allocate(table->count, pool, track, err))
        return -1;
    track->count = 0;
    for (const struct pose_row *row = table->rows; row < table->rows + table->count; row++) {
        const int64_t onset_ms = scan->clock.frames_zero_ms + llround(1e3 * row->onset_s);

        /* Rows before and after the recording must not widen what is computed. */
        if (track->count > 0 && onset_ms >= scan->clock.recorded.end_ms)
            break;
        if (track->count > 0 && (onset_ms <= scan->clock.recorded.start_ms ||
                                 onset_ms == track->onsets_ms[track->count - 1]))
            track->count--;
        track->onsets_ms[track->count] = onset_ms;
        track->poses[track->count++] = pose_in_axes(pose_of_parameters(row->values, NULL), axes);
    }
    return 0;
}

int poses_of_track(const struct track *track, const struct scan *scan, struct pool *pool,
                   struct pose_table *table, struct error *err)
{
    const struct pose axes = pose_invert(placement_axes(&scan->placement));
    const double end_s = on_frames_clock_s(scan, scan->clock.recorded.end_ms);

    *table = (struct pose_table){pool_host(pool, track->count + 1, sizeof *table->rows, err),
                                 track->count};
    if (!table->rows)
        return -1;
    for (int n = 0; n < track->count; n++) {
        const struct pose pose = pose_in_axes(track->poses[n], axes);
        struct pose_row *row = &table->rows[n];

        row->onset_s = on_frames_clock_s(scan, track->onsets_ms[n]);
        pose_parameters(&pose, NULL, row->values);
        for (int k = 0; k < POSE_PARAMETERS; k++)
            row->values[k] = round(row->values[k] * (k < 3 ? 1e4 : 1e7)) / (k < 3 ? 1e4 : 1e7);
    }
    if (last_row_ratio(table, table->rows->onset_s, end_s) > 2) {
        table->rows[table->count] = table->rows[table->count - 1];
        table->rows[table->count++].onset_s = end_s;
    }
    return 0;
}
