#include "tests/support/spheres.h"

#include "core/triple.h"

static const struct sphere {
    struct triple centre_mm;
    double radius_mm, per_mm;
} spheres[] = {
    {{14, 9, 10}, 7, 0.02},
    {{-17, 6, -11}, 6, 0.05},
    {{3, -16, 2}, 8, 0.03},
};

static double integral_through(struct triple point, struct triple direction)
{
    double sum = 0;

    for (int n = 0; n < COUNT_OF(spheres); n++) {
        const struct triple aside =
            triple_cross(triple_add(spheres[n].centre_mm, -1, point), direction);
        const double square = pow(spheres[n].radius_mm, 2) - triple_dot(aside, aside);
        sum += square > 0 ? 2 * sqrt(square) * spheres[n].per_mm : 0;
    }
    return sum;
}

float *spheres_project(struct fixture *f, const struct ct_geometry *geometry)
{
    float *values = test_host(f, geometry->view_count * ct_view_pixels(geometry), sizeof *values);

#pragma omp parallel for
    for (int n = 0; n < geometry->view_count; n++)
        for (int pixel = 0; pixel < ct_view_pixels(geometry); pixel++) {
            const struct ct_view *view = &geometry->views[n];
            const int column = pixel % geometry->columns, row = pixel / geometry->columns;
            double pixel_mm[3];

            ct_pixel_mm(view, geometry->columns, geometry->rows, column, row, pixel_mm);
            const struct triple point = triple_of(pixel_mm);
            const struct triple ray = triple_add(triple_of(view->source_mm),
                                                 geometry->beam == CT_BEAM_CONE ? -1 : 0, point);
            values[n * ct_view_pixels(geometry) + pixel] =
                (float)integral_through(point, triple_unit(ray));
        }
    return values;
}

struct moments {
    double voxels, sum;
    struct triple first;
};

static struct moments moments_within(const struct grid *grid, const float *image,
                                     struct triple centre_mm, double radius_mm)
{
    struct moments moments = {0};

    for (int64_t i = 0; i < grid_voxels(grid); i++) {
        int at[3];
        grid_voxel(grid, i, at);
        const struct triple position = {grid_position_mm(grid, 0, at[0]),
                                        grid_position_mm(grid, 1, at[1]),
                                        grid_position_mm(grid, 2, at[2])};
        const struct triple from_centre = triple_add(position, -1, centre_mm);
        if (triple_length(from_centre) <= radius_mm)
            moments = (struct moments){moments.voxels + 1, moments.sum + image[i],
                                       triple_add(moments.first, image[i], from_centre)};
    }
    return moments;
}

void spheres_check(const struct grid *grid, const float *image, double fraction, double distance_mm)
{
    for (int n = 0; n < COUNT_OF(spheres); n++) {
        const struct sphere *s = &spheres[n];
        const struct moments inner = moments_within(grid, image, s->centre_mm, s->radius_mm - 3);
        const struct moments whole = moments_within(grid, image, s->centre_mm, s->radius_mm + 2);

        assert_near(inner.sum / inner.voxels / s->per_mm, 1, fraction);
        assert_at_most(triple_length(whole.first) / fabs(whole.sum), distance_mm);
    }
    const struct moments air = moments_within(grid, image, (struct triple){-2, 4, 1}, 7);
    assert_near(air.sum / air.voxels, 0, fraction * spheres[0].per_mm);
}

struct ct_view *spheres_orbit(struct fixture *f, struct ct_geometry *geometry,
                              const struct ct_orbit *orbit, double first_deg, double step_deg)
{
    struct ct_view *views = test_host(f, geometry->view_count, sizeof *views);

    for (int n = 0; n < geometry->view_count; n++)
        views[n] = ct_orbit_view(geometry, orbit, (first_deg + n * step_deg) * M_PI / 180);
    geometry->views = views;
    return views;
}
