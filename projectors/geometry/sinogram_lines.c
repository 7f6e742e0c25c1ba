#include "projectors/geometry/sinogram_lines.h"

/* Rotates each chord to the mean view before averaging. A plain mean would shrink the ring. */
static void mean_chord(const struct sinogram_shape *shape, const double (*position_mm)[2], int view,
                       int tangential, float chord_mm[4])
{
    const int mashing = shape->view_mashing;
    /* A map may number its crystals anticlockwise. */
    const double *start = position_mm[0], *quarter = position_mm[shape->crystals_per_ring / 4];
    const double sense = start[0] * quarter[1] > start[1] * quarter[0] ? 1 : -1;
    double sum_mm[2][2] = {{0}};

    for (int k = 0; k < mashing; k++) {
        const double turn_rad = ((mashing - 1) / 2.0 - k) * 2 * M_PI / shape->crystals_per_ring;
        const double c = cos(turn_rad), s = sense * sin(turn_rad);
        int position[2];

        chord_positions(shape->crystals_per_ring, shape->tangential_bins, view * mashing + k,
                        tangential, position);
        for (int end = 0; end < 2; end++) {
            const double *xy = position_mm[position[end]];
            sum_mm[end][0] += c * xy[0] - s * xy[1];
            sum_mm[end][1] += s * xy[0] + c * xy[1];
        }
    }
    for (int n = 0; n < 4; n++)
        chord_mm[n] = (float)(sum_mm[n / 2][n % 2] / mashing);
}

/* All chords of a view are parallel, and end on a cylinder. */
static void even_chord(const struct scanner *scanner, const struct sinogram_shape *shape, int view,
                       int tangential, float chord_mm[4])
{
    const int n = shape->crystals_per_ring, t = tangential - shape->tangential_bins / 2;
    const double turn_rad = sinogram_shape_excess_views(shape) > 0
                                ? view * M_PI / shape->views
                                : ((view + 0.5) * shape->view_mashing - 0.5) * 2 * M_PI / n;
    const double phi_rad = scanner_cylinder_offset_deg(scanner) * M_PI / 180 + turn_rad;
    const double radius_mm = scanner->radius_mm + scanner->depth_mm;
    const double s = sinogram_offset_mm(scanner, shape, t);
    const double h =
        shape->arc_bin_mm > 0 ? sqrt(radius_mm * radius_mm - s * s) : radius_mm * cos(M_PI * t / n);

    chord_mm[0] = (float)(s * cos(phi_rad) + h * sin(phi_rad));
    chord_mm[1] = (float)(s * sin(phi_rad) - h * cos(phi_rad));
    chord_mm[2] = (float)(s * cos(phi_rad) - h * sin(phi_rad));
    chord_mm[3] = (float)(s * sin(phi_rad) + h * cos(phi_rad));
}

static void stir_planes(const struct scanner *scanner, const struct sinogram_shape *shape,
                        float (*plane_mm)[2])
{
    for (int n = 0; n < shape->segment_count; n++) {
        const struct segment *s = &shape->segments[n];
        const double step_mm =
            scanner->ring_pitch_mm / (s->min_difference == s->max_difference ? 1 : 2);
        const double rise_mm = scanner->ring_pitch_mm * (s->min_difference + s->max_difference) / 4;

        for (int axial = 0; axial < s->planes; axial++) {
            const double middle_mm = (axial - (s->planes - 1) / 2.0) * step_mm;
            plane_mm[s->first_plane + axial][0] = (float)(middle_mm - rise_mm);
            plane_mm[s->first_plane + axial][1] = (float)(middle_mm + rise_mm);
        }
    }
}

struct plane_sum {
    double weight, z_mm[2];
};

/* Pairs with a virtual ring record nothing, so they count only in a plane that has no others. */
static void mean_planes(const struct scanner *scanner, const struct sinogram_shape *shape,
                        struct plane_sum *sums, float (*plane_mm)[2])
{
    for (int r1 = 0; r1 < shape->rings; r1++)
        for (int r2 = 0; r2 < shape->rings; r2++) {
            const int plane = sinogram_shape_plane(shape, r1, r2);
            if (plane < 0)
                continue;
            const bool real =
                scanner_ring_is_real(scanner, r1) && scanner_ring_is_real(scanner, r2);
            const double weight = real ? 1 : 0x1p-60;
            sums[plane].weight += weight;
            sums[plane].z_mm[0] += weight * scanner_ring_z_mm(scanner, r1);
            sums[plane].z_mm[1] += weight * scanner_ring_z_mm(scanner, r2);
        }
    for (int plane = 0; plane < shape->planes; plane++)
        for (int end = 0; end < 2; end++)
            plane_mm[plane][end] = (float)(sums[plane].z_mm[end] / sums[plane].weight);
}

int sinogram_lines_build(const struct scanner *scanner, const struct sinogram_shape *shape,
                         enum line_convention convention, struct pool *pool,
                         struct sinogram_lines *lines, struct error *err)
{
    const int bins = shape->tangential_bins;
    /* On its other geometries STIR too goes from crystal to crystal. */
    const bool as_stir = convention == LINES_STIR && scanner->shape == SCANNER_CYLINDER &&
                         scanner->block_gap_mm == 0;
    struct pool scratch = {0};

    *lines = (struct sinogram_lines){
        .views = shape->views,
        .tangential_bins = bins,
        .planes = shape->planes,
        .stop_radius_mm = as_stir ? (float)scanner->radius_mm : 0,
    };
    lines->chord_mm = pool_host(pool, (int64_t)shape->views * bins, sizeof *lines->chord_mm, err);
    lines->plane_mm = pool_host(pool, shape->planes, sizeof *lines->plane_mm, err);
    double(*position_mm)[2] =
        pool_host(&scratch, shape->crystals_per_ring, sizeof *position_mm, err);
    struct plane_sum *sums = pool_host(&scratch, shape->planes, sizeof *sums, err);
    if (pool->failed || scratch.failed) {
        pool_release(&scratch);
        return -1;
    }

    for (int position = 0; position < shape->crystals_per_ring; position++)
        scanner_position_mm(scanner, position, position_mm[position]);
#pragma omp parallel for if (shape->views * bins > 1 << 14)
    for (int chord = 0; chord < shape->views * bins; chord++) {
        if (as_stir || sinogram_shape_is_resampled(shape))
            even_chord(scanner, shape, chord / bins, chord % bins, lines->chord_mm[chord]);
        else
            mean_chord(shape, (const double(*)[2])position_mm, chord / bins, chord % bins,
                       lines->chord_mm[chord]);
    }
    if (as_stir)
        stir_planes(scanner, shape, lines->plane_mm);
    else
        mean_planes(scanner, shape, sums, lines->plane_mm);
    pool_release(&scratch);
    return 0;
}
