#include "recon/corrections/scatter/term.h"

#include "recon/corrections/scatter/term_kernels.h"
#include "recon/corrections/view_chunks.h"

#include <stdlib.h>

struct scatter_term {
    struct term term;
    struct scatter_table table;
    /* Where the data's lines and crystals lie among the coarse detectors; on the device. */
    struct line_places places;
    const struct between *positions, *rings;
    struct table_lines lines;
    struct term *efficiency;
    float *efficiencies; /* of a chunk of views */
    struct pool pool, chunk_pool;
};

static int interpolate_views(struct term *term, struct view_range views, float *values,
                             struct error *err)
{
    const struct scatter_term *scatter = (struct scatter_term *)term;
    const struct layout *layout = term->layout;
    struct term *efficiency = scatter->efficiency;
    struct scatter_views_args args = {
        .table = scatter->table,
        .places = scatter->places,
        .efficiency = scatter->efficiencies,
        .efficiency_slices = efficiency ? term_slices(efficiency) : 1,
        .bins = term_slices(term),
        .values = values,
    };

    for (int done = 0; done < views.count; done += args.walk.views.count) {
        const struct view_range part = view_chunk(layout, args.efficiency_slices, views, done);

        args.walk = chord_walk_of(layout->backend, &layout->map, part);
        if ((efficiency && term_views(efficiency, part, scatter->efficiencies, err)) ||
            scatter_views_run(layout->backend, chord_walk_items(&args.walk), &args, err))
            return -1;
        args.values += layout_lines(layout, part) * args.bins;
    }
    return 0;
}

static int interpolate_events(struct term *term, struct event_span span, float *values,
                              struct error *err)
{
    const struct scatter_term *scatter = (struct scatter_term *)term;
    const struct scatter_events_args args = {
        .table = scatter->table,
        .crystals_per_ring = term->layout->scanner.crystals_per_ring,
        .bins = term_slices(term),
        .positions = scatter->positions,
        .rings = scatter->rings,
        .lines = scatter->lines,
        .bin_mm = term->layout->tof.bin_mm,
        .events = span.events,
        .multiply = scatter->efficiency,
        .values = values,
    };

    if (scatter->efficiency && term_events(scatter->efficiency, span, values, err))
        return -1;
    return scatter_events_run(term->layout->backend, span.count, &args, err);
}

static void scatter_term_destroy(struct term *term)
{
    pool_release(&((struct scatter_term *)term)->pool);
    pool_release(&((struct scatter_term *)term)->chunk_pool);
    free(term);
}

static const struct term_ops scatter_term_ops = {
    .views = interpolate_views,
    .events = interpolate_events,
    .destroy = scatter_term_destroy,
};

static int locate_lines(struct scatter_term *scatter, struct error *err)
{
    const struct layout *layout = scatter->term.layout;
    const struct scanner *scanner = &layout->scanner;
    const struct coarse_detectors *detectors = &scatter->table.detectors;
    const int count = scanner->crystals_per_ring + scanner->rings;
    struct pool host = {0};
    struct between *places = pool_host(&host, count, sizeof *places, err), *next = places;
    double xy_mm[2];

    if (!places)
        return -1;
    for (int position = 0; position < scanner->crystals_per_ring; position++) {
        scanner_position_mm(scanner, position, xy_mm);
        *next++ = coarse_place_around(detectors, (float)xy_mm[0], (float)xy_mm[1]);
    }
    for (int ring = 0; ring < scanner->rings; ring++)
        *next++ = coarse_place_along(detectors, (float)scanner_ring_z_mm(scanner, ring));
    scatter->positions = pool_upload(&scatter->pool, places, count, sizeof *places, err);
    pool_release(&host);
    if (!scatter->positions)
        return -1;
    scatter->rings = scatter->positions + scanner->crystals_per_ring;
    return line_places_build(detectors, &layout->lines, &scatter->pool, &scatter->places, err);
}

int scatter_term_create(const struct layout *layout, const struct scatter_table *table,
                        struct term **out, struct error *err)
{
    struct scatter_term *scatter = calloc(1, sizeof *scatter);

    if (!scatter)
        return error_failure(err, "out of memory");
    scatter->term =
        (struct term){.ops = &scatter_term_ops, .layout = layout, .has_tof = table->slices > 1};
    scatter->table = *table;
    scatter->pool.backend = scatter->chunk_pool.backend = layout->backend;
    scatter->lines = table_lines_of(&layout->scanner, layout->crystal_mm);
    if (layout_has_sinograms(layout) && locate_lines(scatter, err)) {
        scatter_term_destroy(&scatter->term);
        return -1;
    }
    *out = &scatter->term;
    return 0;
}

int scatter_term_set_efficiency(struct term *term, struct term *efficiency, struct error *err)
{
    struct scatter_term *scatter = (struct scatter_term *)term;

    pool_release(&scatter->chunk_pool);
    scatter->efficiency = efficiency;
    scatter->efficiencies = NULL;
    if (!efficiency || !layout_has_sinograms(term->layout))
        return 0;

    const int slices = term_slices(efficiency);
    scatter->efficiencies = pool_alloc(
        &scatter->chunk_pool, view_chunk_lines(term->layout, slices) * slices, sizeof(float), err);
    return scatter->efficiencies ? 0 : -1;
}

int64_t scatter_term_bytes(const struct scanner *scanner, const struct sinogram_lines *lines,
                           int efficiency_slices)
{
    const int64_t view_values = (int64_t)lines->tangential_bins * lines->planes * efficiency_slices;

    return view_chunk_most_values(view_values, lines->views) * (int64_t)sizeof(float) +
           line_places_bytes(lines) +
           (scanner->crystals_per_ring + scanner->rings) * (int64_t)sizeof(struct between);
}
