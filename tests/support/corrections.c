#include "tests/support/corrections.h"

#include <stdlib.h>
#include <string.h>

struct scanner mmr_for_corrections(void)
{
    return (struct scanner){
        .rings = 64,
        .crystals_per_ring = 504,
        .radius_mm = 328,
        .depth_mm = 7,
        .ring_pitch_mm = 4.0625,
        .block_crystals = 9,
        .block_rings = 8,
        .virtual_crystals = 1,
    };
}

struct layout *make_layout(struct fixture *f, struct scanner scanner,
                           struct sinogram_binning binning, const struct tof *tof)
{
    struct sinogram_shape shape;
    struct layout *layout = NULL;

    assert_ok(f, sinogram_shape_from_binning(&scanner, &binning, &shape, &f->err));
    assert_ok(f, layout_create(f->backend, &scanner, &shape, tof ? tof : &(struct tof){0},
                               LINES_PHYSICAL, &layout, &f->err));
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

struct stored_sinogram {
    struct term term;
    const float *values;
};

static int stored_views(struct term *term, struct view_range views, float *values,
                        struct error *err)
{
    const int64_t size =
        layout_lines(term->layout, (struct view_range){0, 1, 1}) * term_slices(term);
    const float *stored = ((struct stored_sinogram *)term)->values;

    for (int n = 0; n < views.count; n++)
        if (backend_copy(term->layout->backend, values + n * size,
                         stored + (views.first + n * views.stride) * size, size, sizeof *values,
                         err))
            return -1;
    return 0;
}

struct term *sinogram_as_term(struct fixture *f, const struct layout *layout, const float *values,
                              bool has_tof)
{
    static const struct term_ops ops = {.views = stored_views};
    struct stored_sinogram *stored = test_host(f, 1, sizeof *stored);

    stored->term = (struct term){.ops = &ops, .layout = layout, .has_tof = has_tof};
    stored->values = test_upload(
        f, values, layout_lines(layout, every_view(layout)) * term_slices(&stored->term));
    return &stored->term;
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
