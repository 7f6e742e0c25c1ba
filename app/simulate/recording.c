#include "app/simulate/folder.h"

#include "app/formats/numpy/npy.h"
#include "app/formats/siemens/petlink_writer.h"
#include "app/job/term_output.h"
#include "recon/simulation/simulation.h"

enum {
    WINDOW_EVENTS = 1 << 21, /* about as many are on the host at a time */
    NPY_COLUMNS = 4,
};

struct recording {
    const struct acquired *acquired;
    int bed;
    const char *const *paths;
    struct acquisition header;
    struct outputs *outputs;
    struct bed_settings *written;
    struct event_stream *prompts, *delayeds;
};

static struct acquisition describe(const struct simulation *s, int bed)
{
    const struct study_settings *study = &s->settings->study;
    const struct tracer *tracer = &s->scan.frames.tracer;
    struct acquisition header = {.position = s->scan.placement.position,
                                 .half_life_s = tracer->half_life_s,
                                 .branching_ratio = tracer->branching_ratio,
                                 .injected_bq = 1e6 * tracer->injected_mbq,
                                 .duration_s = s->protocol.duration_ms / 1e3,
                                 .bed_position_mm = 0 - s->protocol.offsets_mm[bed]};

    snprintf(header.isotope, sizeof header.isotope, "%s", tracer->radionuclide);
    snprintf(header.tracer, sizeof header.tracer, "%s", study->tracer ? study->tracer : "");
    return header;
}

static int write_sinograms(const struct recording *r, struct error *err)
{
    const float singles_per_s = (float)acquired_mean_singles(r->acquired, r->bed);
    struct acquisition header = r->header;
    struct scene_counts counts = {0};
    struct term *prompts = NULL;

    for (int n = 0; n < MMR_BUCKETS; n++)
        header.singles_per_s[n] = singles_per_s;
    r->written->prompts = r->paths[SIMULATED_SINOGRAM];
    if (acquired_counts(r->acquired, r->bed, 0, &counts, err) ||
        poisson_term_create(counts.prompts, acquired_seed(r->acquired, r->bed, 0), &prompts, err))
        return -1;

    const int rc = term_write(r->outputs, r->written->prompts, prompts, &header, err);
    term_destroy(prompts);
    if (rc != 0)
        return -1;
    if (counts.scatter &&
        term_write(r->outputs, r->paths[SIMULATED_SCATTER], counts.scatter, &r->header, err))
        return -1;
    if (!counts.randoms)
        return 0;
    r->written->randoms = r->paths[SIMULATED_RANDOMS];
    return term_write(r->outputs, r->written->randoms, counts.randoms, &r->header, err);
}

/* At least a millisecond on, and at most `limit_ms`. */
static int32_t window_end_ms(const struct event_stream *stream, int32_t start_ms, int32_t limit_ms)
{
    const int64_t most = event_stream_before(stream, start_ms) + WINDOW_EVENTS;
    int32_t end_ms = start_ms + 1;

    while (end_ms < limit_ms && event_stream_before(stream, end_ms + 1) <= most)
        end_ms++;
    return end_ms;
}

static struct timed_events timed(struct event_window window)
{
    return (struct timed_events){window.events, window.times_ms, window.count};
}

static int write_petlink(const struct recording *r, struct error *err)
{
    const struct layout *layout = r->acquired->layout;
    const struct sinogram_description description = {&layout->scanner, &layout->shape, layout->tof,
                                                     &r->header};
    const int32_t duration_ms = r->acquired->protocol->duration_ms;
    struct pool pool = {0};

    r->written->prompts = r->paths[SIMULATED_PETLINK];
    struct petlink_writer *writer =
        petlink_writer_create(r->outputs, r->written->prompts, &description, &pool, err);
    int rc = writer ? 0 : -1;
    if (writer)
        petlink_writer_report_singles(writer, r->acquired->beds[r->bed].singles_per_s);
    for (int32_t start_ms = 0, end_ms; start_ms < duration_ms && rc == 0; start_ms = end_ms) {
        struct event_window prompts, delayeds;

        end_ms = window_end_ms(r->prompts, start_ms, duration_ms);
        if (event_stream_read(r->prompts, start_ms, end_ms, &prompts, err) ||
            event_stream_read(r->delayeds, start_ms, end_ms, &delayeds, err) ||
            petlink_writer_append(writer, timed(prompts), timed(delayeds), end_ms, err))
            rc = -1;
    }
    pool_release(&pool);
    return rc;
}

