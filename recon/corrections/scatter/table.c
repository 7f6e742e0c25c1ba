#include "recon/corrections/scatter/table.h"

enum {
    POSITIONS = 64,
    MAX_RING_GAPS = 23, /* between the scanner's first and last ring */
};

/* The radius leans to the outer crystals, so that those of a helmet's crown do not shrink it. */
static struct detector_cylinder cylinder_of_table(const struct scanner *scanner)
{
    const struct table_box box = scanner_table_box(scanner);
    struct detector_cylinder cylinder = {.half_length_mm = box.half_mm[2]};
    double sum_mm4 = 0;

    for (int crystal = 0; crystal < scanner_crystals(scanner); crystal++) {
        const double x_mm = scanner->table_mm[crystal][0] - box.middle_mm[0];
        const double y_mm = scanner->table_mm[crystal][1] - box.middle_mm[1];

        sum_mm4 += (x_mm * x_mm + y_mm * y_mm) * (x_mm * x_mm + y_mm * y_mm);
    }
    cylinder.radius_mm = fmax(pow(sum_mm4 / scanner_crystals(scanner), 0.25), 1);
    for (int axis = 0; axis < 3; axis++)
        cylinder.middle_mm[axis] = (float)box.middle_mm[axis];
    return cylinder;
}

static struct detector_cylinder cylinder_of_rings(const struct scanner *scanner)
{
    const struct axial_extent extent = scanner_axial_extent(scanner);
    struct detector_cylinder cylinder = {.half_length_mm = fmax(-extent.low_mm, extent.high_mm)};
    float xyz_mm[3];

    for (int crystal = 0; crystal < scanner->crystals_per_ring; crystal++) {
        scanner_crystal_mm(scanner, crystal, xyz_mm);
        cylinder.radius_mm += (double)hypotf(xyz_mm[0], xyz_mm[1]) / scanner->crystals_per_ring;
    }
    return cylinder;
}

struct detector_cylinder detector_cylinder_of(const struct scanner *scanner)
{
    struct detector_cylinder cylinder =
        scanner->shape == SCANNER_TABLE ? cylinder_of_table(scanner) : cylinder_of_rings(scanner);

    /* A single ring must catch some photons too. */
    cylinder.half_length_mm = fmax(cylinder.half_length_mm, cylinder.radius_mm / 50);
    return cylinder;
}

struct grid grid_in_cylinder(struct detector_cylinder cylinder, struct grid grid)
{
    for (int axis = 0; axis < 3; axis++)
        grid.origin_mm[axis] -= cylinder.middle_mm[axis];
    return grid;
}

struct coarse_detectors coarse_detectors_of(struct detector_cylinder cylinder)
{
    const double gaps = fmin(
        ceil(cylinder.half_length_mm * POSITIONS / (M_PI * cylinder.radius_mm)), MAX_RING_GAPS);

    return (struct coarse_detectors){
        .positions = POSITIONS,
        .rings = (int)gaps + 3,
        .radius_mm = (float)cylinder.radius_mm,
        .half_length_mm = (float)(cylinder.half_length_mm * (1 + 2 / gaps)),
    };
}

int line_places_build(const struct coarse_detectors *detectors, const struct sinogram_lines *lines,
                      struct pool *pool, struct line_places *places, struct error *err)
{
    const int chords = lines->views * lines->tangential_bins, count = chords + lines->planes;
    struct pool host = {0};
    struct between(*ends)[2] = pool_host(&host, count, sizeof *ends, err);

    if (!ends)
        return -1;
    for (int chord = 0; chord < chords; chord++) {
        const float *mm = lines->chord_mm[chord];

        ends[chord][0] = coarse_place_around(detectors, mm[0], mm[1]);
        ends[chord][1] = coarse_place_around(detectors, mm[2], mm[3]);
    }
    for (int plane = 0; plane < lines->planes; plane++)
        for (int end = 0; end < 2; end++)
            ends[chords + plane][end] = coarse_place_along(detectors, lines->plane_mm[plane][end]);
    places->chord_ends = pool_upload(pool, ends, count, sizeof *ends, err);
    pool_release(&host);
    if (!places->chord_ends)
        return -1;
    places->plane_ends = places->chord_ends + chords;
    return 0;
}

int64_t line_places_bytes(const struct sinogram_lines *lines)
{
    return (lines->views * lines->tangential_bins + lines->planes) *
           (int64_t)sizeof(struct between[2]);
}
