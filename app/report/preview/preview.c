#include "app/report/preview/preview.h"

#include "app/report/preview/chart.h"

#include <string.h>

enum {
    WIDTH = 1200,
    TALLEST_PLANE = 560,
    MARGIN = 12,
    SIDE = 18, /* beside a plane, for a letter */
    TITLE = 22,
    SCALES = 78,
    CHART = 170,
    MOST_FRAMES = 10,
    PLANES = 4,
};

struct plane {
    const char *name;
    int axes[2]; /* to the right, and down */
    bool is_projection;
    const char *sides; /* left, right, top and bottom */
};

static const struct plane planes[PLANES] = {
    {"Transaxial", {0, 1}, false, "RLAP"},
    {"Coronal", {0, 2}, false, "RLHF"},
    {"Sagittal", {1, 2}, false, "APHF"},
    {"Maximum intensity", {0, 2}, true, "RLHF"},
};

struct preview {
    const struct result *result;
    const char *units;
    struct volume mean; /* of the frames */
    struct preview_view view;
    double extent_mm[3], pixels_per_mm;
    cairo_t *canvas;
    struct pool pool;
    struct error *err;
};

/* Of a frame; NaN if the sidecar lacks it. */
static double frame_number(const struct result *result, const char *name, int frame)
{
    const json_t *number = json_array_get(json_object_get(result->sidecar, name), (size_t)frame);

    return json_is_number(number) ? json_number_value(number) : NAN;
}

/* Frames count by their durations, since the short ones are mostly noise. */
static int average_frames(struct preview *p)
{
    const struct volume *volume = &p->result->volume;

    p->mean = *volume;
    p->mean.frames = 1;
    if (volume->frames == 1)
        return 0;

    double *weights = pool_host(&p->pool, volume->frames, sizeof *weights, p->err);
    p->mean.values = pool_host(&p->pool, volume_voxels(volume), sizeof(float), p->err);
    if (p->pool.failed)
        return -1;
    for (int n = 0; n < volume->frames; n++)
        weights[n] = fmax(frame_number(p->result, "FrameDuration", n), 1e-6);
    volume_average_frames(volume, weights, p->mean.values);
    return 0;
}

static void draw_sides(cairo_t *canvas, struct box box, const char *sides)
{
    const double middle_x = box.left + box.width / 2, middle_y = box.top + box.height / 2;

    canvas_ink(canvas, ink_orange);
    canvas_text(canvas, box.left - SIDE / 2.0, middle_y, 0.5, "%c", sides[0]);
    canvas_text(canvas, box.left + box.width + SIDE / 2.0, middle_y, 0.5, "%c", sides[1]);
    canvas_text(canvas, middle_x, box.top - SIDE / 2.0, 0.5, "%c", sides[2]);
    canvas_text(canvas, middle_x, box.top + box.height + SIDE / 2.0, 0.5, "%c", sides[3]);
}

static int draw_plane(struct preview *p, const struct plane *plane, struct box box)
{
    const int across = 3 - plane->axes[0] - plane->axes[1];
    const double *affine = p->mean.affine[across];
    struct slice slice;

    if (preview_cut(&p->mean, NULL, &p->view, plane->axes, plane->is_projection, &p->pool, &slice,
                    p->err))
        return -1;
    canvas_slice(p->canvas, box, &slice,
                 plane->is_projection ? p->view.projection_scale : p->view.scale);
    if (p->result->outline && !plane->is_projection) {
        if (preview_cut(&p->mean, p->result->outline, &p->view, plane->axes, false, &p->pool,
                        &slice, p->err))
            return -1;
        canvas_ink(p->canvas, ink_blue);
        canvas_outline(p->canvas, box, &slice);
    }
    draw_sides(p->canvas, box, plane->sides);
    canvas_ink(p->canvas, ink_text);
    if (plane->is_projection)
        canvas_text(p->canvas, box.left + box.width / 2, MARGIN + 6, 0.5, "%s", plane->name);
    else
        canvas_text(p->canvas, box.left + box.width / 2, MARGIN + 6, 0.5, "%s, %c = %.0f mm",
                    plane->name, "xyz"[across],
                    round(affine[across] * p->view.cut[across] + affine[3]) + 0.0);
    return 0;
}

/* The same for all planes. */
static double choose_pixels_per_mm(const double extent_mm[3])
{
    return fmin((WIDTH - 2 * MARGIN - 2 * PLANES * SIDE) / (3 * extent_mm[0] + extent_mm[1]),
                TALLEST_PLANE / fmax(extent_mm[1], extent_mm[2]));
}

