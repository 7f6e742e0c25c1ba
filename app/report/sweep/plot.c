#include "app/report/sweep/plot.h"

#include "app/report/sweep/markup.h"

enum {
    WIDTH = 520,
    HEIGHT = 330,
    LEFT = 88,
    RIGHT = WIDTH - 24,
    TOP = 14,
    BOTTOM = HEIGHT - 48,
    MAX_LEGEND = 16,
    MAX_NUMBERED = 40,
};

const char plot_style[] = ".plot{margin:0;width:520px;max-width:100%}"
                          ".plot figcaption{font-weight:600}"
                          ".plot svg{width:100%;font-size:12px}"
                          ".plot text{fill:#333}.plot line{stroke:#e4e4e4}"
                          ".legend{font-size:12px;overflow-wrap:anywhere}"
                          ".legend span{display:inline-block;margin-right:1em}";

/* In the units of the drawing: the logarithm on a logarithmic axis. */
struct scale {
    bool logarithmic;
    double low, high, step;
    double offset; /* is taken off the tick labels, when they would differ only in late digits */
    int first_pixel, last_pixel;
};

static double drawn_value(const struct scale *scale, double value)
{
    return scale->logarithmic ? log10(value) : value;
}

static double pixel(const struct scale *scale, double drawn)
{
    return scale->first_pixel + (scale->last_pixel - scale->first_pixel) * (drawn - scale->low) /
                                    (scale->high - scale->low);
}

static bool is_drawn(const struct scale *x, const struct scale *y, const struct plot_point *point)
{
    return isfinite(drawn_value(x, point->x)) && isfinite(drawn_value(y, point->y));
}

static double bar_end(const struct scale *scale, double value, double error, int side)
{
    const double end = drawn_value(scale, value + side * error);

    return isfinite(end) ? end : drawn_value(scale, value);
}

/* Widens the range of the data by a margin, and picks round ticks. */
static void choose_ticks(struct scale *scale, bool whole)
{
    const double size = fmax(fabs(scale->low), fabs(scale->high));
    double span = scale->high - scale->low;
    const bool flat = !(span > 1e-12 * size);
    double margin = flat ? (size > 0 ? 0.1 * size : 1) : 0.06 * span;

    if (scale->logarithmic)
        margin = fmax(0.06 * span, (1.1 - span) / 2); /* so that a power of ten is in sight */
    scale->low -= margin;
    scale->high += margin;
    span = scale->high - scale->low;

    const double power = pow(10, floor(log10(span / 7))), rough = span / 7 / power;
    scale->step = power * (rough <= 1 ? 1 : rough <= 2 ? 2 : rough <= 5 ? 5 : 10);
    if (whole || scale->logarithmic)
        scale->step = fmax(scale->step, 1);
    if (!scale->logarithmic && size > (size < 1e6 ? 1e4 : 50) * scale->step)
        scale->offset = round(scale->high / (10 * scale->step)) * 10 * scale->step;
}

/* Returns how many points there are to draw. */
static int fit_scales(const struct plot *plot, struct scale *x, struct scale *y)
{
    bool whole_x = true;
    int count = 0;

    *x = (struct scale){plot->x.logarithmic, INFINITY, -INFINITY, 0, 0, LEFT, RIGHT};
    *y = (struct scale){plot->y.logarithmic, INFINITY, -INFINITY, 0, 0, BOTTOM, TOP};
    for (int s = 0; s < plot->series_count; s++) {
        for (int n = 0; n < plot->series[s].count; n++) {
            const struct plot_point *point = &plot->series[s].points[n];

            if (!is_drawn(x, y, point))
                continue;
            x->low = fmin(x->low, bar_end(x, point->x, point->x_error, -1));
            x->high = fmax(x->high, bar_end(x, point->x, point->x_error, 1));
            y->low = fmin(y->low, bar_end(y, point->y, point->y_error, -1));
            y->high = fmax(y->high, bar_end(y, point->y, point->y_error, 1));
            whole_x &= point->x == rint(point->x);
            count++;
        }
    }
    if (count > 0) {
        choose_ticks(x, whole_x);
        choose_ticks(y, false);
    }
    return count;
}

static void write_axis(FILE *stream, const struct scale *scale, const char *label, bool vertical)
{
    const double first = ceil(scale->low / scale->step);

    for (int n = 0; (first + n) * scale->step <= scale->high; n++) {
        const double tick = (first + n) * scale->step, at = pixel(scale, tick);
        const double shown = scale->logarithmic
                                 ? pow(10, tick)
                                 : (first + n - round(scale->offset / scale->step)) * scale->step;

        if (vertical)
            fprintf(stream,
                    "<line x1='%d' x2='%d' y1='%.1f' y2='%.1f'/>"
                    "<text x='%d' y='%.1f' text-anchor='end'>%g</text>",
                    LEFT, RIGHT, at, at, LEFT - 6, at + 4, shown + 0.0);
        else
            fprintf(stream,
                    "<line x1='%.1f' x2='%.1f' y1='%d' y2='%d'/>"
                    "<text x='%.1f' y='%d' text-anchor='middle'>%g</text>",
                    at, at, TOP, BOTTOM, at, BOTTOM + 17, shown + 0.0);
    }
    fprintf(stream, "<text text-anchor='middle' transform='translate(%d %d) rotate(%d)'>",
            vertical ? 13 : (LEFT + RIGHT) / 2, vertical ? (TOP + BOTTOM) / 2 : HEIGHT - 10,
            vertical ? -90 : 0);
    markup_html(stream, label);
    if (scale->offset != 0)
        fprintf(stream, ", relative to %.12g", scale->offset);
    fputs("</text>\n", stream);
}

