/* Quantities over the time of a scan, for the preview. */
#pragma once

#include "app/report/preview/canvas.h"

/* A value that holds for a time. One that is NaN is left out. */
struct chart_step {
    double start_s, duration_s, value;
};

struct chart_curve {
    const char *name;
    struct ink ink;
    const struct chart_step *steps;
    int count;
};

/* The box includes the title, the legend and the axes. */
void chart_draw(cairo_t *canvas, struct box box, const char *title,
                const struct chart_curve *curves, int count);
