#include "recon/study/profiles.h"

#include "projectors/geometry/sinogram_lines.h"
#include "recon/study/field.h"

enum {
    MOST_TABLE_PAIRS = 1 << 21,
    ENOUGH_COUNTS = 1 << 19, /* in a sinogram's views */
};

struct sampler {
    const struct extent_source *source;
    struct profiles *profiles;
    struct pool *pool;
    float normal[PROFILE_DIRECTIONS][2];
    float tolerance; /* the sine of the largest angle between a line and its direction */
    float level_mm;  /* the most that a level line rises */
};

struct place {
    int direction; /* -1 for none */
    int cell;
};

/* `xy_mm` holds x1, y1, x2 and y2. */
static struct place place_of(const struct sampler *sampler, const float xy_mm[4])
{
    const float dx = xy_mm[2] - xy_mm[0], dy = xy_mm[3] - xy_mm[1];
    const float length = sqrtf(dx * dx + dy * dy);

    for (int n = 0; n < PROFILE_DIRECTIONS; n++) {
        const float *normal = sampler->normal[n];

        if (!(fabsf(normal[0] * dx + normal[1] * dy) < sampler->tolerance * length))
            continue;
        const float offset_mm = (xy_mm[0] * dy - xy_mm[1] * dx) / length;
        const float signed_mm = normal[0] * dy > normal[1] * dx ? offset_mm : -offset_mm;
        return (struct place){
            n, (int)floor(signed_mm / sampler->profiles->cell_mm + PROFILE_CELLS / 2.0)};
    }
    return (struct place){-1, 0};
}

/* -1 for a line that is not level. */
static int slab_of(const struct sampler *sampler, float z1_mm, float z2_mm)
{
    const struct profiles *profiles = sampler->profiles;
    const int slab = (int)(((z1_mm + z2_mm) / 2 - profiles->low_mm) / profiles->slab_mm);

    return fabsf(z1_mm - z2_mm) > sampler->level_mm ? -1 : min_int(slab, profiles->slabs - 1);
}

static void add_pair(const struct sampler *sampler, const float (*crystal_mm)[3], struct event pair,
                     struct tally tally)
{
    const float *a = crystal_mm[pair.crystal[0]], *b = crystal_mm[pair.crystal[1]];
    const struct place place = place_of(sampler, (const float[4]){a[0], a[1], b[0], b[1]});

    if (place.direction < 0)
        return;

    const int slab = slab_of(sampler, a[2], b[2]);
    tally_add(&sampler->profiles->across[place.direction][place.cell], tally);
    if (slab >= 0)
        tally_add(&sampler->profiles->along[slab][place.direction][place.cell], tally);
}

/* Of many pairs it takes some, in steps by the golden ratio so as to fall in with no pattern. */
static void take_table(const struct sampler *sampler)
{
    const struct extent_source *source = sampler->source;
    const int crystals = scanner_crystals(source->scanner);
    const int64_t pairs = crystal_pair_count(crystals);

    for (int64_t n = 0; n < min_int64(pairs, MOST_TABLE_PAIRS); n++) {
        const double turn = (double)n * 0.6180339887498949;
        const int64_t pair =
            pairs > MOST_TABLE_PAIRS ? (int64_t)((turn - floor(turn)) * (double)pairs) : n;

        add_pair(sampler, source->scanner->table_mm, event_of_crystal_pair(crystals, pair, 0),
                 (struct tally){0, 1});
    }
    for (int64_t n = 0; n < source->event_count; n++)
        add_pair(sampler, source->scanner->table_mm, source->events[n], (struct tally){1, 0});
}

/* For a scanner with rings, a line is a chord and a pair of rings. */
struct ring_pairs {
    double all, in_slab[EXTENT_MOST_SLABS];
};

static void add_chord(const struct sampler *sampler, struct place place, double chords,
                      const struct ring_pairs *pairs)
{
    struct profiles *profiles = sampler->profiles;

    profiles->across[place.direction][place.cell].lines += chords * pairs->all;
    for (int slab = 0; slab < profiles->slabs; slab++)
        profiles->along[slab][place.direction][place.cell].lines += chords * pairs->in_slab[slab];
}