static double pixels_along(const struct preview *p, int axis)
{
    return fmax(1, round(p->pixels_per_mm * p->extent_mm[axis]));
}

static int draw_planes(struct preview *p, double height)
{
    const double gap = (WIDTH - 2 * MARGIN - 3 * pixels_along(p, 0) - pixels_along(p, 1)) / PLANES;
    double left = MARGIN + gap / 2;

    for (const struct plane *plane = planes; plane < planes + PLANES; plane++) {
        const double width = pixels_along(p, plane->axes[0]), own = pixels_along(p, plane->axes[1]);

        if (draw_plane(
                p, plane,
                (struct box){round(left), round(MARGIN + TITLE + (height - own) / 2), width, own}))
            return -1;
        left += width + gap;
    }
    return 0;
}

static void draw_scales(struct preview *p, double top)
{
    const double ruler_mm = round_down_to_tick(150 / p->pixels_per_mm), ruler_left = 620;
    const double ruler_right = ruler_left + ruler_mm * p->pixels_per_mm, note_y = top + 56;

    canvas_grey_bar(p->canvas, (struct box){MARGIN + SIDE, top + 8, 420, 12}, p->view.scale,
                    p->units);
    canvas_grey_bar(p->canvas, (struct box){WIDTH - 320, top + 8, 220, 12},
                    p->view.projection_scale, p->units);
    canvas_line(p->canvas, ruler_left, top + 14, ruler_right, top + 14);
    canvas_line(p->canvas, ruler_left, top + 10, ruler_left, top + 19);
    canvas_line(p->canvas, ruler_right, top + 10, ruler_right, top + 19);
    canvas_text(p->canvas, (ruler_left + ruler_right) / 2, top + 33, 0.5, "%g mm", ruler_mm);
    canvas_text(p->canvas, MARGIN + SIDE, note_y, 0, "%sMaximum %.*g",
                p->result->volume.frames > 1 ? "Mean of the frames. " : "",
                p->view.maximum >= 1e4 ? 9 : 4,
                p->view.maximum >= 1e4 ? roundf(p->view.maximum) : p->view.maximum);
    canvas_ink(p->canvas, ink_blue);
    if (p->result->outline)
        canvas_text(p->canvas, WIDTH / 2.0 - 60, note_y, 0.5, "Outline of the attenuation map");
    canvas_ink(p->canvas, ink_orange);
    if (p->result->sides_are_assumed)
        canvas_text(p->canvas, WIDTH - MARGIN - SIDE, note_y, 1,
                    "Position not given: sides are for head first, supine");
}

static struct box frame_box(const struct preview *p, int place, double top)
{
    const double pitch = (double)(WIDTH - 2 * MARGIN) / MOST_FRAMES;
    const double pixels_per_mm = (pitch - 4) / fmax(p->extent_mm[0], p->extent_mm[1]);

    return (struct box){round(MARGIN + place * pitch), top, ceil(pixels_per_mm * p->extent_mm[0]),
                        ceil(pixels_per_mm * p->extent_mm[1])};
}

static int draw_frames(struct preview *p, double top)
{
    const struct volume *volume = &p->result->volume;
    const int count = min_int(volume->frames, MOST_FRAMES);

    canvas_ink(p->canvas, ink_text);
    canvas_text(p->canvas, MARGIN, top + 8, 0, "%d of %d frames, in the planes' grey scale", count,
                volume->frames);
    for (int n = 0; n < count; n++) {
        const int index = (int)lround(n * (volume->frames - 1.0) / (count - 1));
        const double start_s = frame_number(p->result, "FrameTimesStart", index);
        const struct box box = frame_box(p, n, top + TITLE);
        struct volume frame = p->mean;
        struct slice slice;

        frame.values = volume->values + index * volume_voxels(volume);
        if (preview_cut(&frame, NULL, &p->view, planes->axes, false, &p->pool, &slice, p->err))
            return -1;
        canvas_slice(p->canvas, box, &slice, p->view.scale);
        canvas_text(p->canvas, box.left + box.width / 2, box.top + box.height + 10, 0.5,
                    "%d: %.5g s", index + 1, start_s);
    }
    return 0;
}

