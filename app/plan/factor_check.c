#include "app/plan/factor_check.h"

#include "app/formats/sinogram_file.h"
#include "projectors/geometry/sinogram_lines.h"
#include "recon/study/survey.h"

/* Of the factors' logarithms (y) against the map's line integrals (x), about the means of each row
 * of bins. */
struct moments {
    double xx, xy, yy;
    double most_x;
};

static void add_row(const struct mu_map *map, const struct sinogram_lines *lines, int view,
                    int plane, const float *values, int64_t stride, struct moments *moments)
{
    /* STIR marks a dead bin with a factor of 1e20. */
    const float dead = 1e19f;
    double count = 0, x = 0, y = 0, xx = 0, xy = 0, yy = 0;

    for (int bin = 0; bin < lines->tangential_bins; bin++) {
        const float value = values[bin * stride + plane];
        const double integral = survey_map_integral(
            map, lines->chord_mm[view * lines->tangential_bins + bin], lines->plane_mm[plane][0]);

        /* Far from the body, efficiencies change more than across it. */
        if (!(integral > 0 && value > 0 && value < dead))
            continue;
        count++;
        x += integral;
        y += logf(value);
        xx += integral * integral;
        xy += integral * logf(value);
        yy += pow(logf(value), 2);
        moments->most_x = fmax(moments->most_x, integral);
    }
    if (count == 0)
        return;
    moments->xx += xx - x * x / count;
    moments->xy += xy - x * y / count;
    moments->yy += yy - y * y / count;
}

/* Three direct planes of two views. */
static int take_moments(const struct scanner *scanner, const struct sinogram_file *file,
                        const struct mu_map *map, struct moments *moments, struct error *err)
{
    const struct sinogram_shape *shape = file->shape;
    const int64_t stride = (int64_t)file->slices * shape->planes;
    struct pool pool = {0};
    struct sinogram_lines lines;
    float *values = pool_host(&pool, stride * shape->tangential_bins, sizeof *values, err);
    int rc = values ? sinogram_lines_build(scanner, shape, LINES_PHYSICAL, &pool, &lines, err) : -1;

    for (int n = 0; n < 2 && rc == 0; n++) {
        const int view = n * shape->views / 2;

        rc = file->read_views(file, (struct view_range){view, 1, 1}, values, NULL, err);
        for (int quarter = 1; quarter < 4 && rc == 0; quarter++) {
            const int ring = quarter * shape->rings / 4;
            const int plane = sinogram_shape_plane(shape, ring, ring);

            if (plane >= 0)
                add_row(map, &lines, view, plane,
                        values + (int64_t)(file->slices / 2) * shape->planes, stride, moments);
        }
    }
    pool_release(&pool);
    return rc;
}

int factor_check_attenuation(const struct plan *plan, const struct mu_map *map,
                             struct diagnostics *diagnostics, struct error *err)
{
    const struct scan *scan = plan->scans;

    /* Beds share their factors, so those cannot hold the patient. */
    for (enum term_role role = ROLE_NORMALISATION;
         role <= ROLE_MULTIPLICATIVE && !plan_has_beds(plan); role++) {
        const struct dataset *dataset = scan->datasets[role];
        const char *const *field = role_field(plan->settings, role);
        struct sinogram_file *file = NULL;
        struct moments m = {0};

        if (!dataset || dataset->content != CONTENT_SINOGRAM)
            continue;
        if (dataset->format->open_sinogram(dataset, &scan->model.geometry, SINOGRAM_PROMPTS, &file,
                                           err))
            return settings_context(plan->settings, field, err);

        const int rc = take_moments(&scan->model.geometry, file, map, &m, err);
        file->close(file);
        if (rc != 0)
            return settings_context(plan->settings, field, err);

        /* Attenuation gives a slope of 1 or -1. Under a small body, efficiencies might too. */
        if (m.most_x > 0.5 && fabs(m.xy) > 0.7 * m.xx && m.xy * m.xy > 0.5 * m.xx * m.yy)
            diagnostics_doubt(
                diagnostics, "factors-attenuated", settings_key(plan->settings, field),
                "%s follows the attenuation of the map, which would then count twice; "
                "give factors without it, or remove the map",
                scan->paths[role]);
    }
    return 0;
}
