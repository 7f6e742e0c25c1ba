/* Forward projection: a block takes one chord, piece by piece. */
#include "projectors/sheets/cuda.cuh"

/* One instruction, where the compiler would spend eight. */
static __device__ const float *row_of_column(const float *row_of_first, uint32_t column, int rows)
{
    const float *row;

    asm("mad.wide.u32 %0, %1, %2, %3;" : "=l"(row) : "r"(column), "r"(4 * rows), "l"(row_of_first));
    return row;
}

/* A warp takes one sample at a time, for which one of its lanes has found the columns. */
static __device__ void interpolate_piece(const grid &grid, const sheet_chord &chord,
                                         sheet_piece piece, int stride, const float *image,
                                         float *sheet)
{
    constexpr int LOADS = 4;
    const int lane = threadIdx.x % WARP, warps = blockDim.x / WARP, rows = grid.size[2];

    for (int first = piece.begin + threadIdx.x / WARP; first < piece.end; first += blockDim.x) {
        const sheet_columns own = sheet_columns_of(&grid, &chord, first + lane * warps);
        const int turns = __popc(__ballot_sync(~0u, first + lane * warps < piece.end));

        for (int z = lane; z < rows + lane; z += LOADS * WARP) {
            float *sample = sheet + (first - piece.begin) * stride + SHEET_MARGIN_ROWS + z;
#pragma unroll 1
            for (int turn = 0; turn < turns; turn++, sample += warps * stride) {
                float value[2][LOADS], weight[2];
#pragma unroll
                for (int side = 0; side < 2; side++) {
                    const uint32_t index = __shfl_sync(~0u, own.index[side], turn);
                    const float *column = row_of_column(image + z, index, rows);
#pragma unroll
                    for (int n = 0; n < LOADS; n++)
                        if (z + n * WARP < rows)
                            value[side][n] = __ldg(column + n * WARP);
                    weight[side] = __shfl_sync(~0u, own.weight[side], turn);
                }
#pragma unroll
                for (int n = 0; n < LOADS; n++)
                    if (z + n * WARP < rows)
                        sample[n * WARP] = weight[0] * value[0][n] + weight[1] * value[1][n];
            }
        }
    }
}

/* Adds 2^32 times the sheet's value. Neither weight can be negative. */
static __device__ float add_sample(const sheet_cursor &cursor, float sum)
{
    const uint32_t address = 4 * cursor.whole();
    const float upper = (float)cursor.fraction();

    return fmaf(upper, shared_load(address + 4), fmaf(0x1p32f - upper, shared_load(address), sum));
}

static __device__ float sum_line(sheet_cursor cursor, int count)
{
    float sum[2] = {0, 0};
    const auto take = [&](int samples) {
#pragma unroll
        for (int n = 0; n < samples; n++, cursor.move(cursor.step))
            sum[n % 2] = add_sample(cursor, sum[n % 2]);
    };

#pragma unroll 1
    for (; count >= 16; count -= 16)
        take(16);
#pragma unroll
    for (int samples = 8; samples > 0; samples /= 2)
        if (count & samples)
            take(samples);
    return sum[0] + sum[1];
}

/* Goes through the bins of one line, also those that do not exist. Earlier pieces have written the
 * first `written`. */
struct bin_writer {
    float *value;
    int bin, count, stride, written;

    __device__ void put(float sum)
    {
        /* Only this thread adds here; an atomic just does not wait for the old value. */
        if (bin >= written && bin < count)
            *value = sum;
        if ((unsigned)bin < (unsigned)written)
            atomicAdd(value, sum);
        bin++;
        value += stride;
    }
};

