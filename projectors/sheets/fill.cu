/* The first step of back projection: a block spreads a chord's values over one piece of its sheet,
 * and stores that.
 *
 * The sums are 32-bit integers, which shared memory adds natively and in any order to the same
 * result. A block chooses its unit from its own values. If some are too small for that unit, it
 * leaves them to another pass with a finer one. */
#include "projectors/sheets/cuda.cuh"

enum {
    PASS_LINES = 1 << 12, /* leaves a line 2^18 units on average */
    ALL_UNITS = 1 << 30,
    AMPLE_UNITS = 1 << 12,
    DEFERRED_UNITS = 1 << 14,
    SURVEY_LOADS = 26, /* in flight for each thread */
};

/* The values of a chord that act on a piece: bins `first_bin` to `end_bin` - 1 of some planes. */
struct piece_values {
    const float *values;
    int first_plane, end_plane, first_bin, end_bin;
    line_gains gains;
    int64_t first_line; /* the chord's, among the gains */
};

/* A pass takes the magnitudes from `floor` up to the floor of the pass before. */
struct pass {
    float floor, ceiling;
    float units_per_value;

    __device__ float units(float value, float factor) const
    {
        return fabsf(value) >= floor && fabsf(value) < ceiling ? value * factor : 0;
    }

    /* The same pass in a line's own values, which saves multiplying each of them by its gain. The
     * floor of a dead line is infinite or NaN, so it gives nothing. */
    __device__ pass before_gain(float gain) const
    {
        const float inverse = gain == 1 ? 1 : __fdividef(1, gain); /* folds without gains */

        return {floor * inverse, ceiling * inverse, units_per_value * gain};
    }
};

/* In a fixed order; every thread gets the result. */
static __device__ float block_sum(float value)
{
    __shared__ float of_warp[WARP];
    const int lane = threadIdx.x % WARP;

    for (int apart = WARP / 2; apart > 0; apart /= 2)
        value += __shfl_xor_sync(~0u, value, apart);
    if (lane == 0)
        of_warp[threadIdx.x / WARP] = value;
    __syncthreads();
    value = lane < blockDim.x / WARP ? of_warp[lane] : 0;
    for (int apart = WARP / 2; apart > 0; apart /= 2)
        value += __shfl_xor_sync(~0u, value, apart);
    return value;
}

/* Goes through the bins of one line, also those that do not exist or matter. */
struct bin_reader {
    const float *value;
    int bin, count, stride;

    __device__ float get()
    {
        const float result = (unsigned)bin < (unsigned)count ? __ldg(value) : 0;

        bin++;
        value += stride;
        return result;
    }
};

/* What a thread has found in its lines. The least magnitudes leave out zeros, and are NaN if that
 * leaves nothing. */
struct magnitudes {
    float sum_of_peaks, least, least_of_one_line;
};

/* Magnitudes compare as their bits do, and there a NaN is the largest. Doubling the bits drops the
 * sign; one less than that turns zero into the largest. */
template <int LOADS, bool FIRST_PASS>
static __device__ magnitudes survey(const piece_values &in, int planes, float ceiling)
{
    magnitudes found = {0, NAN, NAN};

#pragma unroll(LOADS > 1 ? 1 : 4)
    for (int plane = in.first_plane + threadIdx.x; plane < in.end_plane; plane += blockDim.x) {
        bin_reader line = {in.values + (int64_t)in.first_bin * planes + plane, in.first_bin,
                           in.end_bin, planes};
        const float gain = line_gain(&in.gains, in.first_line + plane);
        const float own_ceiling = pass{0, ceiling, 0}.before_gain(gain).ceiling;
        uint32_t peak = 0, least = UINT32_MAX;

#pragma unroll 1
        do {
            float value[LOADS];
#pragma unroll
            for (int n = 0; n < LOADS; n++)
                value[n] = line.get();
#pragma unroll
            for (int n = 0; n < LOADS; n++) {
                const bool taken = FIRST_PASS || fabsf(value[n]) < own_ceiling;
                const uint32_t bits = taken ? 2 * __float_as_uint(value[n]) : 0;
                peak = max(peak, bits);
                least = min(least, bits - 1);
            }
        } while (LOADS > 1 && line.bin < line.count);
        if (peak > 0 && gain > 0) {
            found.sum_of_peaks += gain * __uint_as_float(peak / 2);
            found.least_of_one_line = gain * __uint_as_float(least / 2 + 1);
            found.least = fminf(found.least, found.least_of_one_line);
        }
    }
    return found;
}

/* `largest_weight` is the most that a value of 1 gives a cell. The pass has no units if its values
 * are all zero, and NaN if one is not finite. */
