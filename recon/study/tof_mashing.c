#include "recon/study/tof_mashing.h"

int tof_mashed_bins(int bins, int mashing, bool events)
{
    const int whole = bins / mashing;

    return events && whole > 0 && whole % 2 == 0 ? whole - 1 : whole;
}

void tof_mash_events(struct event *events, int64_t count, int mashing)
{
    if (mashing <= 1)
        return;
#pragma omp parallel for
    for (int64_t i = 0; i < count; i++) {
        const int bin = events[i].tof_bin;
        events[i].tof_bin = (bin + (bin < 0 ? -(mashing / 2) : mashing / 2)) / mashing;
    }
}

void tof_mash_rows(const float *fine, int64_t rows, int64_t planes, int mashing, float *mashed)
{
#pragma omp parallel for
    for (int64_t row = 0; row < rows; row++)
        for (int64_t k = 0; k < mashing; k++)
            for (int64_t i = row * planes; i < (row + 1) * planes; i++)
                mashed[i] = (k > 0 ? mashed[i] : 0) + fine[i + (row * (mashing - 1) + k) * planes];
}
