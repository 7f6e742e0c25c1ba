#include "projectors/ct/stack.h"

#include "core/pool.h"
#include "projectors/ct/stack_private.h"

#include <assert.h>
#include <string.h>

struct stack {
    struct stack_job job;
    struct pool pool;
};

struct texel_format {
    int slices, number_bytes;
};

static struct texel_format format_of(enum backend_kind kind, enum stack_precision precision)
{
    const int bytes = precision == STACK_SINGLE ? 4 : precision == STACK_HALF ? 2 : 1;

    if (kind == BACKEND_CPU)
        return (struct texel_format){STACK_CPU_SLICES, sizeof(float)};
    return (struct texel_format){STACK_CUDA_TEXEL_BYTES / bytes, bytes};
}

static int64_t pack_bytes(const struct ct_geometry *geometry, struct texel_format format)
{
    return (int64_t)geometry->view_count * (geometry->columns + STACK_BORDER) * format.slices *
           format.number_bytes;
}

int64_t stack_bytes(enum backend_kind kind, const struct ct_geometry *geometry,
                    enum stack_precision precision)
{
    const struct texel_format format = format_of(kind, precision);

    return divide_up(geometry->rows, format.slices) * pack_bytes(geometry, format) +
           geometry->view_count * (int64_t)sizeof(struct stack_view) +
           geometry->rows * (int64_t)sizeof(struct stack_scale);
}

/* Zero always has a code of its own, for the rays that miss the detector. */
static struct stack_scale scale_of_slice(const struct ct_geometry *geometry,
                                         enum stack_precision precision, const float *first_row)
{
    float low = 0, high = 0;

    for (int view = 0; view < geometry->view_count && precision != STACK_SINGLE; view++) {
        const float *row = first_row + view * ct_view_pixels(geometry);
#pragma omp simd reduction(min : low) reduction(max : high)
        for (int i = 0; i < geometry->columns; i++) {
            low = row[i] < low ? row[i] : low;
            high = row[i] > high ? row[i] : high;
        }
    }
    const float step = precision == STACK_HALF ? fmaxf(high, -low) / 16384 : (high - low) / 254;
    if (!isnormal(step))
        return (struct stack_scale){1, 0};
    return (struct stack_scale){step, precision == STACK_UINT8 ? (int)ceilf(-low / step) : 0};
}

/* Scaled by 2^-112, a float has the exponent of a half, and so the same bits but for the last 13.
 * Stores the half, or the float that equals it. */
static void store_half(float value, int number_bytes, char *to)
{
    uint32_t bits = 0;

    value *= 0x1p-112f;
    memcpy(&bits, &value, sizeof bits);
    bits = (bits + 0x1000) & ~0x1fffU;
    if (number_bytes == sizeof(uint16_t)) {
        const uint16_t half = (uint16_t)(bits >> 16 & 0x8000) | (uint16_t)(bits >> 13 & 0x7fff);
        memcpy(to, &half, sizeof half);
        return;
    }
    memcpy(&value, &bits, sizeof value);
    value *= 0x1p112f;
    memcpy(to, &value, sizeof value);
}

/* Returns what the rounding lost. */
static float store_uint8(float value, int number_bytes, char *to)
{
    const uint8_t code = (uint8_t)min_int(max_int((int)(value + 0.5f), 0), UINT8_MAX);
    const float same = code;

    if (number_bytes == sizeof code)
        memcpy(to, &code, sizeof code);
    else
        memcpy(to, &same, sizeof same);
    return value - same;
}

/* With 8 bits, each column's rounding error is carried into the next column. Otherwise the long,
 * faint tails of a filtered row would all round to zero, and raise the image's values. */
static void store_row(const float *row, int columns, enum stack_precision precision,
                      struct stack_scale scale, struct texel_format format, char *to)
{
    const float per_step = 1 / scale.step;
    float lost = 0;

    for (int i = -1; i < columns + STACK_BORDER - 1; i++) {
        const bool inside = i >= 0 && i < columns;
        const float value = inside ? row[i] * per_step : 0;

        if (precision == STACK_SINGLE)
            memcpy(to, &value, sizeof value);
        else if (precision == STACK_HALF)
            store_half(value, format.number_bytes, to);
        else
            lost = store_uint8(value + (float)scale.zero + (inside ? lost : 0), format.number_bytes,
                               to);
        to += (ptrdiff_t)format.slices * format.number_bytes;
    }
}

