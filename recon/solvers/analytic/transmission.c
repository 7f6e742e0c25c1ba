#include "recon/solvers/analytic/transmission.h"

/* Replaces NaN by interpolating between the numbers on either side, or repeating the last one. */
static void bridge(float *values, int count, int64_t stride)
{
    for (int i = 0, before = -1; i <= count; i++) {
        if (i < count && isnan(values[i * stride]))
            continue;
        if (before < 0 && i == count)
            return;
        const float left = values[(before < 0 ? i : before) * stride];
        const float right = i < count ? values[i * stride] : left;
        for (int n = before + 1; n < i; n++)
            values[n * stride] = left + (right - left) * (float)(n - before) / (float)(i - before);
        before = i;
    }
}

static float above_dark(const struct flat_field *field, float counts, int64_t pixel)
{
    return field->dark ? counts - field->dark[pixel] : counts;
}

/* Returns how many values were made up. */
static int64_t convert_view(const struct ct_geometry *geometry, const struct flat_field *field,
                            float *values)
{
    int64_t missing = 0;

    for (int64_t i = 0; i < ct_view_pixels(geometry); i++) {
        const float beam = above_dark(field, field->flat[i], i);
        const float attenuation = beam / above_dark(field, values[i], i);
        const bool usable = beam > 0 && attenuation > 0 && attenuation < INFINITY;

        values[i] = usable ? logf(attenuation) : NAN;
        missing += !usable;
    }
    for (int row = 0; row < geometry->rows && missing; row++)
        bridge(values + (int64_t)row * geometry->columns, geometry->columns, 1);
    for (int row = 0; row < geometry->rows && missing; row++)
        for (int column = 0; column < geometry->columns; column++)
            if (isnan(values[(int64_t)row * geometry->columns + column]))
                bridge(values + column, geometry->rows, geometry->columns);
    return missing;
}

int transmission_to_integrals(const struct ct_geometry *geometry, const struct flat_field *field,
                              float *values, struct transmission_faults *faults, struct error *err)
{
    const int64_t pixels = ct_view_pixels(geometry);
    int64_t dead = 0, dark = 0;
    int first_bad = geometry->view_count;

    for (int64_t i = 0; i < pixels; i++)
        dead += !(above_dark(field, field->flat[i], i) > 0);
    if (dead > pixels / 2)
        return error_input(err,
                           "the flats are at or below the dark level in %lld of %lld pixels; are "
                           "flats and darks swapped?",
                           (long long)dead, (long long)pixels);
#pragma omp parallel for reduction(+ : dark) reduction(min : first_bad)
    for (int view = 0; view < geometry->view_count; view++) {
        const int64_t starved = convert_view(geometry, field, values + view * pixels) - dead;

        dark += starved;
        if (starved > (pixels - dead) / 2)
            first_bad = min_int(first_bad, view);
    }
    if (first_bad < geometry->view_count)
        return error_input(err,
                           "most counts of view %d are at or below the dark level; was the beam "
                           "off, or are the projections corrected already?",
                           first_bad + 1);
    *faults = (struct transmission_faults){dead, dark};
    return 0;
}
