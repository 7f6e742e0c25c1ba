#include "app/report/preview/canvas.h"

#include <stdarg.h>

const struct ink ink_text = {0.9, 0.9, 0.9}, ink_faint = {0.3, 0.3, 0.3}, ink_blue = {0, 0.67, 1},
                 ink_orange = {1, 0.7, 0.2}, ink_green = {0.3, 0.8, 0.5};

static const double font_pixels = 14;

cairo_t *canvas_create(int width, int height)
{
    cairo_surface_t *surface = cairo_image_surface_create(CAIRO_FORMAT_RGB24, width, height);
    cairo_t *canvas = cairo_create(surface);

    cairo_surface_destroy(surface);
    canvas_ink(canvas, (struct ink){0.11, 0.11, 0.13});
    cairo_paint(canvas);
    /* Cairo's own font, since a cluster's nodes often have none installed. */
    cairo_select_font_face(canvas, "@cairo:", CAIRO_FONT_SLANT_NORMAL, CAIRO_FONT_WEIGHT_NORMAL);
    cairo_set_font_size(canvas, font_pixels);
    cairo_set_line_width(canvas, 1);
    return canvas;
}

int canvas_finish(cairo_t *canvas, struct pool *pool, struct picture *picture, struct error *err)
{
    cairo_surface_t *surface = cairo_get_target(canvas);
    const int width = cairo_image_surface_get_width(surface);
    const int height = cairo_image_surface_get_height(surface);
    const cairo_status_t status = cairo_status(canvas);
    uint8_t *rgb = status ? NULL : pool_host(pool, (int64_t)width * height, 3, err);

    cairo_surface_flush(surface);
    for (int64_t row = 0; rgb && row < height; row++) {
        const uint32_t *pixels = (const uint32_t *)(cairo_image_surface_get_data(surface) +
                                                    row * cairo_image_surface_get_stride(surface));

        for (int column = 0; column < width; column++)
            for (int channel = 0; channel < 3; channel++)
                rgb[3 * (row * width + column) + channel] =
                    (uint8_t)(pixels[column] >> (16 - 8 * channel));
    }
    cairo_destroy(canvas);
    *picture = (struct picture){width, height, 3, rgb};
    if (status)
        return error_failure(err, "cannot draw the preview: %s", cairo_status_to_string(status));
    return rgb ? 0 : -1;
}

void canvas_ink(cairo_t *canvas, struct ink ink)
{
    cairo_set_source_rgb(canvas, ink.red, ink.green, ink.blue);
}

void canvas_text(cairo_t *canvas, double x, double y, double anchor, const char *format, ...)
{
    cairo_text_extents_t extents;
    char text[256];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    cairo_text_extents(canvas, text, &extents);
    cairo_move_to(canvas, round(x - anchor * extents.x_advance), round(y + 0.3 * font_pixels));
    cairo_show_text(canvas, text);
    cairo_new_path(canvas);
}

/* Lines run through the middle of pixels, so that they stay sharp. */
void canvas_line(cairo_t *canvas, double x, double y, double to_x, double to_y)
{
    cairo_move_to(canvas, floor(x) + 0.5, floor(y) + 0.5);
    cairo_line_to(canvas, floor(to_x) + 0.5, floor(to_y) + 0.5);
    cairo_stroke(canvas);
}

void canvas_slice(cairo_t *canvas, struct box box, const struct slice *slice,
                  struct grey_scale scale)
{
    cairo_surface_t *greys =
        cairo_image_surface_create(CAIRO_FORMAT_A8, slice->width, slice->height);
    uint8_t *pixels = cairo_image_surface_get_data(greys);

    for (int64_t row = 0; pixels && row < slice->height; row++)
        slice_to_greys(&(struct slice){.width = slice->width,
                                       .height = 1,
                                       .values = slice->values + row * slice->width},
                       scale, pixels + row * cairo_image_surface_get_stride(greys));
    cairo_surface_mark_dirty(greys);

    cairo_pattern_t *mask = cairo_pattern_create_for_surface(greys);
    cairo_pattern_set_filter(mask,
                             box.width < slice->width ? CAIRO_FILTER_GOOD : CAIRO_FILTER_NEAREST);
    cairo_save(canvas);
    cairo_rectangle(canvas, box.left, box.top, box.width, box.height);
    cairo_clip(canvas);
    cairo_set_source_rgb(canvas, 0, 0, 0);
    cairo_paint(canvas);
    cairo_translate(canvas, box.left, box.top);
    cairo_scale(canvas, box.width / slice->width, box.height / slice->height);
    cairo_set_source_rgb(canvas, 1, 1, 1);
    cairo_mask(canvas, mask);
    cairo_restore(canvas);
    cairo_pattern_destroy(mask);
    cairo_surface_destroy(greys);
}

void canvas_outline(cairo_t *canvas, struct box box, const struct slice *slice)
{
    const double width = box.width / slice->width, height = box.height / slice->height;

    for (int row = 0; row < slice->height; row++)
        for (int column = 0; column < slice->width; column++) {
            const float *value = slice->values + (int64_t)row * slice->width + column;
            const double x = round(box.left + column * width), y = round(box.top + row * height);

            if (column > 0 && value[-1] != *value)
                cairo_rectangle(canvas, x, y, 1, ceil(height));
            if (row > 0 && value[-slice->width] != *value)
                cairo_rectangle(canvas, x, y, ceil(width), 1);
        }
    cairo_fill(canvas);
}

double round_down_to_tick(double value)
{
    const double power = pow(10, floor(log10(value)));

    return power * (value >= 5 * power ? 5 : value >= 2 * power ? 2 : 1);
}

void canvas_grey_bar(cairo_t *canvas, struct box box, struct grey_scale scale, const char *units)
{
    const double span = (double)scale.white - scale.black;
    const double step = round_down_to_tick(span / fmax(1, box.width / 130));
    const double bottom = box.top + box.height, first = ceil(scale.black / step);
    cairo_pattern_t *ramp = cairo_pattern_create_linear(box.left, 0, box.left + box.width, 0);

    cairo_pattern_add_color_stop_rgb(ramp, 0, 0, 0, 0);
    cairo_pattern_add_color_stop_rgb(ramp, 1, 1, 1, 1);
    cairo_set_source(canvas, ramp);
    cairo_rectangle(canvas, box.left, box.top, box.width, box.height);
    cairo_fill(canvas);
    cairo_pattern_destroy(ramp);
    canvas_ink(canvas, ink_text);
    for (int n = 0; n < 20 && (first + n) * step <= scale.white; n++) {
        const double x = box.left + box.width * ((first + n) * step - scale.black) / span;

        canvas_line(canvas, x, bottom, x, bottom + 4);
        canvas_text(canvas, x, bottom + 13, 0.5, "%g", (first + n) * step + 0.0);
    }
    canvas_text(canvas, box.left + box.width + 8, box.top + box.height / 2, 0, "%s", units);
}