static int upload_texels(struct stack *stack, const struct ct_geometry *geometry, const float *rows,
                         const struct stack_scale *scales, struct pool *scratch, struct error *err)
{
    struct stack_job *job = &stack->job;
    struct backend *backend = stack->pool.backend;
    const struct texel_format format = format_of(backend_info(backend)->kind, job->precision);
    const int64_t bytes = pack_bytes(geometry, format), view_bytes = bytes / job->view_count;

    job->packs = (int)divide_up(geometry->rows, format.slices);
    char *texels = pool_alloc(&stack->pool, job->packs * bytes, 1, err);
    char *pack = pool_host(scratch, bytes, 1, err);
    if (!texels || !pack)
        return -1;
    job->texels = texels;
    for (int first = 0; first < geometry->rows; first += format.slices, texels += bytes) {
        const int slices = min_int(format.slices, geometry->rows - first);
#pragma omp parallel for
        for (int view = 0; view < job->view_count; view++)
            for (int n = 0; n < slices; n++)
                store_row(rows + ((int64_t)view * geometry->rows + first + n) * job->columns,
                          job->columns, job->precision, scales[first + n], format,
                          pack + view * view_bytes + (ptrdiff_t)n * format.number_bytes);
        if (backend_upload(backend, texels, pack, bytes, 1, err))
            return -1;
    }
    return 0;
}

static int fill(struct stack *stack, const struct ct_geometry *geometry, const struct grid *grid,
                const float *rows, struct pool *scratch, struct error *err)
{
    struct stack_job *job = &stack->job;
    struct stack_view *views = pool_host(scratch, job->view_count, sizeof *views, err);
    struct stack_scale *scales = pool_host(scratch, geometry->rows, sizeof *scales, err);
    const float span = (float)(job->columns + 1);

    if (scratch->failed)
        return -1;
    for (int view = 0; view < job->view_count; view++) {
        const struct ct_matrix m = ct_view_matrix(geometry, view, grid, NULL);
        views[view] = (struct stack_view){m.column[0] / span, m.column[1] / span,
                                          (m.column[3] + 1) / span, 0};
    }
#pragma omp parallel for
    for (int slice = 0; slice < geometry->rows; slice++)
        scales[slice] =
            scale_of_slice(geometry, job->precision, rows + (int64_t)slice * job->columns);
    job->views = pool_upload(&stack->pool, views, job->view_count, sizeof *views, err);
    job->scales = pool_upload(&stack->pool, scales, geometry->rows, sizeof *scales, err);
    return stack->pool.failed ? -1 : upload_texels(stack, geometry, rows, scales, scratch, err);
}

int stack_create(struct backend *backend, const struct ct_geometry *geometry,
                 const struct grid *grid, enum stack_precision precision, const float *rows,
                 struct stack **out, struct error *err)
{
    const struct stack_job job = {.precision = precision,
                                  .view_count = geometry->view_count,
                                  .columns = geometry->columns,
                                  .size = {grid->size[0], grid->size[1], grid->size[2]}};
    struct stack *stack = OBJECT_CREATE(err, struct stack, .job = job, .pool.backend = backend);
    struct pool scratch = {0};

    assert(geometry->beam == CT_BEAM_PARALLEL && geometry->rows == grid->size[2]);
    const int status = stack ? fill(stack, geometry, grid, rows, &scratch, err) : -1;
    pool_release(&scratch);
    if (status)
        stack_destroy(stack);
    else
        *out = stack;
    return status;
}

void stack_destroy(struct stack *stack)
{
    OBJECT_DESTROY(stack);
}

int stack_backproject(const struct stack *stack, float *image, struct error *err)
{
    struct stack_job job = stack->job;

    job.image = image;
    if (BACKEND_IS_CUDA(stack->pool.backend))
        return stack_backproject_cuda(&job, err);
    stack_backproject_cpu(&job);
    return 0;
}