template <int LOADS>
static __device__ pass plan_pass(const piece_values &in, int planes, float largest_weight,
                                 float ceiling)
{
    const magnitudes own = ceiling == INFINITY ? survey<LOADS, true>(in, planes, ceiling)
                                               : survey<LOADS, false>(in, planes, ceiling);
    const float bound = block_sum(own.sum_of_peaks) * largest_weight, finest = 0x1p110f;
    const float units_per_value = fminf(ALL_UNITS / bound, finest);
    const float units = units_per_value * largest_weight;

    /* A few coarsely rounded values do no harm, but lost ones do. */
    const int voters = __syncthreads_count(own.least > 0);
    const bool coarse =
        2 * __syncthreads_count(own.least_of_one_line * units < AMPLE_UNITS) > voters;
    const bool lost = __syncthreads_or(own.least * units < 2);
    if (!isfinite(bound) || voters == 0)
        return {0, ceiling, bound == 0 ? 0 : NAN};
    const bool defer = (coarse || lost) && units_per_value < finest;
    return {defer ? DEFERRED_UNITS / units : 0, ceiling, units_per_value};
}

/* Shares an amount between a row and the next. Neither part takes the opposite sign. */
template <int ROW_BYTES>
static __device__ void spread(uint32_t address, int half_units, uint32_t fraction)
{
    const int upper = __mulhi(half_units, (int)(fraction / 2));

    shared_add(address, (half_units >> 1) - upper);
    shared_add(address + ROW_BYTES, upper);
}

/* At its nth turn in a tile, a lane takes the sample that is its own number XOR the nth Gray code.
 * So the lanes never meet in a bank, wherever their lines run, and each turn flips one bit of the
 * sample: a jump of a known size. The cursor's whole part has the sample in its top five bits,
 * which a rotation makes an address. */
struct tile_walk {
    static constexpr int BITS = 5, SAMPLE_SHIFT = 32 - BITS;
    sheet_cursor cursor;
    int64_t flip[BITS]; /* each bit of the sample, away from the lane's own */

    __device__ tile_walk(const sheet_line &line, int first_sample, const int *tile)
        : cursor(line, first_sample + threadIdx.x % WARP)
    {
        cursor.add_whole(shared_address(tile) / (4 * WARP) + (threadIdx.x << SAMPLE_SHIFT),
                         1u << SAMPLE_SHIFT);
#pragma unroll
        for (int bit = 0; bit < BITS; bit++) {
            flip[bit] = (uint64_t)(threadIdx.x >> bit & 1 ? -cursor.step : cursor.step) << bit;
            asm("" : "+l"(flip[bit]));
        }
    }

    /* Bit n of the result is that of `samples` for the lane's own number XOR n. */
    static __device__ uint32_t as_seen_by_lane(uint32_t samples)
    {
#pragma unroll
        for (int bit = 0; bit < BITS; bit++) {
            const uint32_t apart = 1 << bit, low = UINT32_MAX / ((1u << apart) + 1);
            if (threadIdx.x & apart)
                samples = (samples & low) << apart | (samples >> apart & low);
        }
        return samples;
    }

    /* Unless the line crosses the WHOLE tile, samples not among `wanted` go to the first two rows
     * from `margin`, in their own bank. */
    template <bool WHOLE> __device__ void cross(int half_units, uint32_t wanted, uint32_t margin)
    {
#pragma unroll
        for (int turn = 0; turn < WARP; turn++) {
            const int code = turn ^ turn >> 1, next = (turn + 1) % WARP ^ (turn + 1) % WARP >> 1;
            const uint32_t address = __funnelshift_l(cursor.whole(), cursor.whole(), BITS + 2);

            spread<4 * WARP>(WHOLE || wanted >> code & 1 ? address
                                                         : margin | (address & 4 * (WARP - 1)),
                             half_units, cursor.fraction());
#pragma unroll
            for (int bit = 0; bit < BITS; bit++)
                if ((code ^ next) == 1 << bit)
                    cursor.move(next > code ? flip[bit] : -flip[bit]);
        }
    }
};

static __device__ void spread_over_tiles(const sheet_line &line, sheet_piece piece, int rows,
                                         int half_units, int *sheet)
{
    tile_walk walk(line, piece.begin, sheet);
    const int64_t to_next = (uint64_t)walk.cursor.step * WARP + ((uint64_t)rows << 32);

#pragma unroll 1
    for (int first = piece.begin; first < piece.end; first += WARP, walk.cursor.move(to_next)) {
        const int begin = max(line.begin - first, 0), end = min(line.end - first, WARP);

        if (__all_sync(__activemask(), end - begin == WARP))
            walk.cross<true>(half_units, 0, 0);
        else if (begin < end)
            walk.cross<false>(half_units,
                              walk.as_seen_by_lane(UINT32_MAX >> (WARP - (end - begin)) << begin),
                              shared_address(sheet));
    }
}

