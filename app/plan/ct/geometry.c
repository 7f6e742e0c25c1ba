#include "app/plan/ct/ct_plan.h"

#include "app/formats/table.h"
#include "app/formats/volume.h"

/* No scan covers only 13 degrees, or turns 14 times: two turns and 90 degrees in the other unit. */
enum {
    FEWEST_DEGREES = 13,
    MOST_RADIANS = 90,
};

const void *ct_geometry_source(const struct settings *settings)
{
    const struct ct_settings *ct = &settings->ct;

    return ct->vectors  ? (const void *)&ct->vectors
           : ct->angles ? (const void *)&ct->angles
                        : &ct->arc_deg;
}

/* A 2D file is a sinogram if it has a row for each view. */
static void take_as_sinogram(struct ct_geometry *geometry, int64_t views)
{
    if (geometry->view_count == 1 && geometry->rows == views) {
        geometry->view_count = geometry->rows;
        geometry->rows = 1;
    }
}

static int read_table(const struct settings *settings, const char *const *field, int columns,
                      struct ct_geometry *geometry, struct pool *pool, struct table *table,
                      struct error *err)
{
    if (table_read(*field, columns, pool, table, err))
        return settings_context(settings, field, err);
    take_as_sinogram(geometry, table->rows);
    if (table->rows == geometry->view_count)
        return 0;
    return settings_error(settings, field, err, "%s has %lld %s, but %s has %d views%s", *field,
                          (long long)table->rows, columns == 1 ? "angles" : "rows",
                          settings->ct.projections, geometry->view_count,
                          table->rows == geometry->rows || table->rows == geometry->columns
                              ? "; its axes must be in the order column, row, view"
                              : "; each view needs one");
}

static int views_of_vectors(const struct settings *settings, struct pool *pool,
                            struct ct_geometry *geometry, struct error *err)
{
    struct table table;

    if (read_table(settings, &settings->ct.vectors, 12, geometry, pool, &table, err))
        return -1;
    struct ct_view *views = pool_host(pool, geometry->view_count, sizeof *views, err);
    if (!views)
        return -1;
    for (int n = 0; n < geometry->view_count; n++) {
        const double *row = table.values + (int64_t)12 * n;
        for (int k = 0; k < 3; k++) {
            views[n].source_mm[k] = row[k];
            views[n].centre_mm[k] = row[3 + k];
            views[n].column_step_mm[k] = row[6 + k];
            views[n].row_step_mm[k] = row[9 + k];
        }
    }
    geometry->views = views;
    return 0;
}

static int check_unit(const struct settings *settings, struct diagnostics *diagnostics,
                      const struct table *angles, struct error *err)
{
    const struct ct_settings *ct = &settings->ct;
    double low = INFINITY, high = -INFINITY;

    for (int64_t n = 0; n < angles->rows; n++) {
        low = fmin(low, angles->values[n]);
        high = fmax(high, angles->values[n]);
    }
    if (!settings_given(settings, &ct->angle_unit) && high > low && high - low < FEWEST_DEGREES)
        return settings_error(settings, &ct->angles, err,
                              "the angles in %s run only from %g to %g, so they seem to be in "
                              "radians; set ct.angle_unit = \"radians\" (or \"degrees\")",
                              ct->angles, low, high);
    if (ct->angle_unit == ANGLES_IN_RADIANS && high - low >= MOST_RADIANS)
        diagnostics_doubt(diagnostics, "ct-angle-unit", "ct.angle_unit",
                          "the angles in %s run from %g to %g; are they really in radians?",
                          ct->angles, low, high);
    return 0;
}

static double *read_angles_rad(const struct settings *settings, struct diagnostics *diagnostics,
                               struct pool *pool, struct ct_geometry *geometry, struct error *err)
{
    const struct ct_settings *ct = &settings->ct;
    struct table table;

    if (ct->angles) {
        if (read_table(settings, &ct->angles, 1, geometry, pool, &table, err) ||
            check_unit(settings, diagnostics, &table, err))
            return NULL;
        for (int n = 0; n < geometry->view_count && ct->angle_unit == ANGLES_IN_DEGREES; n++)
            table.values[n] *= M_PI / 180;
        return table.values;
    }
    if (!settings_given(settings, &ct->arc_deg)) {
        settings_error(settings, &ct->projections, err,
                       "the views have no angles; give ct.angles, ct.arc_deg or ct.vectors");
        return NULL;
    }
    if (fabs(ct->arc_deg) < FEWEST_DEGREES)
        diagnostics_doubt(diagnostics, "ct-arc-unit", "ct.arc_deg",
                          "ct.arc_deg is only %g; it is in degrees, not radians", ct->arc_deg);
    take_as_sinogram(geometry, geometry->rows);