static bool is_real_chord(const struct scanner *scanner, const int position[2])
{
    return scanner_position_is_real(scanner, position[0]) &&
           scanner_position_is_real(scanner, position[1]);
}

/* Fills a table of each pair's slab, with -2 for pairs that are not recorded. A sinogram's pair
 * lies where the line of its plane does. */
static struct ring_pairs list_ring_pairs(const struct sampler *sampler,
                                         const struct sinogram_lines *lines, int16_t *slabs)
{
    const struct scanner *scanner = sampler->source->scanner;
    struct ring_pairs pairs = {0};

    for (int n = 0; n < scanner->rings * scanner->rings; n++) {
        const int a = n / scanner->rings, b = n % scanner->rings;
        const int plane = sinogram_shape_plane(sampler->source->shape, a, b);

        slabs[n] = -2;
        if (plane < 0 || !scanner_ring_is_real(scanner, a) || !scanner_ring_is_real(scanner, b))
            continue;
        slabs[n] =
            (int16_t)(lines ? slab_of(sampler, lines->plane_mm[plane][0], lines->plane_mm[plane][1])
                            : slab_of(sampler, (float)scanner_ring_z_mm(scanner, a),
                                      (float)scanner_ring_z_mm(scanner, b)));
        pairs.all++;
        if (slabs[n] >= 0)
            pairs.in_slab[slabs[n]]++;
    }
    return pairs;
}

/* Fills a table, over two positions, of the chords' cells in `across`, plus 1; and counts them. */
static void list_chords(const struct sampler *sampler, float (*position_mm)[2], int16_t *cells,
                        const struct ring_pairs *pairs)
{
    const struct scanner *scanner = sampler->source->scanner;
    const int count = scanner->crystals_per_ring, bins = sampler->source->shape->tangential_bins;
    int chords[PROFILE_DIRECTIONS * PROFILE_CELLS] = {0};

    for (int n = 0; n < count; n++) {
        double xy_mm[2];

        scanner_position_mm(scanner, n, xy_mm);
        position_mm[n][0] = (float)xy_mm[0];
        position_mm[n][1] = (float)xy_mm[1];
    }
    for (int n = 0; n < count / 2 * bins; n++) {
        int ends[2];

        chord_positions(count, bins, n / bins, n % bins, ends);

        const float *a = position_mm[ends[0]], *b = position_mm[ends[1]];
        const struct place place = place_of(sampler, (const float[4]){a[0], a[1], b[0], b[1]});
        if (place.direction < 0 || !is_real_chord(scanner, ends))
            continue;
        const int cell = place.direction * PROFILE_CELLS + place.cell;
        cells[ends[0] * count + ends[1]] = cells[ends[1] * count + ends[0]] = (int16_t)(cell + 1);
        chords[cell]++;
    }
    for (int n = 0; n < COUNT_OF(chords); n++)
        add_chord(sampler, (struct place){n / PROFILE_CELLS, n % PROFILE_CELLS}, chords[n], pairs);
}

static int take_events(const struct sampler *sampler, struct error *err)
{
    const struct extent_source *source = sampler->source;
    struct profiles *profiles = sampler->profiles;
    const int rings = source->scanner->rings, count = source->scanner->crystals_per_ring;
    int16_t *slabs = pool_host(sampler->pool, (int64_t)rings * rings, sizeof *slabs, err);
    int16_t *cells = pool_host(sampler->pool, (int64_t)count * count, sizeof *cells, err);
    float(*position_mm)[2] = pool_host(sampler->pool, count, sizeof *position_mm, err);

    if (sampler->pool->failed)
        return -1;

    const struct ring_pairs pairs = list_ring_pairs(sampler, NULL, slabs);
    list_chords(sampler, position_mm, cells, &pairs);
    for (int64_t n = 0; n < source->event_count; n++) {
        const int32_t *crystal = source->events[n].crystal;
        const int cell = cells[crystal[0] % count * count + crystal[1] % count] - 1;
        const int slab = slabs[crystal[0] / count * rings + crystal[1] / count];

        if (cell < 0 || slab == -2)
            continue;
        profiles->across[cell / PROFILE_CELLS][cell % PROFILE_CELLS].counts++;
        if (slab >= 0)
            profiles->along[slab][cell / PROFILE_CELLS][cell % PROFILE_CELLS].counts++;
    }
    return 0;
}

