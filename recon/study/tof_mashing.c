#include "recon/study/tof_mashing.h"

#include "core/random.h"

/* Any number but a seed that a user might give to the held-out counts. */
static const uint64_t lots_seed = 0x8f1bbcdcca62c1d6U;

struct tof_mashing tof_mashing_of(int bins, int factor, bool events, bool whole_groups)
{
    if (events && !whole_groups)
        return (struct tof_mashing){bins, (bins + factor - 1) / factor | 1};

    const int groups = bins / factor;
    const int mashed = events && groups > 0 && groups % 2 == 0 ? groups - 1 : groups;
    return (struct tof_mashing){mashed * factor, mashed};
}

/* Cutting a bin at the fraction f as if its counts were even errs by f (1 - f) / 2 times their
 * slope. A blur of variance f (1 - f) moves as many across the edge. */
double tof_mashing_variance(struct tof_mashing mashing)
{
    double variance = 0;

    for (int edge = 1; edge < mashing.mashed; edge++) {
        const double f = (double)(edge * mashing.fine % mashing.mashed) / mashing.mashed;

        variance += f * (1 - f) / (mashing.mashed - 1);
    }
    return variance;
}

/* Here and below, lengths are in units of which a fine bin has `mashed`, and a mashed one `fine`.
 */
void tof_mash_events(struct tof_mashing mashing, struct event *events, int64_t first, int64_t count)
{
    if (mashing.fine == mashing.mashed)
        return;
#pragma omp parallel for
    for (int64_t i = 0; i < count; i++) {
        const int64_t bin = (int64_t)events[i].tof_bin + mashing.fine / 2;
        struct random random = random_stream(lots_seed, (uint64_t)(first + i));
        const int lot = (int)((random_bits(&random) >> 32) * (uint64_t)mashing.mashed >> 32);

        events[i].tof_bin =
            bin < 0 || bin >= mashing.fine
                ? mashing.mashed / 2 + 1
                : ((int)bin * mashing.mashed + lot) / mashing.fine - mashing.mashed / 2;
    }
}

int tof_mashing_most_parts(struct tof_mashing mashing)
{
    return mashing.fine / mashing.mashed + (mashing.fine % mashing.mashed ? 2 : 0);
}

struct tof_part tof_mashing_part(struct tof_mashing mashing, int mashed_bin, int part)
{
    const int start = mashed_bin * mashing.fine, bin = start / mashing.mashed + part;
    const int length = min_int(start + mashing.fine, (bin + 1) * mashing.mashed) -
                       max_int(start, bin * mashing.mashed);

    return (struct tof_part){bin, (float)max_int(length, 0) / (float)mashing.mashed};
}

void tof_mash_chords(struct tof_mashing mashing, const float *fine, int64_t chords, int64_t planes,
                     float *mashed)
{
#pragma omp parallel for
    for (int64_t row = 0; row < chords * mashing.mashed; row++) {
        const float *chord = fine + row / mashing.mashed * mashing.fine * planes;
        float *sums = mashed + row * planes;

        for (int64_t plane = 0; plane < planes; plane++)
            sums[plane] = 0;
        for (int k = 0; k < tof_mashing_most_parts(mashing); k++) {
            const struct tof_part part = tof_mashing_part(mashing, (int)(row % mashing.mashed), k);

            for (int64_t plane = 0; plane < planes && part.share > 0; plane++)
                sums[plane] += part.share * chord[part.bin * planes + plane];
        }
    }
}
