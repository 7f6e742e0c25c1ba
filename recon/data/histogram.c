#include "recon/data/histogram.h"

#include "recon/data/histogram_kernels.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

enum {
    PIECE_EVENTS = 1 << 17
};

/* The events of one histogram_add, in pieces that threads sort on their own. */
struct chunk {
    struct chunk *next;
    int64_t pieces;
    uint32_t *bins;      /* [piece][PIECE_EVENTS]: the index within the view */
    int32_t *view_start; /* [piece][views + 2]: view v ends where v + 1 starts */
};

struct histogram {
    const struct layout *layout;
    struct backend *cpu;
    struct bin_map map; /* on the host */
    int slices;
    bool one_tof_bin; /* unlike a slice without TOF, it does not hold all times */
    int64_t view_bins, count;
    struct chunk *chunks;
    struct pool pool;
};

int histogram_create(const struct layout *layout, bool has_tof, struct histogram **out,
                     struct error *err)
{
    const int slices = has_tof ? tof_slices(&layout->tof) : 1;
    const int64_t view_bins = layout_lines(layout, (struct view_range){0, 1, 1}) * slices;

    if (view_bins > UINT32_MAX)
        return error_input(err,
                           "a view would have %lld bins, over the limit of %u; use a larger "
                           "span, TOF mashing or list mode",
                           (long long)view_bins, UINT32_MAX);

    struct histogram *histogram =
        OBJECT_CREATE(err, struct histogram, .layout = layout, .slices = slices,
                      .one_tof_bin = has_tof && layout->tof.bins == 1, .view_bins = view_bins);
    if (!histogram)
        return -1;

    int rc = backend_create(BACKEND_CPU, 0, &histogram->cpu, err);
    histogram->pool.backend = histogram->cpu;
    if (rc == 0)
        rc =
            bin_map_build(&layout->scanner, &layout->shape, &histogram->pool, &histogram->map, err);
    if (rc == 0)
        *out = histogram;
    else
        histogram_destroy(histogram);
    return rc;
}

void histogram_destroy(struct histogram *histogram)
{
    if (!histogram)
        return;
    pool_release(&histogram->pool);
    backend_destroy(histogram->cpu);
    free(histogram);
}

struct located {
    int32_t view; /* -1 outside */
    uint32_t bin;
};

/* A counting sort by view; returns the number of events inside. */
static int sort_piece(const struct histogram *histogram, const struct event *events, int count,
                      struct located *located, uint32_t *bins, int32_t *view_start)
{
    const struct bin_map *map = &histogram->map;

    for (int i = 0; i < count; i++) {
        const struct bin bin = bin_of_event(map, events[i]);
        const struct view_range view = {bin.view, 1, 1};
        const int64_t index = histogram->one_tof_bin && bin.tof_bin != 0
                                  ? -1
                                  : bin_index(map, view, histogram->slices, bin);

        located[i] = (struct located){index < 0 ? -1 : bin.view, (uint32_t)index};
        if (index >= 0)
            view_start[bin.view + 2]++;
    }
    for (int view = 0; view < map->views; view++)
        view_start[view + 2] += view_start[view + 1];
    for (int i = 0; i < count; i++)
        if (located[i].view >= 0)
            bins[view_start[located[i].view + 1]++] = located[i].bin;
    return view_start[map->views];
}

int histogram_add_list(struct histogram *histogram, const struct event_list *list,
                       struct error *err)
{
    const int64_t count = list->count, most = min_int64(count, PIECE_EVENTS);
    const int64_t pieces = divide_up(count, PIECE_EVENTS), starts = histogram->map.views + 2;
    const int64_t threads = min_int64(omp_get_max_threads(), max_int64(1, pieces));
    struct pool *pool = &histogram->pool, scratch = {0};
    struct chunk *chunk = pool_host(pool, 1, sizeof *chunk, err);
    uint32_t *bins = pool_host(pool, count, sizeof *bins, err);
    int32_t *view_start = pool_host(pool, pieces * starts, sizeof *view_start, err);
    struct located *located = pool_host(&scratch, threads * most, sizeof *located, err);
    struct event *events = pool_host(&scratch, threads * most, sizeof *events, err);
    int64_t inside = 0;

    if (pool->failed || scratch.failed) {
        pool_release(&scratch);
        return -1;
    }
    /* A thread decodes its own piece, which then stays in its cache. The team keeps its size,
     * because OpenMP ends the threads that a smaller one leaves out. */
#pragma omp parallel for schedule(static, 1) reduction(+ : inside) if (pieces > 1)
    for (int64_t piece = 0; piece < pieces; piece++) {
        const int64_t first = piece * PIECE_EVENTS, own = omp_get_thread_num() * most;
        const int some = (int)min_int64(PIECE_EVENTS, count - first);

        event_list_read(list, first, some, events + own);
        inside += sort_piece(histogram, events + own, some, located + own, bins + first,
                             view_start + piece * starts);
    }
    pool_release(&scratch);
    *chunk = (struct chunk){histogram->chunks, pieces, bins, view_start};
    histogram->chunks = chunk;
    histogram->count += inside;
    return 0;
}