struct sinogram_sampler {
    struct sampler *sampler;
    struct sinogram_lines lines;
    struct ring_pairs pairs;
    int *plane_slab;
    float *values; /* of a view */
    double counts; /* so far */
};

static int count_real_chords(const struct extent_source *source, int view, int bin)
{
    const struct sinogram_shape *shape = source->shape;
    int real = 0, ends[2];

    if (sinogram_shape_is_resampled(shape))
        return shape->view_mashing;
    for (int n = 0; n < shape->view_mashing; n++) {
        chord_positions(shape->crystals_per_ring, shape->tangential_bins,
                        view * shape->view_mashing + n, bin, ends);
        real += is_real_chord(source->scanner, ends);
    }
    return real;
}

static int add_view(struct sinogram_sampler *s, int direction, int view, struct error *err)
{
    const struct extent_source *source = s->sampler->source;
    struct profiles *profiles = s->sampler->profiles;
    const float *normal = s->sampler->normal[direction], *values = s->values;

    if (source->read_view(source->context, view, s->values, err))
        return -1;
    for (int bin = 0; bin < s->lines.tangential_bins; bin++) {
        const float *xy_mm = s->lines.chord_mm[view * s->lines.tangential_bins + bin];
        const double dx = xy_mm[2] - xy_mm[0], dy = xy_mm[3] - xy_mm[1];
        const double offset_mm = (xy_mm[0] * dy - xy_mm[1] * dx) / fmax(hypot(dx, dy), 1e-9);
        const double signed_mm = normal[0] * dy > normal[1] * dx ? offset_mm : -offset_mm;
        const int cell = (int)floor(signed_mm / profiles->cell_mm + PROFILE_CELLS / 2.0);
        double counts = 0;

        /* Arc-corrected bins may lie beyond the crystals. */
        if (cell < 0 || cell >= PROFILE_CELLS) {
            values += (int64_t)source->slices * s->lines.planes;
            continue;
        }
        add_chord(s->sampler, (struct place){direction, cell}, count_real_chords(source, view, bin),
                  &s->pairs);
        for (int slice = 0; slice < source->slices; slice++)
            for (int plane = 0; plane < s->lines.planes; plane++, values++) {
                if (!(*values > 0))
                    continue;
                counts += *values;
                if (s->plane_slab[plane] >= 0)
                    profiles->along[s->plane_slab[plane]][direction][cell].counts += *values;
            }
        profiles->across[direction][cell].counts += counts;
        s->counts += counts;
    }
    return 0;
}

static int nearest_view(const struct sinogram_lines *lines, const float normal[2])
{
    double least = INFINITY;
    int nearest = 0;

    for (int view = 0; view < lines->views; view++) {
        const float *xy_mm =
            lines->chord_mm[view * lines->tangential_bins + lines->tangential_bins / 2];
        const double across =
            fabsf(normal[0] * (xy_mm[2] - xy_mm[0]) + normal[1] * (xy_mm[3] - xy_mm[1]));

        nearest = across < least ? view : nearest;
        least = fmin(least, across);
    }
    return nearest;
}

