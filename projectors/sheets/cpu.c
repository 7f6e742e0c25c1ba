/* Shares the sheet method among the CPU's threads. */
#include "projectors/sheets/lanes.h"

#include <omp.h>
#include <string.h>

enum {
    BATCH_BYTES = 16 << 20, /* stays in the last-level cache */
    LEAST_CHORDS_PER_THREAD = 8,
};

static const struct sheet_lanes *widest_lanes(const struct sheets *sheets)
{
#ifdef SHEET_LANES_X86
    if (sheets->lanes >= 16 && __builtin_cpu_supports("avx512f") &&
        __builtin_cpu_supports("avx512dq"))
        return &sheet_lanes_avx512;
    if (sheets->lanes >= 8 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return &sheet_lanes_avx2;
#endif
    (void)sheets;
    return &sheet_lanes_portable;
}

static int64_t padded_samples(const struct sheet_geometry *geometry)
{
    return divide_up(geometry->most_samples, SHEET_MOST_LANES) * SHEET_MOST_LANES;
}

static int64_t floats_per_sheet(const struct sheet_geometry *geometry)
{
    return padded_samples(geometry) * geometry->grid.size[2];
}

/* Where a thread's arrays begin, and where they end, in floats. */
struct scratch_plan {
    int64_t tile, tof_sums, tof_weights, tof_bins, end;
};

static struct scratch_plan plan_scratch(const struct sheet_geometry *geometry)
{
    const int64_t samples = padded_samples(geometry), rows = sheet_padded_rows(&geometry->grid);
    struct scratch_plan plan = {.tile = samples * rows};

    plan.tof_sums = plan.tile + SHEET_MOST_LANES * rows;
    plan.tof_weights = plan.tof_sums + (int64_t)SHEET_MOST_LANES * geometry->slices;
    plan.tof_bins = plan.tof_weights + samples * geometry->slices;
    plan.end = plan.tof_bins + samples;
    return plan;
}

static bool plan(const struct backend_info *device, struct sheets *sheets)
{
    const struct sheet_geometry *geometry = &sheets->geometry;
    const int64_t sheet_bytes = floats_per_sheet(geometry) * (int64_t)sizeof(float);
    const int64_t chords =
        max_int64(BATCH_BYTES / sheet_bytes, (int64_t)LEAST_CHORDS_PER_THREAD * device->processors);

    sheets->batch_chords = (int)min_int64(chords, sheets->batch_chords);
    sheets->batch_bytes = sheets->batch_chords * sheet_bytes;
    sheets->work_bytes =
        sheets->threads * plan_scratch(geometry).end * (int64_t)sizeof(float) + SHEET_ALIGNMENT;
    return true;
}

/* Sorts lines by length, and those of one length by position, so that neighbours follow each
 * other. */
static void plane_keys(const struct sheet_geometry *geometry, struct sheet_plane plane,
                       float keys[2])
{
    (void)geometry;
    keys[0] = roundf(fabsf(plane.rise_mm) * 100) + (plane.rise_mm > 0 ? 0.5f : 0);
    keys[1] = plane.middle_row;
}

/* For the calling thread. */
static struct sheet_task task_of(const struct sheets *sheets, struct view_range views,
                                 struct line_gains gains, int n)
{
    const struct scratch_plan plan = plan_scratch(&sheets->geometry);
    char *aligned = (char *)sheets->work + -(uintptr_t)sheets->work % SHEET_ALIGNMENT;
    float *own = (float *)aligned + omp_get_thread_num() * plan.end;

    return (struct sheet_task){
        .geometry = &sheets->geometry,
        .order = sheets->order,
        .chord = sheet_chord_of(&sheets->geometry, views, n),
        .gains = gains,
        .first_line = (int64_t)n * sheets->geometry.plane_count,
        .scratch = {own, own + plan.tile, own + plan.tof_sums, own + plan.tof_weights,
                    (int(*)[2])(own + plan.tof_bins)},
    };
}

static int forward(const struct sheets *sheets, struct view_range views, struct line_gains gains,
                   const float *image, float *values, struct error *err)
{
    const struct sheet_geometry *geometry = &sheets->geometry;
    const struct sheet_lanes *lanes = widest_lanes(sheets);

    (void)err;
#pragma omp parallel for schedule(dynamic, 4) num_threads(sheets->threads)
    for (int n = 0; n < views.count * geometry->tangential_bins; n++) {
        const struct sheet_task task = task_of(sheets, views, gains, n);
        float *own = values + sheet_first_value(geometry, &gains, n);

        if (task.chord.samples > 0)
            lanes->forward(&task, image, own);
        else
            memset(own, 0, sizeof *own * geometry->slices * geometry->plane_count);
    }
    return 0;
}

/* Adds to one plane of voxels the batch's samples that lie in it. */
static void add_to_plane(const struct sheets *sheets, struct sheet_batch batch, int axis, int plane,
                         float *image)
{
    const struct sheet_geometry *geometry = &sheets->geometry;
    const int64_t rows = geometry->grid.size[2];

    for (int n = batch.begin; n < batch.end; n++) {
        const struct sheet_chord chord = sheet_chord_of(geometry, batch.views, n);
        const int s = (plane - chord.first) * chord.direction;
        if (chord.axis != axis || s < 0 || s >= chord.samples)
            continue;

        const struct sheet_columns columns = sheet_columns_of(&geometry->grid, &chord, s);
        const float *restrict sample = (const float *)sheets->batch +
                                       (n - batch.begin) * floats_per_sheet(geometry) + s * rows;
        for (int side = 0; side < 2; side++) {
            float *restrict column = image + columns.index[side] * rows;
            for (int z = 0; z < rows; z++)
                column[z] += columns.weight[side] * sample[z];
        }
    }
}

static int back(const struct sheets *sheets, struct sheet_batch batch, struct line_gains gains,
                const float *values, float *image, struct error *err)
{
    const struct sheet_geometry *geometry = &sheets->geometry;
    const struct sheet_lanes *lanes = widest_lanes(sheets);

    (void)err;
#pragma omp parallel num_threads(sheets->threads)
    {
#pragma omp for schedule(dynamic)
        for (int n = batch.begin; n < batch.end; n++) {
            const struct sheet_task task = task_of(sheets, batch.views, gains, n);
            if (task.chord.samples > 0)
                lanes->fill(&task, values + sheet_first_value(geometry, &gains, n),
                            (float *)sheets->batch +
                                (n - batch.begin) * floats_per_sheet(geometry));
        }
        for (int axis = 0; axis < 2; axis++) {
#pragma omp for schedule(dynamic, 4)
            for (int plane = 0; plane < geometry->grid.size[axis]; plane++)
                add_to_plane(sheets, batch, axis, plane, image);
        }
    }
    return 0;
}

const struct sheet_method *sheet_method_cpu(void)
{
    static const struct sheet_method method = {plan, plane_keys, forward, back};

    return &method;
}
