#include "app/report/preview/chart.h"

struct axes {
    struct box box; /* inside them */
    double first_s, last_s, low, high;
};

static double x_of(const struct axes *axes, double time_s)
{
    return axes->box.left +
           axes->box.width * (time_s - axes->first_s) / (axes->last_s - axes->first_s);
}

static double y_of(const struct axes *axes, double value)
{
    return axes->box.top + axes->box.height * (axes->high - value) / (axes->high - axes->low);
}

static void draw_axes(cairo_t *canvas, const struct axes *axes)
{
    const struct box *box = &axes->box;
    const double step = round_down_to_tick((axes->high - axes->low) / 2);
    const double step_s = round_down_to_tick((axes->last_s - axes->first_s) / 5);
    const double first = ceil(axes->low / step), first_time = ceil(axes->first_s / step_s);

    for (int n = 0; n < 20 && (first + n) * step <= axes->high; n++) {
        const double y = y_of(axes, (first + n) * step);

        canvas_ink(canvas, ink_faint);
        canvas_line(canvas, box->left, y, box->left + box->width, y);
        canvas_ink(canvas, ink_text);
        canvas_text(canvas, box->left - 6, y, 1, "%g", (first + n) * step + 0.0);
    }
    for (int n = 0; n < 20 && (first_time + n) * step_s <= axes->last_s; n++) {
        const double x = x_of(axes, (first_time + n) * step_s);

        canvas_line(canvas, x, box->top + box->height, x, box->top + box->height + 4);
        canvas_text(canvas, x, box->top + box->height + 13, 0.5, "%g s",
                    (first_time + n) * step_s + 0.0);
    }
}

/* Returns whether there was anything to draw. */
static bool draw_curve(cairo_t *canvas, const struct axes *axes, const struct chart_curve *curve)
{
    double end_x = NAN;

    for (const struct chart_step *step = curve->steps; step < curve->steps + curve->count; step++) {
        if (!isfinite(step->value))
            continue;

        const double x = x_of(axes, step->start_s), y = y_of(axes, step->value);
        (fabs(x - end_x) < 1 ? cairo_line_to : cairo_move_to)(canvas, x, y);
        end_x = x_of(axes, step->start_s + step->duration_s);
        cairo_line_to(canvas, end_x, y);
    }
    cairo_set_line_width(canvas, 1.5);
    cairo_stroke(canvas);
    cairo_set_line_width(canvas, 1);
    return !isnan(end_x);
}

void chart_draw(cairo_t *canvas, struct box box, const char *title,
                const struct chart_curve *curves, int count)
{
    struct axes axes = {.box = {box.left + 56, box.top + 24, box.width - 86, box.height - 48},
                        .first_s = INFINITY,
                        .last_s = -INFINITY};
    double legend_x = box.left + box.width;

    for (int n = 0; n < count; n++)
        for (int k = 0; k < curves[n].count; k++) {
            const struct chart_step *step = &curves[n].steps[k];

            if (!isfinite(step->value))
                continue;
            axes.first_s = fmin(axes.first_s, step->start_s);
            axes.last_s = fmax(axes.last_s, step->start_s + step->duration_s);
            axes.low = fmin(axes.low, 1.05 * step->value);
            axes.high = fmax(axes.high, 1.05 * step->value);
        }
    if (!(axes.last_s > axes.first_s))
        return;
    if (axes.high == axes.low)
        axes.high = 1;
    canvas_ink(canvas, ink_text);
    canvas_text(canvas, box.left, box.top + 8, 0, "%s", title);
    draw_axes(canvas, &axes);
    for (int n = count - 1; n >= 0; n--) {
        canvas_ink(canvas, curves[n].ink);
        if (draw_curve(canvas, &axes, &curves[n])) {
            canvas_text(canvas, legend_x, box.top + 8, 1, "%s", curves[n].name);
            legend_x -= 100;
        }
    }
}