/* It reads the view nearest to each direction, and then their neighbours while counts are few. */
static int take_sinogram(struct sampler *sampler, struct error *err)
{
    const struct extent_source *source = sampler->source;
    const struct sinogram_shape *shape = source->shape;
    struct pool *pool = sampler->pool;
    struct sinogram_sampler s = {
        .sampler = sampler,
        .plane_slab = pool_host(pool, shape->planes, sizeof *s.plane_slab, err),
        .values = pool_host(pool, (int64_t)shape->tangential_bins * shape->planes * source->slices,
                            sizeof *s.values, err)};
    int16_t *slabs = pool_host(pool, (int64_t)shape->rings * shape->rings, sizeof *slabs, err);
    const int rounds = max_int(1, min_int(7, shape->views / (2 * PROFILE_DIRECTIONS)));

    if (pool->failed ||
        sinogram_lines_build(source->scanner, shape, LINES_PHYSICAL, pool, &s.lines, err))
        return -1;
    s.pairs = list_ring_pairs(sampler, &s.lines, slabs);
    for (int plane = 0; plane < shape->planes; plane++)
        s.plane_slab[plane] =
            slab_of(sampler, s.lines.plane_mm[plane][0], s.lines.plane_mm[plane][1]);
    for (int round = 0; round < rounds && s.counts < ENOUGH_COUNTS; round++)
        for (int direction = 0; direction < PROFILE_DIRECTIONS; direction++) {
            const int step = round % 2 ? (round + 1) / 2 : -round / 2;
            const int view = nearest_view(&s.lines, sampler->normal[direction]) + step;

            if (add_view(&s, direction, (view + shape->views) % shape->views, err))
                return -1;
        }
    return 0;
}

static void choose_cells(struct sampler *sampler)
{
    const struct scanner *scanner = sampler->source->scanner;
    struct profiles *profiles = sampler->profiles;
    const struct axial_extent ends = scanner_axial_extent(scanner);
    const bool is_table = scanner->shape == SCANNER_TABLE;
    const double radius_mm =
        is_table ? field_radius_mm(scanner, NULL) : scanner->radius_mm + scanner->depth_mm;
    const double pitch_mm = is_table ? radius_mm / 16 : scanner->ring_pitch_mm;
    const double wanted_mm = fmax(radius_mm / 48, (ends.high_mm - ends.low_mm) / 120);
    double furthest_mm = radius_mm;

    /* A polygon's corners. */
    for (int n = 0; n < scanner->crystals_per_ring && !is_table; n++) {
        double xy_mm[2];

        scanner_position_mm(scanner, n, xy_mm);
        furthest_mm = fmax(furthest_mm, hypot(xy_mm[0], xy_mm[1]));
    }
    profiles->radius_mm = radius_mm;
    profiles->cell_mm = furthest_mm / (PROFILE_CELLS / 2.0 - 1);
    profiles->slab_mm = pitch_mm * ceil(wanted_mm / pitch_mm);
    /* The middles of lines lie half a ring apart, and none should fall on a slab's edge. */
    profiles->low_mm = ends.low_mm - pitch_mm / 4;
    profiles->slabs = 1 + (int)((ends.high_mm - profiles->low_mm) / profiles->slab_mm);
    sampler->level_mm = (float)fmax(radius_mm / 16, 1.5 * pitch_mm);
}

int profiles_take(const struct extent_source *source, struct pool *pool, struct profiles *profiles,
                  struct error *err)
{
    struct sampler sampler = {.source = source,
                              .profiles = profiles,
                              .pool = pool,
                              .tolerance = (float)sin(M_PI / (4 * PROFILE_DIRECTIONS))};

    *profiles = (struct profiles){0};
    for (int n = 0; n < PROFILE_DIRECTIONS; n++) {
        sampler.normal[n][0] = (float)cos(M_PI * n / PROFILE_DIRECTIONS);
        sampler.normal[n][1] = (float)sin(M_PI * n / PROFILE_DIRECTIONS);
    }
    choose_cells(&sampler);
    profiles->along = pool_host(pool, profiles->slabs, sizeof *profiles->along, err);
    if (!profiles->along)
        return -1;
    if (source->read_view)
        return take_sinogram(&sampler, err);
    if (source->shape)
        return take_events(&sampler, err);
    take_table(&sampler);
    return 0;
}
