/* What the sheet method's CUDA kernels share. A block holds a piece of one sheet in shared memory,
 * and each of its threads follows a line through it. */
#pragma once

#include "core/cuda.cuh"
#include "projectors/sheets/method.h"

#include <type_traits>

enum {
    WARP = 32,
    SHEET_MARGIN_ROWS = 2, /* on each side: one to interpolate with, and one for rounding */
    SHEET_BATCH_VIEWS = 16,
};

/* The warps that share a multiprocessor, which sets how many registers a thread can have. */
static constexpr int sheet_resident_warps(bool forward, int taps)
{
    return forward && taps == 0 ? 42 : 36;
}

/* Two of the largest blocks fit, unless the card runs too few threads or the taps need the room. */
#if __CUDA_ARCH__ == 750
#define SHEET_LARGEST_BLOCKS(taps) 1
#else
#define SHEET_LARGEST_BLOCKS(taps) ((taps) <= 12 ? 2 : 1)
#endif
#define SHEET_BOUNDS(forward, taps)                                                                \
    __launch_bounds__(sheet_resident_warps(forward, taps) / 2 * WARP, SHEET_LARGEST_BLOCKS(taps))

/* How sheets are cut and stored. Rows are counted from the margin. Plainly stored, a piece is
 * [sample][row]. In tiles it is [sample / 32][row][sample % 32], so that a sample keeps its bank
 * in every row. */
struct sheet_pieces {
    int samples; /* in a piece; 0 if none fits */
    bool tiled;
    int stride; /* from one sample to the next; in tiles, from one tile to the next, over 32 */
    int words;  /* a multiple of 4 */
    int threads;
};

sheet_pieces sheet_forward_pieces(const sheets *sheets);
sheet_pieces sheet_back_pieces(const sheets *sheets);

/* A batch's sheets in global memory, and the chords that touch each column of voxels. */
struct sheet_store {
    int quads;      /* groups of four rows in a sample */
    float4 *sheets; /* [chord][most_samples][quads] */
    /* [view][column]: the most that any such chord has of n + 1 and of count - n, for chord n of
     * the batch's `count`; zeros if there is none. */
    int2 *touched;
};

int sheet_cuda_forward(const sheets *sheets, view_range views, line_gains gains, const float *image,
                       float *values, error *err);
int sheet_cuda_fill(const sheets *sheets, sheet_batch batch, line_gains gains, const float *values,
                    sheet_store store, error *err);
int sheet_cuda_gather(const sheet_geometry *geometry, sheet_batch batch, sheet_store store,
                      float *image, error *err);

/* Calls launch(taps, geometry), where taps() is a constant for which kernels are compiled and the
 * moments have been widened to it with zeros. */
template <int TAPS = 0, int... LARGER, typename Launch>
static int sheet_launch_with_taps(sheet_geometry geometry, Launch launch)
{
    if constexpr (sizeof...(LARGER) > 0)
        if (geometry.moments.taps > TAPS)
            return sheet_launch_with_taps<LARGER...>(geometry, launch);

    const tof_moments fitted = geometry.moments;
    const int margin = (TAPS - fitted.taps) / 2;
    for (int power = 0; power < TOF_MOMENTS; power++)
        for (int tap = -margin; tap < fitted.taps + margin; tap++)
            geometry.moments.coefficient[power][tap + margin] =
                tap >= 0 && tap < fitted.taps ? fitted.coefficient[power][tap] : 0;
    return launch(std::integral_constant<int, TAPS>(), geometry);
}
#define SHEET_TAP_COUNTS 0, 4, 6, 8, 12, 20, TOF_MAX_TAPS

template <typename... Parameters, typename... Arguments>
static int sheet_launch(void (*kernel)(Parameters...), dim3 blocks, const sheet_pieces &pieces,
                        error *err, Arguments... arguments)
{
    const int bytes = pieces.words * (int)sizeof(float);

    if (cuda_check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes),
                   "reserving shared memory", err))
        return -1;
    kernel<<<blocks, pieces.threads, bytes>>>(arguments...);
    return cuda_check_launch("projecting sheets", err);
}

/* Which of the launch's chords this block takes. The long, central ones of all views go first, so
 * that the launch ends on short blocks and leaves few multiprocessors idle. */
static __device__ int sheet_block_chord(int tangential_bins)
{
    const int views = gridDim.x / tangential_bins;
    if (views * tangential_bins != gridDim.x)
        return blockIdx.x;

    const int rank = blockIdx.x / views, from_middle = rank % 2 ? -(rank + 1) / 2 : rank / 2;
    return blockIdx.x % views * tangential_bins + tangential_bins / 2 + from_middle;
}

/* Samples `begin` to `end` - 1 of a chord. */
struct sheet_piece {
    int begin, end;
};

/* Shared memory by its own 32-bit addresses. Given pointers, the compiler works out the sheet's
 * base again in every branch of the inner loops. */
