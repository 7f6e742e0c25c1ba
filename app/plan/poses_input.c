#include "app/plan/poses_input.h"

/* A head seldom turns further in a scanner, or leaves its middle by more than the first distance.
 * It never does by the second. */
static const double most_rad = 0.6, usual_mm = 50, most_mm = 200;
/* A head turns about its neck or the pillow, so a turn of over `wide_rad` shifts it by more than
 * this. Tenths of a degree that are read as radians do not. */
static const double wide_rad = 0.2, least_mm_per_rad = 10;
/* No tracker tells translations that all lie in this range, but in metres they are usual. */
static const double metres[2] = {1e-3, 0.1};
/* So many rows at even intervals, or at any, are a recording and not a list of moves. */
static const int even_rows = 5, many_rows = 50;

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

/* The interval, within a tenth, of two thirds of the rows; or 0. The rest may be dropouts. */
static double sampling_interval_s(const struct pose_table *table)
{
    const struct pose_row *rows = table->rows;
    const int stride = (int)divide_up(table->count, 16);

    for (int tried = 1; tried < table->count; tried += stride) {
        const double interval_s = rows[tried].onset_s - rows[tried - 1].onset_s;
        int alike = 0;

        for (int n = 1; n < table->count; n++)
            alike += fabs(rows[n].onset_s - rows[n - 1].onset_s - interval_s) <= 0.1 * interval_s;
        if (3 * alike >= 2 * (table->count - 1))
            return interval_s;
    }
    return 0;
}

/* The longest that the last row can hold, if the file is whole and in seconds. */
static double longest_hold_s(const struct pose_table *table)
{
    const double interval_s = table->count >= even_rows ? sampling_interval_s(table) : 0;

    if (interval_s > 0)
        return 1.5 * interval_s;
    /* Onsets in minutes end within a sixtieth of the scan. */
    return (table->count >= many_rows ? 2 : 50) * longest_row_s(table);
}

static int check_end(const struct planning *planning, const struct scan *scan,
                     const struct pose_table *table, struct error *err)
{
    const struct settings *s = planning->settings;
    const int64_t end_ms = min_int64(framed(scan).end_ms, scan->clock.recorded.end_ms);
    const double end_s = on_frames_clock_s(scan, end_ms);
    const double last_s = table->rows[table->count - 1].onset_s, held_s = end_s - last_s;
    double frame_s = end_s - on_frames_clock_s(scan, framed(scan).start_ms);

    for (const struct frame *frame = scan->frames.items;
         frame < scan->frames.items + scan->frames.count; frame++)
        if (frame->start_ms < end_ms && frame->end_ms >= end_ms)
            frame_s = (double)(end_ms - frame->start_ms) / 1e3;
    /* So little of the last frame cannot blur it. */
    if (table->count == 1 || held_s <= fmax(1, 0.02 * frame_s))
        return 0;
    if (held_s > longest_hold_s(table))
        return settings_error(
            s, &s->motion.rigid, err,
            "%s is shorter than the scan: its last onset is %.10g s, and the scan ends at %.10g s. "
            "Onsets must be in seconds. End the frames where the poses end, or set this to "
            "\"estimate\". If the last pose does hold to the end, repeat it with the onset %.10g",
            s->motion.rigid, last_s, end_s, end_s);
    if (held_s > longest_row_s(table))
        diagnostics_note(planning->diagnostics, "last-pose-holds", "motion.rigid",
                         "%s has no move after %.10g s, so its last pose holds until the scan ends "
                         "at %.10g s",
                         s->motion.rigid, last_s, end_s);
    return 0;
}

/* The onset of the first row that differs from the one before; or -INFINITY. */
static double first_move_s(const struct pose_table *table)
{
    for (int n = 1; n < table->count; n++)
        for (int k = 0; k < POSE_PARAMETERS; k++)
            if (table->rows[n].values[k] != table->rows[0].values[k])
                return table->rows[n].onset_s;
    return -INFINITY;
}

static int check_times(const struct planning *planning, const struct scan *scan,
                       const struct pose_table *table, struct error *err)
{
    const struct settings *s = planning->settings;
    const char *const *path = &s->motion.rigid;
    const double start_s = on_frames_clock_s(scan, framed(scan).start_ms);
    const double end_s = on_frames_clock_s(scan, framed(scan).end_ms);
    const double first_s = table->rows[0].onset_s, last_s = table->rows[table->count - 1].onset_s;
    const double scan_s =
        fmax(scan->events ? listmode_span_s(listmode_summary(scan->events)) : 0, end_s - start_s);

    if (last_s - first_s > 30 * scan_s ||
        (first_s <= start_s + 1 && first_move_s(table) > start_s + 2 * scan_s))
        return settings_error(
            s, path, err,
            "the onsets of %s span %.10g, but the scan lasts %.10g s; they must be "
            "in seconds, not in ms. If they are, remove the rows of other times",
            *path, last_s - first_s, scan_s);
    if (first_s > start_s + 1)
        return settings_error(
            s, path, err,
            "the poses of %s start at %.10g s, after the scan, which lasts from "
            "%.10g to %.10g s on the clock of frames.start_s; count the onsets on "
            "that clock, or add a row for the start",
            *path, first_s, start_s, end_s);
    return check_end(planning, scan, table, err);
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
    const double *centre_mm = scan->placement.scanner_centre_mm;
    const double shift_mm = largest_shift_mm(table, centre_mm);
    const struct axial_extent rings = scanner_axial_extent(&scan->model.geometry);
    /* A head at the end of a long scanner swings its middle round. */
    const double swing_mm = fmin(angle, 2) * (rings.high_mm - rings.low_mm) / 2;
    /* Translations also bring back a head that is turned about a distant origin. */
    const double return_m = 2e-3 * angle * hypot(hypot(centre_mm[0], centre_mm[1]), centre_mm[2]);
    const bool is_length_said = motion->length_unit != POSE_LENGTHS_UNSAID;
    const bool turns_on_the_spot =
        angle > wide_rad && length > metres[1] + return_m && length < least_mm_per_rad * angle;

    if (motion->angle_unit == POSE_ANGLES_UNSAID && (angle > most_rad || turns_on_the_spot))
        return settings_error(s, &motion->angle_unit, err,
                              "%s has an angle of %g, which as radians is more than a head turns "
                              "with such translations; set this to \"degrees\", or confirm "
                              "\"radians\"",
                              motion->rigid, angle);
    if (!is_length_said && length > metres[0] && length < metres[1] + return_m)
        return settings_error(s, &motion->length_unit, err,
                              "the largest translation in %s is %g, which looks like metres; set "
                              "this to \"m\", or confirm \"mm\"",
                              motion->rigid, length);
    if (shift_mm > (is_length_said ? most_mm : usual_mm) + swing_mm)
        return settings_error(
            s, &motion->rigid, err,
            "%s moves the middle of the image by %.0f mm; its translations must be "
            "in mm, and its rotations about the origin of the image's coordinates%s",
            motion->rigid, shift_mm,
            shift_mm > most_mm + swing_mm
                ? ""
                : ". Confirm that with motion.length_unit = \"mm\", or name the file's unit there");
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
    /* This row shows a reader that the table is whole. */
    if (table->count > 1 && end_s > table->rows[table->count - 1].onset_s) {
        table->rows[table->count] = table->rows[table->count - 1];
        table->rows[table->count++].onset_s = end_s;
    }
    return 0;
}
