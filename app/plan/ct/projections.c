#include "app/plan/ct/ct_plan.h"

int ct_projections_check(const struct settings *settings, const struct ct_geometry *geometry,
                         struct error *err)
{
    const char *const *fields[] = {&settings->ct.flats, &settings->ct.darks};

    for (int n = 0; n < COUNT_OF(fields); n++) {
        const char *path = *fields[n];
        struct volume volume;

        if (!path)
            continue;
        if (volume_probe_stack(path, &volume, err))
            return settings_context(settings, fields[n], err);
        /* For one row, the frames may run along the second axis. */
        if (volume.size[0] != geometry->columns ||
            (volume.size[1] != geometry->rows && (geometry->rows > 1 || volume.size[2] > 1)))
            return settings_error(
                settings, fields[n], err, "%s has %d x %d pixels, but the projections have %d x %d",
                path, volume.size[0], volume.size[1], geometry->columns, geometry->rows);
    }
    return 0;
}

static int read_mean(const struct settings *settings, const char *const *field, int64_t pixels,
                     struct pool *pool, const float **out, struct error *err)
{
    struct volume volume;

    if (!*field)
        return 0;
    float *mean = pool_host(pool, pixels, sizeof *mean, err);
    if (!mean || volume_read_stack(*field, &volume, err))
        return settings_context(settings, field, err);

    const int64_t frames = volume_voxels(&volume) * volume.frames / pixels;
#pragma omp parallel for
    for (int64_t i = 0; i < pixels; i++) {
        double sum = 0;
        for (int64_t frame = 0; frame < frames; frame++)
            sum += volume.values[frame * pixels + i];
        mean[i] = (float)(sum / (double)frames);
    }
    volume_release(&volume);
    *out = mean;
    return 0;
}

static int convert_counts(const struct settings *settings, const struct ct_geometry *geometry,
                          float *values, struct transmission_faults *faults, struct error *err)
{
    const struct ct_settings *ct = &settings->ct;
    const int64_t pixels = ct_view_pixels(geometry);
    struct flat_field field = {0};
    struct pool pool = {0};
    int rc = 0;

    if (read_mean(settings, &ct->flats, pixels, &pool, &field.flat, err) ||
        read_mean(settings, &ct->darks, pixels, &pool, &field.dark, err))
        rc = -1;
    else if (transmission_to_integrals(geometry, &field, values, faults, err))
        rc = settings_context(settings, &ct->flats, err);
    pool_release(&pool);
    return rc;
}

/* Line integrals are small at the detector's ends, where counts are large. */
static int check_integrals(const struct settings *settings, const struct ct_geometry *geometry,
                           const float *values, struct diagnostics *diagnostics, struct error *err)
{
    const int64_t rows = (int64_t)geometry->rows * geometry->view_count;
    double ends = 0, middle = 0;

    for (int64_t row = 0; row < rows; row++, values += geometry->columns) {
        ends += (values[0] + values[geometry->columns - 1]) / (2.0 * (double)rows);
        middle += values[geometry->columns / 2] / (double)rows;
    }
    /* No detector measures a transmission of exp(-50). */
    if (ends > middle && ends > 50)
        return settings_error(settings, &settings->ct.projections, err,
                              "the values at the detector's ends are about %.4g, so they seem to "
                              "be counts, not line integrals; give ct.flats",
                              ends);
    if (middle < -0.05 && middle < 2 * ends)
        diagnostics_doubt(
            diagnostics, "ct-negative", "ct.projections",
            "%s is negative in the detector's middle, and so will the image be; a line "
            "integral is -ln(counts / flat)",
            settings->ct.projections);
    if (ends > middle && ends > 0.5)
        diagnostics_doubt(diagnostics, "ct-transmissions", "ct.flats",
                          "%s is larger at the detector's ends than in its middle; if it holds "
                          "transmissions and not line integrals, give ct.flats",
                          settings->ct.projections);
    return 0;
}

int ct_projections_read(const struct settings *settings, const struct ct_geometry *geometry,
                        struct ct_projections *projections, struct diagnostics *diagnostics,
                        struct error *err)
{
    const struct ct_settings *ct = &settings->ct;
    const int skipped = settings_given(settings, ct->views) ? ct->views[0] - 1 : 0;

    if (volume_read_stack(ct->projections, &projections->file, err))
        return settings_context(settings, &ct->projections, err);

    float *values = projections->file.values + skipped * ct_view_pixels(geometry);
    if (ct->flats ? convert_counts(settings, geometry, values, &projections->faults, err)
                  : check_integrals(settings, geometry, values, diagnostics, err))
        return -1;
    projections->integrals = values;
    return 0;
}

void ct_projections_release(struct ct_projections *projections)
{
    volume_release(&projections->file);
    *projections = (struct ct_projections){0};
}