template <int TAPS>
static __device__ void spread_bins(const tof_moments &moments, sheet_walk walk, int intervals,
                                   bin_reader in, const pass &pass, float factor)
{
    float open[TAPS]; /* the bins that the interval reaches, in half units */

#pragma unroll
    for (int tap = 1; tap < TAPS; tap++)
        open[tap] = in.get();
    float next = in.get();
#pragma unroll
    for (int tap = 1; tap < TAPS; tap++)
        open[tap] = pass.units(open[tap], 2 * factor);
#pragma unroll 1
    for (; intervals > 0; intervals--) {
        float term[TOF_MOMENTS];

#pragma unroll
        for (int tap = 0; tap < TAPS; tap++)
            open[tap] = tap < TAPS - 1 ? open[tap + 1] : pass.units(next, 2 * factor);
        next = in.get();
#pragma unroll
        for (int power = 0; power < TOF_MOMENTS; power++) {
            /* A tap and its mirror image differ only in the sign of the odd powers. */
            const float sign = power % 2 ? -1 : 1;
            term[power] = -0.0f;
#pragma unroll
            for (int tap = 0; tap < TAPS / 2; tap++)
                term[power] +=
                    moments.coefficient[power][tap] * (open[tap] + sign * open[TAPS - 1 - tap]);
        }
        walk.cross_interval([&](const sheet_cursor &cursor, float offset) {
            float amount = term[TOF_MOMENTS - 1];
#pragma unroll
            for (int power = TOF_MOMENTS - 2; power >= 0; power--)
                amount = fmaf(amount, offset, term[power]);
            spread<4>(4 * cursor.whole(), __float2int_rn(amount), cursor.fraction());
        });
    }
}

static __device__ void spread_line(const sheet_line &line, sheet_piece piece,
                                   const sheet_pieces &pieces, int half_units, int *sheet)
{
    if (pieces.tiled) {
        spread_over_tiles(line, piece, pieces.stride, half_units, sheet);
        return;
    }
    sheet_cursor cursor = sheet_word_cursor(line, line.begin, piece, pieces.stride, sheet);
#pragma unroll 2
    for (int s = line.begin; s < line.end; s++, cursor.move(cursor.step))
        spread<4>(4 * cursor.whole(), half_units, cursor.fraction());
}

template <int TAPS>
static __device__ void spread_lines(const sheet_geometry &geometry, const sheet_chord &chord,
                                    sheet_piece piece, const sheet_pieces &pieces,
                                    sheet_intervals intervals, const piece_values &in,
                                    const pass &of_piece, int *sheet)
{
    const int planes = geometry.plane_count, first_bin = intervals.first - TAPS / 2 + 1;

    for (int plane = in.first_plane + threadIdx.x; plane < in.end_plane; plane += blockDim.x) {
        const float value = TAPS == 0 ? __ldg(in.values + plane) : 0;
        const pass pass = of_piece.before_gain(line_gain(&in.gains, in.first_line + plane));
        const sheet_line line =
            sheet_line_of(&geometry, &chord, geometry.planes[plane], piece.begin, piece.end);
        const float factor = pass.units_per_value * line.step_mm;

        if constexpr (TAPS == 0) {
            const int units = __float2int_rn(pass.units(value, factor));
            if (units != 0 && line.begin < line.end)
                spread_line(line, piece, pieces, 2 * units, sheet);
        } else {
            spread_bins<TAPS>(
                geometry.moments,
                sheet_walk_of(geometry, chord, line, intervals.first, piece, pieces.stride, sheet),
                intervals.last - intervals.first + 1,
                {in.values + (int64_t)first_bin * planes + plane, first_bin, in.end_bin, planes},
                pass, factor);
        }
    }
}

/* A warp takes 8 samples of 16 rows: a compromise between banks and global memory's sectors. Rows
 * beyond the grid's get whatever is there. */
template <bool TILED>
static __device__ void store_piece(const int *sheet, int stride, int samples, int rows,
                                   float value_per_unit, bool add, int quads, float4 *out)
{
    constexpr int ROW = TILED ? WARP : 1;

    for (int s = threadIdx.x / 4; s < samples; s += blockDim.x / 4) {
        const int *sample = sheet + (TILED ? s / WARP * WARP * stride + s % WARP : s * stride);
#pragma unroll 1
        for (int quad = threadIdx.x % 4; 4 * quad < rows; quad += 4) {
            const int *cell = sample + (4 * quad + SHEET_MARGIN_ROWS) * ROW;
            const int last = min(3, rows + SHEET_MARGIN_ROWS - 1 - 4 * quad);
            float4 sum = add ? out[s * quads + quad] : float4{};

            sum.x += (float)cell[0] * value_per_unit;
            sum.y += (float)cell[ROW] * value_per_unit;
            sum.z += (float)cell[2 * ROW] * value_per_unit;
            sum.w += (float)cell[last * ROW] * value_per_unit;
            out[s * quads + quad] = sum;
        }
    }
}