int histogram_add(struct histogram *histogram, const struct event *events, int64_t count,
                  struct error *err)
{
    return histogram_add_list(histogram, &(struct event_list){.host = events, .count = count}, err);
}

int64_t histogram_count(const struct histogram *histogram)
{
    return histogram->count;
}

static void fill_view(const struct histogram *histogram, int view, float *counts)
{
    memset(counts, 0, (size_t)histogram->view_bins * sizeof *counts);
    for (const struct chunk *chunk = histogram->chunks; chunk; chunk = chunk->next)
        for (int64_t piece = 0; piece < chunk->pieces; piece++) {
            const int32_t *start = chunk->view_start + piece * (histogram->map.views + 2) + view;
            const uint32_t *bins = chunk->bins + piece * PIECE_EVENTS;

            for (int i = start[0]; i < start[1]; i++)
                counts[bins[i]]++;
        }
}

static int read_views(void *context, struct view_range views, float *values, struct error *err)
{
    const struct histogram *histogram = context;

    (void)err;
#pragma omp parallel for schedule(dynamic)
    for (int n = 0; n < views.count; n++)
        fill_view(histogram, views.first + n * views.stride, values + n * histogram->view_bins);
    return 0;
}

/* Counts a piece's events in some views. If there are `places`, they get each event's index in an
 * array for those views. */
static int list_piece(const struct histogram *histogram, const struct chunk *chunk, int64_t piece,
                      struct view_range views, uint32_t *places)
{
    const int32_t *view_start = chunk->view_start + piece * (histogram->map.views + 2);
    const uint32_t *bins = chunk->bins + piece * PIECE_EVENTS;
    int count = 0;

    for (int n = 0; n < views.count; n++) {
        const int32_t *start = view_start + views.first + (int64_t)n * views.stride;
        const uint32_t first_place = (uint32_t)(n * histogram->view_bins);
        const int first = start[0], events = start[1] - first;

        if (places)
            for (int i = 0; i < events; i++)
                places[count + i] = first_place + bins[first + i];
        count += events;
    }
    return count;
}

static int count_chunk(const struct histogram *histogram, const struct chunk *chunk,
                       struct view_range views, uint32_t *counts, struct error *err)
{
    enum {
        STAGE_PLACES = BACKEND_STAGE_BYTES / sizeof(uint32_t),
        MOST_PIECES = 1024
    };
    struct backend *backend = histogram->layout->backend;

    for (int64_t first = 0; first < chunk->pieces;) {
        uint32_t *places = backend_stage(backend, err);
        int before[MOST_PIECES + 1] = {0}, pieces = 0;

        if (!places)
            return -1;
        for (; pieces < min_int64(MOST_PIECES, chunk->pieces - first) &&
               before[pieces] + PIECE_EVENTS <= STAGE_PLACES;
             pieces++)
            before[pieces + 1] =
                before[pieces] + list_piece(histogram, chunk, first + pieces, views, NULL);
#pragma omp parallel for if (pieces > 1)
        for (int n = 0; n < pieces; n++)
            list_piece(histogram, chunk, first + n, views, places + before[n]);
        if (count_in_bins_run(backend, before[pieces], &(struct count_in_bins_args){places, counts},
                              err))
            return -1;
        first += pieces;
    }
    return 0;
}

/* Only the events cross to the device, which are far fewer than the bins of a short frame. */
static int load_views(void *context, struct view_range views, float *values, struct error *err)
{
    const struct histogram *histogram = context;
    struct backend *backend = histogram->layout->backend;
    const int64_t bins = views.count * histogram->view_bins;
    const int step = (int)min_int64(views.count, UINT32_MAX / histogram->view_bins);

    if (backend_zero(backend, values, bins, sizeof *values, err))
        return -1;
    for (int done = 0; done < views.count; done += step) {
        const struct view_range some = {views.first + done * views.stride, views.stride,
                                        min_int(step, views.count - done)};

        for (const struct chunk *chunk = histogram->chunks; chunk; chunk = chunk->next)
            if (count_chunk(histogram, chunk, some, (void *)(values + done * histogram->view_bins),
                            err))
                return -1;
    }
    return counts_to_floats_run(backend, bins, &(struct counts_to_floats_args){values}, err);
}

struct sinogram_source histogram_source(struct histogram *histogram)
{
    return (struct sinogram_source){.shape = &histogram->layout->shape,
                                    .has_tof = histogram->slices > 1,
                                    .read = read_views,
                                    .context = histogram,
                                    .load = load_views};
}
