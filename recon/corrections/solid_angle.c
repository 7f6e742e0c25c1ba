#include "recon/corrections/solid_angle.h"

#include "recon/corrections/crystal_faces.h"
#include "recon/corrections/solid_angle_kernels.h"

struct solid_angle {
    struct term term;
    struct solid_angle_tables tables;
    struct pool pool;
};

bool solid_angle_matters(const struct scanner *scanner)
{
    if (scanner->shape != SCANNER_CYLINDER)
        return true;

    const double length_mm =
        scanner_ring_z_mm(scanner, scanner->rings - 1) - scanner_ring_z_mm(scanner, 0);
    return length_mm > (scanner->radius_mm + scanner->depth_mm) / 2;
}

static int of_views(struct term *term, struct view_range views, float *values, struct error *err)
{
    const struct layout *layout = term->layout;
    const struct solid_angle_views_args args = {chord_walk_of(layout->backend, &layout->map, views),
                                                ((const struct solid_angle *)term)->tables, values};

    return solid_angle_views_run(layout->backend, chord_walk_items(&args.walk), &args, err);
}

static int of_events(struct term *term, struct event_span span, float *values, struct error *err)
{
    const struct solid_angle_events_args args = {((const struct solid_angle *)term)->tables,
                                                 span.events, values};

    return solid_angle_events_run(term->layout->backend, span.count, &args, err);
}

static void destroy(struct term *term)
{
    OBJECT_DESTROY((struct solid_angle *)term);
}

static int widen(struct term *term, const struct layout *wide, struct term **out, struct error *err)
{
    struct solid_angle *copy = OBJECT_CREATE(
        err, struct solid_angle, .term = {.ops = term->ops, .layout = wide},
        .tables = ((const struct solid_angle *)term)->tables, .pool.backend = wide->backend);

    if (!copy)
        return -1;
    *out = &copy->term;
    return 0;
}

static int add_rings(struct solid_angle *angle, struct error *err)
{
    const struct scanner *scanner = &angle->term.layout->scanner;
    float z_mm[SCANNER_MAX_RINGS];

    for (int ring = 0; ring < scanner->rings; ring++) {
        z_mm[ring] = (float)scanner_ring_z_mm(scanner, ring);
        if (scanner_ring_is_real(scanner, ring))
            angle->tables.real_ring = ring;
    }
    angle->tables.ring_z_mm = pool_upload(&angle->pool, z_mm, scanner->rings, sizeof *z_mm, err);
    return angle->tables.ring_z_mm ? 0 : -1;
}

int solid_angle_create(const struct layout *layout, struct term **out, struct error *err)
{
    static const struct term_ops ops = {
        .views = of_views, .events = of_events, .destroy = destroy, .widen = widen};
    struct solid_angle *angle =
        OBJECT_CREATE(err, struct solid_angle, .term = {.ops = &ops, .layout = layout},
                      .pool.backend = layout->backend);
    struct crystal_faces faces;
    struct pool host = {0};

    if (!angle)
        return -1;
    if (crystal_faces_find(&layout->scanner, &host, &faces, err) == 0)
        angle->tables = (struct solid_angle_tables){
            .crystal_mm = layout->crystal_mm,
            .face_mm2 =
                pool_upload(&angle->pool, faces.face_mm2, scanner_crystals(&layout->scanner),
                            sizeof *faces.face_mm2, err),
            .scale = (float)pow(faces.bore_mm / fmax(faces.mean_area_mm2, 1e-9), 2)};
    pool_release(&host);
    if (!angle->tables.face_mm2 || (layout_has_sinograms(layout) && add_rings(angle, err))) {
        destroy(&angle->term);
        return -1;
    }
    *out = &angle->term;
    return 0;
}