/* `term` may be NULL, for zeros. */
static int append_values(struct output_file *file, struct term *term, struct event_window window,
                         struct error *err)
{
    struct pool pool = {.backend = term ? term->layout->backend : NULL};
    float *host = pool_host(&pool, window.count, sizeof *host, err);
    bool failed = !host;

    if (!failed && term) {
        const struct event *events =
            pool_upload(&pool, window.events, window.count, sizeof *events, err);
        float *values = pool_alloc(&pool, window.count, sizeof *values, err);

        failed = !events || !values ||
                 term_events(term, (struct event_span){events, 0, window.count}, values, err) ||
                 backend_download(pool.backend, host, values, window.count, sizeof *host, err);
    }
    failed = failed || output_append(file, host, (size_t)window.count * sizeof *host, err);
    pool_release(&pool);
    return failed ? -1 : 0;
}

/* An event's background is that of its frame. */
static int append_frame(const struct recording *r, int index, struct output_file *events,
                        struct output_file *background, struct error *err)
{
    const struct protocol *protocol = r->acquired->protocol;
    const int32_t limit_ms = protocol->edges_ms[index + 1];
    const int64_t total = event_stream_before(r->prompts, protocol->duration_ms);
    struct scene_counts counts = {0};

    if (background && acquired_counts(r->acquired, r->bed, index, &counts, err))
        return -1;
    for (int32_t start_ms = protocol->edges_ms[index], end_ms; start_ms < limit_ms;
         start_ms = end_ms) {
        struct event_window window;

        end_ms = window_end_ms(r->prompts, start_ms, limit_ms);
        if (event_stream_read(r->prompts, start_ms, end_ms, &window, err))
            return -1;
        if (window.count == 0)
            continue;
        /* The file has no other way to say how long the scan was. */
        if (event_stream_before(r->prompts, end_ms) == total)
            window.times_ms[window.count - 1] = protocol->duration_ms - 1;
        if (event_stream_before(r->prompts, start_ms) == 0)
            window.times_ms[0] = 0;
        if (npy_append_events(events, window.events, window.times_ms, window.count, NPY_COLUMNS,
                              err) ||
            (background && append_values(background, counts.background, window, err)))
            return -1;
    }
    return 0;
}

static int write_npy(const struct recording *r, struct error *err)
{
    const struct protocol *protocol = r->acquired->protocol;
    const int64_t total = event_stream_before(r->prompts, protocol->duration_ms);
    struct bed_settings *written = r->written;
    const char *vector = NULL;

    written->prompts = r->paths[SIMULATED_EVENTS];
    if (protocol->scatter)
        vector = written->background = r->paths[SIMULATED_EVENT_BACKGROUND];
    else if (protocol->randoms_fraction > 0)
        vector = written->randoms = r->paths[SIMULATED_EVENT_RANDOMS];

    struct output_file *events =
        npy_open_events(r->outputs, written->prompts, total, NPY_COLUMNS, err);
    struct output_file *background =
        events && vector ? npy_open_vector(r->outputs, vector, total, err) : NULL;
    if (!events || (vector && !background))
        return -1;
    for (int n = 0; n < protocol->frames; n++)
        if (append_frame(r, n, events, background, err))
            return -1;
    return 0;
}

int folder_write_bed(const struct acquired *acquired, int bed,
                     const struct simulated_folder *folder, struct outputs *outputs,
                     struct bed_settings *written, struct error *err)
{
    const struct protocol *protocol = acquired->protocol;
    const bool petlink = folder->settings->simulate.format == SIMULATE_PETLINK;
    struct recording r = {.acquired = acquired,
                          .bed = bed,
                          .paths = folder->paths[bed],
                          .header = describe(folder->simulation, bed),
                          .outputs = outputs,
                          .written = written};

    *written = (struct bed_settings){.offset_mm = protocol->offsets_mm[bed],
                                     .start_s = bed * (protocol->duration_ms / 1e3)};
    if (folder->settings->simulate.format == SIMULATE_EVENTS)
        written->duration_s = protocol->duration_ms / 1e3;
    if (!folder->simulation->scan.listmode)
        return write_sinograms(&r, err);

    int rc = event_stream_create(protocol->duration_ms, &r.prompts, err);
    if (rc == 0 && petlink)
        rc = event_stream_create(protocol->duration_ms, &r.delayeds, err);
    if (rc == 0)
        rc = acquired_events(acquired, bed, r.prompts, r.delayeds, err);
    if (rc == 0)
        rc = petlink ? write_petlink(&r, err) : write_npy(&r, err);
    event_stream_destroy(r.prompts);
    event_stream_destroy(r.delayeds);
    return rc;
}