static __device__ uint32_t shared_address(const void *pointer)
{
    return (uint32_t)__cvta_generic_to_shared(pointer);
}

static __device__ float shared_load(uint32_t address)
{
    return *(const float *)__cvta_shared_to_generic(address);
}

static __device__ void shared_add(uint32_t address, int value)
{
    atomicAdd((int *)__cvta_shared_to_generic(address), value);
}

/* A line's place in 32.32 fixed point, where stepping is exact. The whole part is its row, to which
 * the owner adds what makes that an address. */
struct sheet_cursor {
    int64_t position, step;

    __device__ sheet_cursor(const sheet_line &line, int sample)
    {
        step = __float2ll_rn(line.row_step * 0x1p32f);
        position = __float2ll_rn(line.row * 0x1p32f) + sample * step;
        add_whole(SHEET_MARGIN_ROWS, 0);
    }

    __device__ void add_whole(uint32_t once, uint32_t each_step)
    {
        move((int64_t)((uint64_t)once << 32));
        step += (int64_t)((uint64_t)each_step << 32);
    }

    __device__ uint32_t whole() const
    {
        return __double2hiint(
            __longlong_as_double(position)); /* names the register, unlike a shift */
    }

    __device__ uint32_t fraction() const
    {
        return (uint32_t)position;
    }

    /* Left to itself, the compiler makes this a slower multiplication in unrolled loops. */
    __device__ void move(int64_t by)
    {
        asm("add.s64 %0, %0, %1;" : "+l"(position) : "l"(by));
    }
};

/* For a plainly stored piece: the whole part is the address in words. */
static __device__ sheet_cursor sheet_word_cursor(const sheet_line &line, int sample,
                                                 sheet_piece piece, int stride, const void *sheet)
{
    sheet_cursor cursor(line, sample);

    cursor.add_whole(shared_address(sheet) / 4 + (sample - piece.begin) * stride, stride);
    return cursor;
}

/* The TOF intervals `first` to `last` hold all samples of a piece that reach a bin, on any line. */
struct sheet_intervals {
    int first, last;
};

static __device__ sheet_intervals sheet_intervals_of(const sheet_geometry &geometry,
                                                     const sheet_chord &chord, sheet_piece piece,
                                                     int taps)
{
    const float longest_mm =
        sheet_length_mm(&chord, fminf(geometry.largest_rise_mm, chord.steep_rise_mm));
    const sheet_times level = sheet_times_of(&geometry, &chord, chord.length_mm);
    const sheet_times steep = sheet_times_of(&geometry, &chord, longest_mm);
    const float begin = (float)piece.begin, last = (float)(piece.end - 1), rounding = 0.01f;
    const float low = fminf(level.bin + begin * level.bin_step, steep.bin + begin * steep.bin_step);
    const float high = fmaxf(level.bin + last * level.bin_step, steep.bin + last * steep.bin_step);
    const int lowest = -taps / 2, highest = geometry.slices + taps / 2 - 2;

    return {min(max(__float2int_rd(low - rounding), lowest), highest),
            min(max(__float2int_rd(high + rounding), lowest), highest)};
}

/* Takes a line through the TOF intervals, one after the other. Offsets are in bins from the middle
 * of the next interval. */
struct sheet_walk {
    sheet_cursor cursor;
    float offset, offset_step, end_offset;

    /* Calls visit(cursor, offset) for the samples of the next interval. */
    template <typename Visit> __device__ void cross_interval(Visit visit)
    {
        const float limit = fminf(0.5f, end_offset);
        const auto take = [&](int samples) {
#pragma unroll
            for (int n = 0; n < samples; n++, offset += offset_step) {
                visit(cursor, offset);
                cursor.move(cursor.step);
            }
        };

#pragma unroll 1
        while (offset + 3 * offset_step < limit)
            take(4);
        if (offset + offset_step < limit)
            take(2);
        if (offset < limit)
            take(1);
        offset -= 1;
        end_offset -= 1;
    }
};

static __device__ sheet_walk sheet_walk_of(const sheet_geometry &geometry, const sheet_chord &chord,
                                           const sheet_line &line, int first_interval,
                                           sheet_piece piece, int stride, const void *sheet)
{
    const sheet_times times = sheet_times_of(&geometry, &chord, line.length_mm);
    const float bin = times.bin - (float)first_interval;
    const int begin =
        max(line.begin, min(line.end, __float2int_ru(__fdividef(-bin, times.bin_step))));
    const float offset = fmaf((float)begin, times.bin_step, bin - 0.5f);

    /* The end lies half a step beyond the last sample, which is far more than rounding drifts. */
    return {sheet_word_cursor(line, begin, piece, stride, sheet), offset, times.bin_step,
            fmaf((float)(line.end - begin) - 0.5f, times.bin_step, offset)};
}