static int draw_count_rates(struct preview *p, double top)
{
    static const char *const members[] = {"Counts", "Randoms", "Scatter"};
    const json_t *parts = p->result->frames;
    const int count = (int)json_array_size(parts);
    struct chart_curve curves[] = {{.name = "prompts", .ink = ink_text},
                                   {.name = "randoms", .ink = ink_orange},
                                   {.name = "scatter", .ink = ink_green}};

    for (int k = 0; k < COUNT_OF(curves); k++) {
        struct chart_step *steps = pool_host(&p->pool, count, sizeof *steps, p->err);

        if (!steps)
            return -1;
        for (int n = 0; n < count; n++) {
            const json_t *part = json_array_get(parts, (size_t)n);
            const double duration_s = result_number_at(part, "Duration");

            steps[n] = (struct chart_step){result_number_at(part, "Start"), duration_s,
                                           result_number_at(part, members[k]) / duration_s / 1000};
        }
        curves[k].steps = steps;
        curves[k].count = count;
    }
    chart_draw(p->canvas, (struct box){MARGIN, top, WIDTH - 2 * MARGIN, CHART},
               "Count rates, in thousands a second", curves, COUNT_OF(curves));
    return 0;
}

/* Translations on the left, and rotations on the right. */
static int draw_motion(struct preview *p, double top)
{
    static const char *const titles[] = {"Shift of the head's centre, in mm", "Turn, in degrees"};
    const struct result *result = p->result;
    const double width = (WIDTH - 3 * MARGIN) / 2.0;

    for (int side = 0; side < 2; side++) {
        struct chart_curve curves[] = {{.name = side ? "about R" : "to R", .ink = ink_orange},
                                       {.name = side ? "about A" : "to A", .ink = ink_green},
                                       {.name = side ? "about S" : "to S", .ink = ink_blue}};

        for (int axis = 0; axis < 3; axis++) {
            struct chart_step *steps =
                pool_host(&p->pool, result->pose_count, sizeof *steps, p->err);

            if (!steps)
                return -1;
            for (int n = 0; n < result->pose_count; n++) {
                const struct result_pose *pose = &result->poses[n];

                steps[n] =
                    (struct chart_step){pose->start_s, pose->end_s - pose->start_s,
                                        pose->values[3 * side + axis] * (side ? 180 / M_PI : 1)};
            }
            curves[axis].steps = steps;
            curves[axis].count = result->pose_count;
        }
        chart_draw(p->canvas, (struct box){MARGIN + side * (width + MARGIN), top, width, CHART},
                   titles[side], curves, COUNT_OF(curves));
    }
    return 0;
}

static int draw(struct preview *p)
{
    const bool is_dynamic = p->result->volume.frames > 1;

    for (int axis = 0; axis < 3; axis++)
        p->extent_mm[axis] =
            (p->view.last[axis] - p->view.first[axis] + 1) * volume_voxel_mm(&p->mean, axis);
    p->pixels_per_mm = choose_pixels_per_mm(p->extent_mm);

    const double planes_height = fmax(pixels_along(p, 1), pixels_along(p, 2)) + 2 * SIDE;
    const double scales_top = MARGIN + TITLE + planes_height, frames_top = scales_top + SCALES;
    const double chart_top = frames_top + 2 * TITLE + frame_box(p, 0, 0).height + MARGIN;
    const double motion_top = is_dynamic ? chart_top + CHART + MARGIN : frames_top;
    const bool has_motion = p->result->pose_count > 0;

    p->canvas = canvas_create(WIDTH, (int)(motion_top + (has_motion ? CHART + MARGIN : 0)));
    if (draw_planes(p, planes_height) || (has_motion && draw_motion(p, motion_top)))
        return -1;
    draw_scales(p, scales_top);
    if (!is_dynamic)
        return 0;
    return draw_frames(p, frames_top) ? -1 : draw_count_rates(p, chart_top);
}

int preview_draw(const struct result *result, struct pool *pool, struct picture *picture,
                 int *plane, struct error *err)
{
    const char *units = json_string_value(json_object_get(result->sidecar, "Units"));
    struct preview p = {.result = result, .units = units ? units : "", .err = err};
    int rc = average_frames(&p);

    if (strcmp(p.units, "g/mL") == 0)
        p.units = "SUV";
    if (rc == 0) {
        p.view = preview_choose(&p.mean, result->outline);
        *plane = p.view.cut[2];
        rc = draw(&p);
    }
    if (rc == 0)
        rc = canvas_finish(p.canvas, pool, picture, err);
    else
        cairo_destroy(p.canvas);
    pool_release(&p.pool);
    return rc;
}