    double *angles_rad = pool_host(pool, geometry->view_count, sizeof *angles_rad, err);
    for (int n = 0; angles_rad && n < geometry->view_count; n++)
        angles_rad[n] = ct->arc_deg * M_PI / 180 * n / geometry->view_count;
    return angles_rad;
}

static void resolve(struct settings *settings, double *field, double value)
{
    if (settings_given(settings, field))
        return;
    *field = value;
    settings_resolved(settings, field);
}

static int views_of_orbit(const struct planning *planning, struct ct_geometry *geometry,
                          struct error *err)
{
    struct settings *settings = planning->settings;
    struct pool *pool = planning->pool;
    struct ct_settings *ct = &settings->ct;
    const double *angles_rad =
        read_angles_rad(settings, planning->diagnostics, pool, geometry, err);
    struct ct_view *views =
        angles_rad ? pool_host(pool, geometry->view_count, sizeof *views, err) : NULL;

    if (!views)
        return -1;
    if (geometry->beam == CT_BEAM_CONE && ct->source_detector_mm < ct->source_axis_mm)
        return settings_error(settings, &ct->source_detector_mm, err,
                              "%g mm is less than ct.source_axis_mm; measure it from the source, "
                              "not from the axis",
                              ct->source_detector_mm);
    if (!settings_has(settings, ct->pixel_mm)) {
        if (geometry->beam == CT_BEAM_CONE)
            return settings_error(settings, ct->pixel_mm, err,
                                  "a cone beam needs the size of the detector's pixels");
        ct->pixel_mm[0] = ct->pixel_mm[1] = 1;
        settings_resolved(settings, ct->pixel_mm);
    }
    resolve(settings, &ct->axis_column, 0.5 * (geometry->columns - 1));
    resolve(settings, &ct->central_row, 0.5 * (geometry->rows - 1));

    const struct ct_orbit orbit = {{ct->pixel_mm[0], ct->pixel_mm[1]},
                                   ct->axis_column,
                                   ct->central_row,
                                   ct->source_axis_mm,
                                   ct->source_detector_mm};
    for (int n = 0; n < geometry->view_count; n++)
        views[n] = ct_orbit_view(geometry, &orbit, angles_rad[n]);
    geometry->views = views;
    return 0;
}

static int keep_views(struct settings *settings, struct ct_geometry *geometry, struct error *err)
{
    int *range = settings->ct.views;

    if (!settings_given(settings, range))
        return 0;
    if (range[0] > range[1] || range[1] > geometry->view_count)
        return settings_error(settings, range, err,
                              "give the first and then the last of the views 1 to %d",
                              geometry->view_count);
    geometry->views += range[0] - 1;
    geometry->view_count = range[1] - range[0] + 1;
    return 0;
}

int ct_geometry_read(const struct planning *planning, struct ct_geometry *geometry,
                     struct error *err)
{
    struct settings *settings = planning->settings;
    const struct ct_settings *ct = &settings->ct;
    struct volume stack;

    if (volume_probe_stack(ct->projections, &stack, err))
        return settings_context(settings, &ct->projections, err);
    if (stack.size[2] > 1 && stack.frames > 1)
        return settings_error(settings, &ct->projections, err,
                              "%s has four axes; give one scan of columns, rows and views",
                              ct->projections);
    *geometry =
        (struct ct_geometry){ct->beam == BEAM_CONE ? CT_BEAM_CONE : CT_BEAM_PARALLEL, stack.size[0],
                             stack.size[1], stack.size[2] * stack.frames, NULL};
    if (ct->vectors ? views_of_vectors(settings, planning->pool, geometry, err)
                    : views_of_orbit(planning, geometry, err))
        return -1;
    if (ct_geometry_check(geometry, err))
        return settings_context(settings, ct_geometry_source(settings), err);
    return keep_views(settings, geometry, err);
}
