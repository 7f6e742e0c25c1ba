#include "tests/support/corrections.h"

#include "recon/model/stored_term.h"

#include <stdlib.h>
#include <string.h>

struct layout *make_layout(struct fixture *f, struct scanner scanner,
                           struct sinogram_binning binning, const struct tof *tof)
{
    struct sinogram_shape shape;
    struct layout *layout = NULL;

    assert_ok(f, sinogram_shape_from_binning(&scanner, &binning, &shape, &f->err));
    assert_ok(f, layout_create(f->backend, &scanner, &shape, tof ? tof : &(struct tof){0},
                               convention_of(LINES_PHYSICAL), &layout, &f->err));
    return layout;
}

float *values_of_views(struct fixture *f, struct term *term, struct view_range views)
{
    const int64_t count = layout_lines(term->layout, views) * term_slices(term);
    float *values = test_poisoned(f, count);

    assert_ok(f, term_views(term, views, values, &f->err));
    return test_download(f, values, count);
}

struct event_span upload_events(struct fixture *f, const struct event *events, int64_t count)
{
    const struct event *device = pool_upload(&f->pool, events, count, sizeof *events, &f->err);

    assert_that(device);
    return (struct event_span){device, 0, count};
}

float *values_of_events(struct fixture *f, struct term *term, const struct event *events,
                        int64_t count)
{
    float *values = test_poisoned(f, count);

    assert_ok(f, term_events(term, upload_events(f, events, count), values, &f->err));
    return test_download(f, values, count);
}

struct host_sinogram {
    struct term term;
    struct sinogram_source source;
    const float *values;
};

static int read_views(void *context, struct view_range views, float *values, struct error *err)
{
    const struct host_sinogram *sinogram = context;
    const int64_t size = layout_lines(sinogram->term.layout, (struct view_range){0, 1, 1}) *
                         term_slices(&sinogram->term);

    (void)err;
    for (int n = 0; n < views.count; n++)
        memcpy(values + n * size, sinogram->values + (views.first + n * views.stride) * size,
               (size_t)size * sizeof *values);
    return 0;
}

/* The stored term lives for one query, so that nothing is left to destroy. */
static int look_up(struct term *term, const struct term_query *query, float *values,
                   struct error *err)
{
    struct term *stored = NULL;
    const bool failed = sinogram_term_create(term->layout, &((struct host_sinogram *)term)->source,
                                             (struct stored_meaning){0}, &stored, err) ||
                        term_evaluate(stored, query, values, err);

    term_destroy(stored);
    return failed ? -1 : 0;
}

static int look_up_views(struct term *term, struct view_range views, float *values,
                         struct error *err)
{
    return look_up(term, &(struct term_query){.views = views}, values, err);
}

static int look_up_events(struct term *term, struct event_span span, float *values,
                          struct error *err)
{
    return look_up(term, &(struct term_query){.span = span}, values, err);
}

struct term *sinogram_as_term(struct fixture *f, const struct layout *layout, const float *values,
                              bool has_tof)
{
    static const struct term_ops ops = {.views = look_up_views, .events = look_up_events};
    struct host_sinogram *sinogram = test_host(f, 1, sizeof *sinogram);

    *sinogram = (struct host_sinogram){
        .term = {.ops = &ops, .layout = layout, .has_tof = has_tof},
        .source = {.shape = &layout->shape,
                   .has_tof = has_tof,
                   .read = read_views,
                   .context = sinogram},
        .values = values,
    };
    return &sinogram->term;
}

struct event *every_pair(struct fixture *f, const struct layout *layout, int64_t **lines,
                         int64_t *count)
{
    const struct sinogram_shape *shape = &layout->shape;
    const int n = shape->crystals_per_ring, rings = shape->rings, bins = shape->tangential_bins;
    const int64_t most = (int64_t)n / 2 * bins * rings * rings;
    struct event *events = test_host(f, most, sizeof *events);

    *lines = test_host(f, most, sizeof **lines);
    *count = 0;
    for (int64_t i = 0; i < most; i++) {
        const int r2 = (int)(i % rings), r1 = (int)(i / rings % rings);
        const int chord = (int)(i / rings / rings), view = chord / bins, end = (int)(i % 3 % 2);
        const int plane = sinogram_shape_plane(shape, r1, r2);
        int position[2];

        if (plane < 0)
            continue;
        chord_positions(n, bins, view, chord % bins, position);
        events[*count].crystal[end] = r1 * n + position[0];
        events[*count].crystal[1 - end] = r2 * n + position[1];
        (*lines)[(*count)++] =
            ((int64_t)(view / shape->view_mashing) * bins + chord % bins) * shape->planes + plane;
    }
    return events;
}

struct reference_bin *read_reference_bins(struct fixture *f, const char *name,
                                          const struct sinogram_shape *shape, int *count)
{
    size_t size;
    char *text = strchr(test_read_file(f, test_data_path(f, name), &size), '\n');
    struct reference_bin *rows = test_host(f, (int64_t)size / 10, sizeof *rows);

    for (*count = 0; text && text[1]; text = strchr(text, '\n')) {
        double field[5];

        for (int n = 0; n < COUNT_OF(field); n++)
            field[n] = strtod(text + 1, &text);
        rows[(*count)++] = (struct reference_bin){
            .bin.view = (int)field[2],
            .bin.tangential = (int)field[3] + shape->tangential_bins / 2,
            .bin.plane = shape->segments[shape->segment_count / 2 + (int)field[0]].first_plane +
                         (int)field[1],
            .value = field[4],
        };
    }
    assert_that(*count > 100);
    return rows;
}

double sum_of(const float *values, int64_t count)
{
    double sum = 0;

    for (int64_t i = 0; i < count; i++)
        sum += values[i];
    return sum;
}
