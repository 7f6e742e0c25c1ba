/* Vectors run along y to find the texels, and across the slices of a texel to add them. */
#include "core/vectorise.h"
#include "projectors/ct/stack_private.h"

enum {
    TILE_WIDTH = 16,
    SLICES = STACK_CPU_SLICES,
};

struct tile {
    int x, y, pack;
    float zeros[SLICES];
    _Alignas(64) float sums[TILE_WIDTH][TILE_WIDTH][SLICES];
};

VECTOR_CLONES static void add_view(const struct stack_job *job, int view,
                                   struct tile *restrict tile)
{
    const struct stack_view at = job->views[view];
    const float(*row)[SLICES] = job->texels;
    const float span = (float)(job->columns + 1);
    int texel[TILE_WIDTH][TILE_WIDTH];
    float right[TILE_WIDTH][TILE_WIDTH];

    row += ((int64_t)tile->pack * job->view_count + view) * (job->columns + STACK_BORDER);
    for (int x = 0; x < TILE_WIDTH; x++) {
        const float first = at.at_zero + (float)(tile->x + x) * at.per_x;
#pragma omp simd
        for (int y = 0; y < TILE_WIDTH; y++) {
            float u = span * (first + (float)(tile->y + y) * at.per_y);
            u = u > 0 ? u : 0;
            u = u < span ? u : span;
            texel[x][y] = (int)u;
            right[x][y] = u - (float)texel[x][y];
        }
    }
    for (int x = 0; x < TILE_WIDTH; x++)
        for (int y = 0; y < TILE_WIDTH; y++) {
            const float *a = row[texel[x][y]], *b = row[texel[x][y] + 1], weight = right[x][y];
#pragma omp simd
            for (int z = 0; z < SLICES; z++)
                tile->sums[x][y][z] += a[z] - tile->zeros[z] + weight * (b[z] - a[z]);
        }
}

static void backproject_tile(const struct stack_job *job, struct tile *tile)
{
    const int first = tile->pack * SLICES, slices = min_int(SLICES, job->size[2] - first);
    const struct stack_scale *scales = job->scales + first;

    for (int z = 0; z < slices; z++)
        tile->zeros[z] = (float)scales[z].zero;
    for (int view = 0; view < job->view_count; view++)
        add_view(job, view, tile);
    for (int x = 0; x < min_int(TILE_WIDTH, job->size[0] - tile->x); x++)
        for (int y = 0; y < min_int(TILE_WIDTH, job->size[1] - tile->y); y++) {
            const int64_t line = (int64_t)(tile->x + x) * job->size[1] + tile->y + y;
            for (int z = 0; z < slices; z++)
                job->image[line * job->size[2] + first + z] = tile->sums[x][y][z] * scales[z].step;
        }
}

void stack_backproject_cpu(const struct stack_job *job)
{
#pragma omp parallel for collapse(3) schedule(dynamic)
    for (int pack = 0; pack < job->packs; pack++)
        for (int x = 0; x < job->size[0]; x += TILE_WIDTH)
            for (int y = 0; y < job->size[1]; y += TILE_WIDTH)
                backproject_tile(job, &(struct tile){.x = x, .y = y, .pack = pack});
}
