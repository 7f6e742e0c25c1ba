/* What the preview is drawn with: a Cairo surface, lettering, and panels of grey values. */
#pragma once

#include "app/files/picture.h"
#include "recon/study/display.h"

#include <cairo.h>

struct box {
    double left, top, width, height;
};

struct ink {
    double red, green, blue;
};

extern const struct ink ink_text, ink_faint, ink_blue, ink_orange, ink_green;

/* Never NULL: a failure shows in canvas_finish. */
cairo_t *canvas_create(int width, int height);
/* Destroys the canvas. The pixels belong to the pool. */
int canvas_finish(cairo_t *canvas, struct pool *pool, struct picture *picture, struct error *err);

void canvas_ink(cairo_t *canvas, struct ink ink);
/* `y` is the middle of the line. `anchor` is 0 if `x` is the text's left end, and 1 for its right.
 */
void canvas_text(cairo_t *canvas, double x, double y, double anchor, const char *format, ...)
    PRINTF_LIKE(5);
void canvas_line(cairo_t *canvas, double x, double y, double to_x, double to_y);

/* Stretches the slice over the box. */
void canvas_slice(cairo_t *canvas, struct box box, const struct slice *slice,
                  struct grey_scale scale);
/* Draws the edge of where the slice is not 0. */
void canvas_outline(cairo_t *canvas, struct box box, const struct slice *slice);
/* A bar from black to white, with the values under it. */
void canvas_grey_bar(cairo_t *canvas, struct box box, struct grey_scale scale, const char *units);

/* The largest of 1, 2 and 5 times a power of ten that is not above the value. */
double round_down_to_tick(double value);