struct colour {
    char css[32];
};

/* A few series get colours that the colour-blind tell apart, and many get a ramp. */
static struct colour series_colour(int index, int count)
{
    static const char *const distinct[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                           "#e69f00", "#56b4e9", "#333333"};
    struct colour colour;

    if (count <= COUNT_OF(distinct))
        snprintf(colour.css, sizeof colour.css, "%s", distinct[index]);
    else
        snprintf(colour.css, sizeof colour.css, "hsl(%d,70%%,42%%)",
                 270 - 260 * index / (count - 1));
    return colour;
}

static void write_series(FILE *stream, const struct plot_series *series, const struct scale *x,
                         const struct scale *y, bool numbered, bool below)
{
    markup_between(
        stream, "<title>", series->label,
        "</title><polyline fill='none' stroke='currentColor' stroke-width='1.5' points='");
    for (const struct plot_point *p = series->points; p < series->points + series->count; p++)
        if (is_drawn(x, y, p))
            fprintf(stream, "%.1f,%.1f ", pixel(x, drawn_value(x, p->x)),
                    pixel(y, drawn_value(y, p->y)));
    fputs("'/>", stream);
    for (const struct plot_point *p = series->points; p < series->points + series->count; p++) {
        if (!is_drawn(x, y, p) || (!p->number && p + 1 < series->points + series->count))
            continue;
        const double left = pixel(x, drawn_value(x, p->x)), top = pixel(y, drawn_value(y, p->y));

        fprintf(stream, "<circle cx='%.1f' cy='%.1f' r='3' fill='currentColor'/>", left, top);
        if (p->x_error > 0 || p->y_error > 0)
            fprintf(stream, "<path stroke='currentColor' d='M%.1f %.1fH%.1fM%.1f %.1fV%.1f'/>",
                    pixel(x, bar_end(x, p->x, p->x_error, -1)), top,
                    pixel(x, bar_end(x, p->x, p->x_error, 1)), left,
                    pixel(y, bar_end(y, p->y, p->y_error, -1)),
                    pixel(y, bar_end(y, p->y, p->y_error, 1)));
        if (p->best)
            fprintf(stream,
                    "<circle cx='%.1f' cy='%.1f' r='7' fill='none' stroke='#b8860b' "
                    "stroke-width='2.5'/>",
                    left, top);
        if (p->number && (numbered || p->best))
            fprintf(stream, "<text x='%.1f' y='%.1f' font-size='10'>%d</text>", left + 7,
                    top + (below ? 13 : -6), p->number);
    }
}

static void write_legend(FILE *stream, const struct plot *plot)
{
    const int count = plot->series_count;

    fputs("<div class='legend'>", stream);
    for (int s = 0; s < count; s++) {
        if (!*plot->series[s].label || (count > MAX_LEGEND && s > 0 && s < count - 1))
            continue;
        fprintf(stream, "<span>%s<b style='color:%s'>&#9632;</b> ",
                count > MAX_LEGEND && s > 0 ? "through to " : "", series_colour(s, count).css);
        markup_between(stream, "", plot->series[s].label, "</span>");
    }
    fputs("</div>", stream);
}

bool plot_write(FILE *stream, const struct plot *plot)
{
    struct scale x, y;
    const int count = fit_scales(plot, &x, &y);

    if (count == 0)
        return false;
    markup_between(stream, "<figure class='plot'><figcaption>", plot->title, "");
    fprintf(stream, "</figcaption><svg role='img' viewBox='0 0 %d %d'>\n", WIDTH, HEIGHT);
    write_axis(stream, &x, plot->x.label, false);
    write_axis(stream, &y, plot->y.label, true);
    fprintf(stream, "<rect x='%d' y='%d' width='%d' height='%d' fill='none' stroke='#999'/>\n",
            LEFT, TOP, RIGHT - LEFT, BOTTOM - TOP);
    for (int s = 0; s < plot->series_count; s++) {
        fprintf(stream, "<g color='%s'>", series_colour(s, plot->series_count).css);
        write_series(stream, &plot->series[s], &x, &y, count <= MAX_NUMBERED, s % 2 == 1);
        fputs("</g>\n", stream);
    }
    fputs("</svg>", stream);
    write_legend(stream, plot);
    fputs("</figure>\n", stream);
    return true;
}
