/* Line plots as inline SVG, with a legend in HTML. */
#pragma once

#include "core/portable.h"

#include <stdio.h>

/* One that is not finite, or not positive on a logarithmic axis, is left out. */
struct plot_point {
    double x, y;
    int number; /* is written beside it, unless 0 */
    bool best;
    double x_error, y_error; /* half the length of a bar, if positive */
};

struct plot_series {
    const char *label;
    struct plot_point *points;
    int count;
};

struct plot_axis {
    const char *label;
    bool logarithmic;
};

struct plot {
    const char *title;
    struct plot_axis x, y;
    struct plot_series *series;
    int series_count;
};

/* The CSS that plots need. */
extern const char plot_style[];

/* Writes a <figure>; or nothing, and returns false, if there is no point to draw. */
bool plot_write(FILE *stream, const struct plot *plot);
