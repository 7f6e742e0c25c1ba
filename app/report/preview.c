#include "app/report/preview.h"

#include <string.h>

enum {
    LONGEST_SIDE_PIXELS = 400,
    GAP_PIXELS = 4,
};

struct canvas {
    const struct volume *volume;
    const uint8_t *outline;
    const struct preview_view *view;
    int pixels[3]; /* along each of the volume's axes */
};

/* Right and down in the picture are always towards lower R, A or S. */
static int64_t voxel_at(const struct canvas *canvas, const int axes[2], int column, int row)
{
    const struct volume *volume = canvas->volume;
    const int pixel[2] = {column, row};
    int voxel[3];

    memcpy(voxel, canvas->view->cut, sizeof voxel);
    for (int n = 0; n < 2; n++) {
        const int axis = axes[n], size = volume->size[axis];
        const int along = min_int(size - 1, (int)((pixel[n] + 0.5) * size / canvas->pixels[axis]));

        voxel[axis] = volume->affine[axis][axis] < 0 ? along : size - 1 - along;
    }
    return ((int64_t)voxel[2] * volume->size[1] + voxel[1]) * volume->size[0] + voxel[0];
}

static void paint(const struct canvas *canvas, const int axes[2], int column, int row,
                  uint8_t rgb[3])
{
    const struct preview_view *view = canvas->view;
    const uint8_t *outline = canvas->outline;
    const int64_t voxel = voxel_at(canvas, axes, column, row);
    const float level = (volume_mean_over_frames(canvas->volume, voxel) - view->black) /
                        (view->white - view->black);

    if (outline && (outline[voxel] != outline[voxel_at(canvas, axes, column + 1, row)] ||
                    outline[voxel] != outline[voxel_at(canvas, axes, column, row + 1)]))
        memcpy(rgb, (const uint8_t[]){0, 170, 255}, 3);
    else
        memset(rgb, (int)lroundf(255 * fminf(fmaxf(level, 0), 1)), 3);
}

int preview_draw(const struct volume *volume, const uint8_t *outline,
                 const struct preview_view *view, struct pool *pool, struct picture *picture,
                 struct error *err)
{
    static const int planes[3][2] = {{0, 1}, {0, 2}, {1, 2}};
    struct canvas canvas = {volume, outline, view, {0}};
    double extent_mm[3], longest_mm = 0;

    for (int axis = 0; axis < 3; axis++) {
        extent_mm[axis] = volume->size[axis] * fabs(volume->affine[axis][axis]);
        longest_mm = fmax(longest_mm, extent_mm[axis]);
    }
    for (int axis = 0; axis < 3; axis++)
        canvas.pixels[axis] =
            max_int(1, (int)lround(LONGEST_SIDE_PIXELS * extent_mm[axis] / longest_mm));

    const int width = 2 * canvas.pixels[0] + canvas.pixels[1] + 2 * GAP_PIXELS;
    const int height = max_int(canvas.pixels[1], canvas.pixels[2]);
    uint8_t(*rgb)[3] = pool_host(pool, (int64_t)width * height, sizeof *rgb, err);
    if (!rgb)
        return -1;
    for (int n = 0, left = 0; n < 3; left += canvas.pixels[planes[n++][0]] + GAP_PIXELS) {
        const int rows = canvas.pixels[planes[n][1]], top = (height - rows) / 2;

        for (int row = 0; row < rows; row++)
            for (int column = 0; column < canvas.pixels[planes[n][0]]; column++)
                paint(&canvas, planes[n], column, row, rgb[(top + row) * width + left + column]);
    }
    *picture = (struct picture){width, height, 3, *rgb};
    return 0;
}