template <int TAPS>
static __device__ void sum_bins(const tof_moments &moments, sheet_walk walk, int intervals,
                                float factor, bin_writer out)
{
    float open[TAPS] = {}; /* the bins that the next interval reaches */

#pragma unroll 1
    for (; intervals > 0; intervals--) {
        float moment[TOF_MOMENTS] = {};

        walk.cross_interval([&](const sheet_cursor &cursor, float offset) {
            const float value = add_sample(cursor, -0.0f);
            const float square = offset * offset, second = value * square;
            moment[0] += value;
            moment[1] += value * offset;
            moment[2] += second;
            moment[3] += second * offset;
            moment[4] += second * square;
        });
        /* A tap and its mirror image differ only in the sign of the odd powers. */
#pragma unroll
        for (int tap = 0; tap < TAPS / 2; tap++) {
            float part[2] = {-0.0f, -0.0f};
#pragma unroll
            for (int power = 0; power < TOF_MOMENTS; power++)
                part[power % 2] += moments.coefficient[power][tap] * moment[power];
            open[tap] += part[0] + part[1];
            open[TAPS - 1 - tap] += part[0] - part[1];
        }
        out.put(open[0] * factor);
#pragma unroll
        for (int tap = 0; tap < TAPS; tap++)
            open[tap] = tap < TAPS - 1 ? open[tap + 1] : -0.0f;
    }
#pragma unroll
    for (int tap = 0; tap < TAPS - 1; tap++)
        out.put(open[tap] * factor);
}

static __device__ void clear_margins(int rows, int samples, int stride, float *sheet)
{
    for (int s = threadIdx.x; s < samples; s += blockDim.x)
        for (int row = 0; row < SHEET_MARGIN_ROWS; row++)
            sheet[s * stride + row] = sheet[s * stride + SHEET_MARGIN_ROWS + rows + row] = 0;
}

static __device__ void clear_bins(int begin, int end, int planes, float *values)
{
    for (int64_t i = (int64_t)begin * planes + threadIdx.x; i < (int64_t)end * planes;
         i += blockDim.x)
        __stcs(values + i, 0);
}

template <int TAPS>
static __global__ void SHEET_BOUNDS(true, TAPS)
    forward_kernel(const __grid_constant__ sheet_geometry geometry, view_range views,
                   sheet_pieces pieces, const __grid_constant__ line_gains gains,
                   const int32_t *order, const float *image, float *values)
{
    extern __shared__ __align__(128) float sheet[];
    const int own = sheet_block_chord(geometry.tangential_bins);
    const sheet_chord chord = sheet_chord_of(&geometry, views, own);
    const int planes = geometry.plane_count, stride = pieces.stride;
    int written = 0;

    values += sheet_first_value(&geometry, &gains, own);
    clear_margins(geometry.grid.size[2], min(pieces.samples, chord.samples), stride, sheet);
    for (int begin = 0; begin < chord.samples; begin += pieces.samples) {
        const sheet_piece piece = {begin, min(begin + pieces.samples, chord.samples)};
        const sheet_intervals intervals = sheet_intervals_of(geometry, chord, piece, TAPS);
        const int first_bin = TAPS == 0 ? 0 : intervals.first - TAPS / 2 + 1;

        clear_bins(written, first_bin, planes, values);
        if (begin > 0)
            __syncthreads();
        interpolate_piece(geometry.grid, chord, piece, stride, image, sheet);
        __syncthreads();
        for (int n = threadIdx.x; n < planes; n += blockDim.x) {
            const int plane = TAPS == 0 ? order[n] : n;
            const float gain = line_gain(&gains, (int64_t)own * planes + plane);
            const sheet_line line =
                sheet_line_of(&geometry, &chord, geometry.planes[plane], piece.begin, piece.end);
            const float factor = 0x1p-32f * line.step_mm * gain;
            bin_writer out = {values + (int64_t)first_bin * planes + plane, first_bin,
                              geometry.slices, planes, written};

            if constexpr (TAPS == 0)
                out.put(factor * sum_line(sheet_word_cursor(line, line.begin, piece, stride, sheet),
                                          line.end - line.begin));
            else
                sum_bins<TAPS>(
                    geometry.moments,
                    sheet_walk_of(geometry, chord, line, intervals.first, piece, stride, sheet),
                    intervals.last - intervals.first + 1, factor, out);
        }
        written = TAPS == 0 ? 1 : min(intervals.last + TAPS / 2 + 1, geometry.slices);
    }
    clear_bins(written, geometry.slices, planes, values);
}

int sheet_cuda_forward(const sheets *sheets, view_range views, line_gains gains, const float *image,
                       float *values, error *err)
{
    const sheet_pieces pieces = sheet_forward_pieces(sheets);

    return sheet_launch_with_taps<SHEET_TAP_COUNTS>(
        sheets->geometry, [&](auto taps, const sheet_geometry &geometry) {
            return sheet_launch(forward_kernel<taps()>, views.count * geometry.tangential_bins,
                                pieces, err, geometry, views, pieces, gains, sheets->order, image,
                                values);
        });
}
