#include "recon/corrections/scatter/term.h"

#include "recon/corrections/scatter/term_kernels.h"
#include "recon/corrections/view_chunks.h"

#include <stdlib.h>

enum {
    MAX_COARSE_RINGS = 24
};

struct scatter_term {
    struct term term;
    struct scatter_table table;
    /* Where the data's lines and crystals lie among the coarse detectors; on the device. */
    const struct between *chord_ends, *plane_ends, *positions, *rings;
    struct term *efficiency;
    float *efficiencies; /* of a chunk of views */
    struct pool pool, chunk_pool;
};

static double coarse_position_at(const struct coarse_detectors *detectors, double x_mm, double y_mm)
{
    return fmod(atan2(x_mm, -y_mm) / (2 * M_PI) + 1, 1) * detectors->positions;
}

float coarse_ring_at(const struct coarse_detectors *detectors, double z_mm)
{
    const double share = fmin(fmax(0.5 + 0.5 * z_mm / detectors->half_length_mm, 0), 1);

    return (float)(share * (detectors->rings - 1));
}

/* Interpolation reaches one detector beyond each end of a line. */
static void limit_pairs(const struct sinogram_lines *lines, struct coarse_detectors *detectors)
{
    double separation = INFINITY, difference = 0;

    for (int chord = 0; chord < lines->views * lines->tangential_bins; chord++) {
        const float *mm = lines->chord_mm[chord];
        const double turn = coarse_position_at(detectors, mm[0], mm[1]) -
                            coarse_position_at(detectors, mm[2], mm[3]);

        separation = fmin(separation, fabs(remainder(turn, detectors->positions)));
    }
    for (int plane = 0; plane < lines->planes; plane++)
        difference = fmax(difference, fabsf(coarse_ring_at(detectors, lines->plane_mm[plane][0]) -
                                            coarse_ring_at(detectors, lines->plane_mm[plane][1])));
    detectors->min_separation = max_int(1, (int)separation - 1);
    detectors->max_ring_difference = (int)difference + 2;
}

static struct coarse_detectors place_detectors(const struct scanner *scanner, int positions)
{
    const double half_length_mm =
        fmax(scanner_ring_z_mm(scanner, scanner->rings - 1), scanner->ring_pitch_mm / 2);
    double radius_mm = 0, xy_mm[2];

    for (int position = 0; position < scanner->crystals_per_ring; position++) {
        scanner_position_mm(scanner, position, xy_mm);
        radius_mm += hypot(xy_mm[0], xy_mm[1]) / scanner->crystals_per_ring;
    }
    const double gaps = ceil(half_length_mm * positions / (M_PI * radius_mm));
    return (struct coarse_detectors){
        .positions = positions,
        .rings = (int)fmin(gaps + 1, MAX_COARSE_RINGS),
        .radius_mm = (float)radius_mm,
        .half_length_mm = (float)half_length_mm,
    };
}

int coarse_ring_count(const struct scanner *scanner, int positions)
{
    return place_detectors(scanner, positions).rings;
}

struct coarse_detectors coarse_detectors_of(const struct layout *layout, int positions)
{
    struct coarse_detectors detectors = place_detectors(&layout->scanner, positions);

    limit_pairs(&layout->lines, &detectors);
    return detectors;
}

static int interpolate_views(struct term *term, struct view_range views, float *values,
                             struct error *err)
{
    const struct scatter_term *scatter = (struct scatter_term *)term;
    const struct layout *layout = term->layout;
    struct term *efficiency = scatter->efficiency;
    struct scatter_views_args args = {
        .table = scatter->table,
        .chord_ends = (const struct between(*)[2])scatter->chord_ends,
        .plane_ends = (const struct between(*)[2])scatter->plane_ends,
        .efficiency = scatter->efficiencies,
        .efficiency_slices = efficiency ? term_slices(efficiency) : 1,
        .values = values,
    };

    for (int done = 0; done < views.count; done += args.walk.views.count) {
        const struct view_range part = view_chunk(layout, args.efficiency_slices, views, done);

        args.walk = chord_walk_of(layout->backend, &layout->map, part);
        if ((efficiency && term_views(efficiency, part, scatter->efficiencies, err)) ||
            scatter_views_run(layout->backend, chord_walk_items(&args.walk), &args, err))
            return -1;
        args.values += layout_lines(layout, part) * scatter->table.slices;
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
        .positions = scatter->positions,
        .rings = scatter->rings,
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

static struct between around(const struct coarse_detectors *detectors, double x_mm, double y_mm)
{
    const double position = coarse_position_at(detectors, x_mm, y_mm);

    return (struct between){(int)position, (float)(position - floor(position))};
}

static struct between along(const struct coarse_detectors *detectors, double z_mm)
{
    const float ring = coarse_ring_at(detectors, z_mm);
    const int low = min_int((int)ring, detectors->rings - 2);

    return (struct between){low, ring - (float)low};
}

/* The four lists lie one after the other in one array. */
static int locate_lines(struct scatter_term *scatter, struct error *err)
{
    const struct scanner *scanner = &scatter->term.layout->scanner;
    const struct sinogram_lines *lines = &scatter->term.layout->lines;
    const struct coarse_detectors *detectors = &scatter->table.detectors;
    const int chord_ends = 2 * lines->views * lines->tangential_bins;
    const int plane_ends = 2 * lines->planes;
    const int count = chord_ends + plane_ends + scanner->crystals_per_ring + scanner->rings;
    struct pool host = {0};
    struct between *places = pool_host(&host, count, sizeof *places, err), *next = places;
    double xy_mm[2];

    if (!places)
        return -1;
    for (int end = 0; end < chord_ends; end++) {
        const float *mm = &lines->chord_mm[end / 2][end % 2 ? 2 : 0];
        *next++ = around(detectors, mm[0], mm[1]);
    }
    for (int end = 0; end < plane_ends; end++)
        *next++ = along(detectors, lines->plane_mm[end / 2][end % 2]);
    for (int position = 0; position < scanner->crystals_per_ring; position++) {
        scanner_position_mm(scanner, position, xy_mm);
        *next++ = around(detectors, xy_mm[0], xy_mm[1]);
    }
    for (int ring = 0; ring < scanner->rings; ring++)
        *next++ = along(detectors, scanner_ring_z_mm(scanner, ring));
    scatter->chord_ends = pool_upload(&scatter->pool, places, count, sizeof *places, err);
    pool_release(&host);
    if (!scatter->chord_ends)
        return -1;
    scatter->plane_ends = scatter->chord_ends + chord_ends;
    scatter->positions = scatter->plane_ends + plane_ends;
    scatter->rings = scatter->positions + scanner->crystals_per_ring;
    return 0;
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
    if (locate_lines(scatter, err)) {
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
    scatter->efficiency = NULL;
    scatter->efficiencies = NULL;
    if (!efficiency)
        return 0;
    const int slices = term_slices(efficiency);
    scatter->efficiencies = pool_alloc(
        &scatter->chunk_pool, view_chunk_lines(term->layout, slices) * slices, sizeof(float), err);
    if (!scatter->efficiencies)
        return -1;
    scatter->efficiency = efficiency;
    return 0;
}
