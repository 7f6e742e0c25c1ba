/* Vectors run along z, so a window is copied with its rows fastest. */
#include "core/vectorise.h"
#include "projectors/ct/cone_tile.h"

#include <string.h>

enum {
    TILE_WIDTH = CONE_SECTION_STEP,
    TILE_DEPTH = 64,
    WINDOW_COLUMNS = 80,
    WINDOW_ROWS = 240,
    LANES = 8,
};

struct tile {
    int first[3], size[3];
    _Alignas(64) float sums[TILE_WIDTH][TILE_WIDTH][TILE_DEPTH];
    _Alignas(64) float line[WINDOW_ROWS + 2 * LANES];
    float pixels[WINDOW_COLUMNS * WINDOW_ROWS];
};

static void copy_window(const struct cone_job *job, const float *projection,
                        const struct cone_window *window, float *pixels)
{
    const int first = max_int(0, -window->column);
    const int end = min_int(window->columns, job->columns - window->column);

    memset(pixels, 0, sizeof *pixels * (size_t)window->columns * (size_t)window->rows);
    for (int j = max_int(0, -window->row); j < min_int(window->rows, job->rows - window->row);
         j++) {
        const float *row = projection + (int64_t)(window->row + j) * job->columns;
        for (int i = first; i < end; i++)
            pixels[i * window->rows + j] = row[window->column + i];
    }
}

/* Adds samples of a line, LANES at a time, and returns how many. They lie among 2 * LANES
 * neighbours, and picking them from two vectors is several times faster than gathering. Clang has
 * no such shuffle. */
SPECIALISED int add_by_shuffling(const float *line, float v_first, float v_step, int slices,
                                 float *restrict sums)
{
    int z = 0;
#ifndef __clang__
    typedef float floats __attribute__((vector_size(LANES * sizeof(float)), aligned(4), may_alias));
    typedef int ints __attribute__((vector_size(LANES * sizeof(int))));
    const floats lanes = {0, 1, 2, 3, 4, 5, 6, 7};

    for (; z + LANES <= slices && fabsf(v_step) <= 2; z += LANES) {
        const floats v = v_first + ((float)z + lanes) * v_step;
        const ints j = __builtin_convertvector(v, ints);
        const int lowest = v_step < 0 ? j[LANES - 1] : j[0];
        const floats *from = (const floats *)(line + lowest);
        const floats *next = (const floats *)(line + lowest + 1);
        const floats below = __builtin_shuffle(from[0], from[1], j - lowest);
        const floats above = __builtin_shuffle(next[0], next[1], j - lowest);

        *(floats *)(sums + z) += below + (v - __builtin_convertvector(j, floats)) * (above - below);
    }
#else
    (void)line, (void)v_first, (void)v_step, (void)slices, (void)sums;
#endif
    return z;
}

/* Interpolates between two columns once, and then only between rows. */
SPECIALISED void add_upright(const struct cone_window *window, const float *pixels, float x,
                             float y, int slices, float *restrict line, float *restrict sums)
{
    const float zoom = 1 / ct_affine(window->matrix.depth, x, y, 0);
    const float u = ct_affine(window->matrix.column, x, y, 0) * zoom;
    const float v_first = ct_affine(window->matrix.row, x, y, 0) * zoom;
    const float v_step = window->matrix.row[2] * zoom;
    const int column = (int)u, rows = window->rows;
    const float right = (u - (float)column) * zoom * zoom, left = zoom * zoom - right;
    const float *pair = pixels + (ptrdiff_t)column * rows;

    /* Whole vectors: what lies beyond the rows is never picked. */
    for (int first = 0; first < rows; first += 2 * LANES)
#pragma omp simd
        for (int j = first; j < first + 2 * LANES; j++)
            line[j] = left * pair[j] + right * pair[rows + j];
    for (int z = add_by_shuffling(line, v_first, v_step, slices, sums); z < slices; z++) {
        const float v = v_first + (float)z * v_step;
        const int j = (int)v;
        sums[z] += line[j] + (v - (float)j) * (line[j + 1] - line[j]);
    }
}

SPECIALISED void add_leaning(const struct cone_window *window, const float *pixels, float x,
                             float y, int slices, float *restrict sums)
{
    const struct ct_matrix m = window->matrix;
    const int rows = window->rows;

#pragma omp simd
    for (int z = 0; z < slices; z++) {
        const float zoom = 1 / ct_affine(m.depth, x, y, (float)z);
        const float u = ct_affine(m.column, x, y, (float)z) * zoom;
        const float v = ct_affine(m.row, x, y, (float)z) * zoom;
        const int i = (int)u, j = (int)v, at = i * rows + j;
        const float right = u - (float)i;
        const float below = pixels[at] + right * (pixels[at + rows] - pixels[at]);
        const float above = pixels[at + 1] + right * (pixels[at + rows + 1] - pixels[at + 1]);
        sums[z] += zoom * zoom * (below + (v - (float)j) * (above - below));
    }
}

VECTOR_CLONES static void add_pass(const struct cone_job *job, int pass, struct tile *tile)
{
    const struct cone_window window = cone_window_of(job, pass, tile->first, tile->size);
    const float *projection = cone_projection(job, pass);
    const bool copied =
        window.columns > 0 && window.columns <= WINDOW_COLUMNS && window.rows <= WINDOW_ROWS;

    if (window.columns == CONE_WINDOW_MISSED)
        return;
    if (copied)
        copy_window(job, projection, &window, tile->pixels);
    for (int x = 0; x < tile->size[0]; x++)
        for (int y = 0; y < tile->size[1]; y++) {
            float *sums = tile->sums[x][y];
            if (copied && job->upright)
                add_upright(&window, tile->pixels, (float)x, (float)y, tile->size[2], tile->line,
                            sums);
            else if (copied)
                add_leaning(&window, tile->pixels, (float)x, (float)y, tile->size[2], sums);
            else
                for (int z = 0; z < tile->size[2]; z++)
                    sums[z] += cone_sample(job, projection, &window, (float)x, (float)y, (float)z);
        }
}

static void exchange_sums(const struct cone_job *job, struct tile *tile, bool store)
{
    for (int x = 0; x < tile->size[0]; x++)
        for (int y = 0; y < tile->size[1]; y++) {
            const int64_t line = (int64_t)(tile->first[0] + x) * job->size[1] + tile->first[1] + y;
            float *voxels = job->volume + line * job->size[2] + tile->first[2];
            float *sums = tile->sums[x][y];
            memcpy(store ? voxels : sums, store ? sums : voxels,
                   sizeof *sums * (size_t)tile->size[2]);
        }
}

void cone_backproject_cpu(const struct cone_job *job)
{
    const int extent[3] = {TILE_WIDTH, TILE_WIDTH, TILE_DEPTH};

#pragma omp parallel for collapse(3) schedule(dynamic)
    for (int z = 0; z < job->size[2]; z += TILE_DEPTH)
        for (int x = 0; x < job->size[0]; x += TILE_WIDTH)
            for (int y = 0; y < job->size[1]; y += TILE_WIDTH) {
                struct tile tile = {.first = {x, y, z}};

                for (int k = 0; k < 3; k++)
                    tile.size[k] = min_int(extent[k], job->size[k] - tile.first[k]);
                exchange_sums(job, &tile, false);
                for (int pass = 0; pass < job->passes; pass++)
                    add_pass(job, pass, &tile);
                exchange_sums(job, &tile, true);
            }
}
