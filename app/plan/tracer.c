#include "app/plan/tracer.h"

#include "app/plan/contradiction.h"
#include "recon/corrections/decay.h"

#include <stdio.h>

/* Tables of half-lives differ by less, and so does a dose from which the residue is taken. */
static const double half_life_tolerance = 0.02, dose_tolerance = 0.05;

static bool differ(double a, double b, double tolerance)
{
    return a > 0 && b > 0 && fabs(a / b - 1) > tolerance;
}

static int identify_isotope(const struct settings *settings, const struct acquisition *header,
                            struct tracer *tracer, struct error *err)
{
    const char *const *given = &settings->study.isotope;
    const struct isotope *named = isotope_find(header->isotope, &(struct error){0});
    const struct isotope *isotope = *given ? isotope_find(*given, err) : named;

    if (*given && !isotope)
        return settings_context(settings, given, err);

    /* A header may describe an isotope that the table lacks. */
    const double recorded_s = named ? named->half_life_s : header->half_life_s;
    const double half_life_s = isotope ? isotope->half_life_s : recorded_s;
    if (!*given && differ(recorded_s, header->half_life_s, half_life_tolerance))
        return settings_error(settings, given, err,
                              "the header names %s, but gives a half-life of %g s; set the isotope",
                              header->isotope, header->half_life_s);
    if (differ(half_life_s, tracer->half_life_s, half_life_tolerance))
        return settings_error(settings, given, err,
                              "the header has a half-life of %g s, but that of another bed %g s; "
                              "check that the beds are of one study, or set the isotope",
                              half_life_s, tracer->half_life_s);
    if (differ(half_life_s, recorded_s, half_life_tolerance) &&
        (header->half_life_s == 0 ||
         differ(half_life_s, header->half_life_s, half_life_tolerance)) &&
        contradiction(settings, given, FACT_ISOTOPE, err,
                      "the half-life is %g s, but the header's is %g s; remove this", half_life_s,
                      recorded_s))
        return -1;
    if (tracer->half_life_s > 0)
        return 0;
    tracer->half_life_s = half_life_s;
    tracer->branching_ratio = isotope ? isotope->branching_ratio : header->branching_ratio;
    if (isotope)
        snprintf(tracer->radionuclide, sizeof tracer->radionuclide, "%s%d", isotope->symbol,
                 isotope->mass_number);
    else
        snprintf(tracer->radionuclide, sizeof tracer->radionuclide, "%s", header->isotope);
    return 0;
}

int tracer_identify(const struct settings *settings, const struct acquisition *header,
                    struct tracer *tracer, struct error *err)
{
    const double *given = &settings->study.injected_mbq, recorded_mbq = header->injected_bq / 1e6;

    if (identify_isotope(settings, header, tracer, err))
        return -1;
    if (tracer->injected_mbq == 0)
        tracer->injected_mbq = *given > 0 ? *given : recorded_mbq;
    if (!differ(tracer->injected_mbq, recorded_mbq, dose_tolerance))
        return 0;
    if (*given > 0)
        return contradiction(settings, given, FACT_DOSE, err,
                             "this is %g MBq, but the header has %g MBq; give MBq, or remove this",
                             *given, recorded_mbq);
    return settings_error(settings, given, err,
                          "the header has %g MBq, but that of another bed %g MBq; check that the "
                          "beds are of one study, or set the dose",
                          recorded_mbq, tracer->injected_mbq);
}
