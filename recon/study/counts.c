#include "recon/study/counts.h"

#include "recon/model/term.h"

static void read_mashed(const void *context, int64_t first, int64_t count, struct event *events)
{
    const struct counts *counts = context;

    counts->source.read(counts->source.context, first, count, events);
    tof_mash_events(counts->tof_mashing, events, first, count);
}

void counts_list(const struct event_reader *reader, int64_t first, struct tof_mashing mashing,
                 struct counts *counts)
{
    counts->source = *reader;
    counts->tof_mashing = mashing;
    counts->mashed = (struct event_reader){reader->count, read_mashed, counts};
    counts->list =
        (struct event_list){.first = first, .count = reader->count, .reader = &counts->mashed};
}

int events_histogram(const struct layout *layout, const struct event_reader *reader,
                     struct tof_mashing mashing, struct histogram **out, struct error *err)
{
    struct histogram *histogram = NULL;
    struct counts events = {0};

    counts_list(reader, 0, mashing, &events);
    if (histogram_create(layout, true, &histogram, err) ||
        histogram_add_list(histogram, &events.list, err)) {
        histogram_destroy(histogram);
        return -1;
    }
    *out = histogram;
    return 0;
}

int counts_histogram(const struct layout *layout, const struct event_reader *reader,
                     struct tof_mashing mashing, struct counts *counts, struct error *err)
{
    counts_list(reader, 0, mashing, counts);
    if (!counts->histogram && events_histogram(layout, reader, mashing, &counts->histogram, err))
        return -1;

    const struct sinogram_source source = histogram_source(counts->histogram);
    counts->outside = reader->count - histogram_count(counts->histogram);
    return sinogram_term_create(layout, &source, (struct stored_meaning){0}, &counts->term, err);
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

/* Work is counted in bins that are projected forward and back. */
bool list_mode_is_cheaper(const struct sinogram_shape *shape, int rings, const struct tof *tof,
                          double events, int frames)
{
    const double bins_per_event = 16, passes = 4;
    const double lines = (double)sinogram_shape_lines(shape);
    const double widest = shape->segments[shape->segment_count - 1].max_difference;
    const double pairs =
        lines / shape->planes * shape->view_mashing * (rings + widest * (2 * rings - 1 - widest));

    /* The sensitivity is one back projection, in list mode of every pair of crystals. */
    return frames * passes * bins_per_event * events + pairs / 2 <
           frames * passes * lines * tof_slices(tof) + lines / 2;
}
