#include "recon/study/counts.h"

#include "recon/model/term.h"

enum {
    CHUNK_EVENTS = 1 << 23
};

int counts_histogram(const struct layout *layout, const struct event_reader *reader,
                     int tof_mashing, struct counts *counts, struct error *err)
{
    const int64_t total = reader->count;
    struct pool scratch = {0};
    struct event *events = pool_host(&scratch, min_int64(total, CHUNK_EVENTS), sizeof *events, err);
    int rc = events ? histogram_create(layout, true, &counts->histogram, err) : -1;

    for (int64_t first = 0; first < total && rc == 0; first += CHUNK_EVENTS) {
        const int64_t count = min_int64(CHUNK_EVENTS, total - first);

        reader->read(reader->context, first, count, events);
        tof_mash_events(events, count, tof_mashing);
        rc = histogram_add(counts->histogram, events, count, err);
    }
    pool_release(&scratch);
    if (rc != 0)
        return -1;

    const struct sinogram_source source = histogram_source(counts->histogram);
    counts->outside = total - histogram_count(counts->histogram);
    return sinogram_term_create(layout, &source, (struct stored_meaning){0}, &counts->term, err);
}

int counts_list(const struct event_reader *reader, int64_t first, int tof_mashing,
                struct counts *counts, struct error *err)
{
    struct event *events = pool_host(&counts->pool, reader->count, sizeof *events, err);

    if (!events)
        return -1;
    reader->read(reader->context, 0, reader->count, events);
    tof_mash_events(events, reader->count, tof_mashing);
    counts->list = (struct event_list){.events = events, .first = first, .count = reader->count};
    return 0;
}

void counts_release(struct counts *counts)
{
    if (counts->histogram)
        term_destroy(counts->term);
    histogram_destroy(counts->histogram);
    pool_release(&counts->pool);
    *counts = (struct counts){0};
}

int counts_total(const struct counts *counts, double *total, struct error *err)
{
    if (counts->term && !counts->histogram)
        return term_total(counts->term, total, err);
    *total = (double)(counts->histogram ? histogram_count(counts->histogram) : counts->list.count);
    for (int64_t i = 0; counts->list.weights && i < counts->list.count; i++)
        *total += counts->list.weights[i] - 1;
    return 0;
}

int counts_measure(const struct counts *counts, const struct system *system,
                   const struct measurement_options *options, struct measurement **out,
                   struct error *err)
{
    return counts->term ? sinogram_measurement_create(system, counts->term, options, out, err)
                        : event_measurement_create(system, counts->list, options, out, err);
}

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