static __device__ void mark_columns(const sheet_geometry &geometry, sheet_batch batch, int n,
                                    const sheet_chord &chord, sheet_piece piece, int2 *touched)
{
    const int bins = geometry.tangential_bins;
    const int view = (batch.begin + n) / bins - batch.begin / bins;

    touched += (int64_t)view * geometry.grid.size[0] * geometry.grid.size[1];
    for (int s = piece.begin + threadIdx.x; s < piece.end; s += blockDim.x) {
        const sheet_columns columns = sheet_columns_of(&geometry.grid, &chord, s);
        for (int side = 0; side < 2; side++) {
            atomicMax(&touched[columns.index[side]].x, n + 1);
            atomicMax(&touched[columns.index[side]].y, batch.end - batch.begin - n);
        }
    }
}

/* Gains take registers and cost 5 %, so the solvers get a kernel without them. */
template <int TAPS, bool HAS_GAINS>
static __global__ void SHEET_BOUNDS(false, TAPS)
    fill_kernel(const __grid_constant__ sheet_geometry geometry, sheet_batch batch,
                sheet_pieces pieces, const __grid_constant__ line_gains given, const float *values,
                sheet_store store)
{
    extern __shared__ __align__(128) int sheet[];
    const line_gains gains = HAS_GAINS ? given : line_gains{};
    const int own = sheet_block_chord(geometry.tangential_bins);
    const int n = batch.begin + own, begin = blockIdx.y * pieces.samples;
    const sheet_chord chord = sheet_chord_of(&geometry, batch.views, n);
    const sheet_piece piece = {begin, min(begin + pieces.samples, chord.samples)};
    if (piece.begin >= piece.end)
        return;

    const sheet_intervals intervals = sheet_intervals_of(geometry, chord, piece, TAPS);
    const float largest_weight =
        1.001f * geometry.moments.largest_sum * chord.step *
        sheet_length_mm(&chord, fminf(geometry.largest_rise_mm, chord.steep_rise_mm));
    float4 *out = store.sheets + ((int64_t)own * geometry.most_samples + begin) * store.quads;
    piece_values in = {values + sheet_first_value(&geometry, &gains, n),
                       0,
                       0,
                       0,
                       1,
                       gains,
                       (int64_t)n * geometry.plane_count};
    bool stored = false;

    if constexpr (TAPS > 0) {
        in.first_bin = max(0, intervals.first - TAPS / 2 + 1);
        in.end_bin = min(geometry.slices, intervals.last + TAPS / 2 + 1);
    }
    mark_columns(geometry, batch, own, chord, piece, store.touched);
    for (; in.first_plane < geometry.plane_count; in.first_plane += PASS_LINES) {
        in.end_plane = min(in.first_plane + PASS_LINES, geometry.plane_count);
        for (float ceiling = INFINITY; ceiling > 0; stored = true) {
            if (stored)
                __syncthreads();
            for (int i = threadIdx.x; i < pieces.words / 4; i += blockDim.x)
                ((int4 *)sheet)[i] = {};

            const pass pass = plan_pass<(TAPS > 0 ? SURVEY_LOADS : 1)>(in, geometry.plane_count,
                                                                       largest_weight, ceiling);
            if (pass.units_per_value > 0)
                spread_lines<TAPS>(geometry, chord, piece, pieces, intervals, in, pass, sheet);
            __syncthreads();
            const float value_per_unit = pass.units_per_value == 0 ? 0 : 1 / pass.units_per_value;
            const int samples = piece.end - piece.begin, rows = geometry.grid.size[2];
            if (TAPS == 0 && pieces.tiled)
                store_piece<true>(sheet, pieces.stride, samples, rows, value_per_unit, stored,
                                  store.quads, out);
            else
                store_piece<false>(sheet, pieces.stride, samples, rows, value_per_unit, stored,
                                   store.quads, out);
            ceiling = pass.floor;
        }
    }
}

int sheet_cuda_fill(const sheets *sheets, sheet_batch batch, line_gains gains, const float *values,
                    sheet_store store, error *err)
{
    const sheet_pieces pieces = sheet_back_pieces(sheets);
    const dim3 blocks(batch.end - batch.begin,
                      (unsigned)divide_up(sheets->geometry.most_samples, pieces.samples));

    return sheet_launch_with_taps<SHEET_TAP_COUNTS>(
        sheets->geometry, [&](auto taps, const sheet_geometry &geometry) {
            return sheet_launch(gains.factors ? fill_kernel<taps(), true>
                                              : fill_kernel<taps(), false>,
                                blocks, pieces, err, geometry, batch, pieces, gains, values, store);
        });
}
