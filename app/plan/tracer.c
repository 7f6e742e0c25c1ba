#include "app/plan/tracer.h"

#include "recon/corrections/decay.h"

#include <stdio.h>

int tracer_identify(const struct settings *settings, const struct acquisition *header,
                    struct tracer *tracer, struct error *err)
{
    const struct study_settings *study = &settings->study;
    const bool timed = settings_given(settings, &study->injection_start_s);
    const struct isotope *in_header = isotope_find(header->isotope, &(struct error){0});
    const struct isotope *isotope = study->isotope ? isotope_find(study->isotope, err) : in_header;

    if (study->isotope && !isotope)
        return settings_context(settings, &study->isotope, err);
    /* A header may describe an isotope that the table lacks. */
    *tracer = (struct tracer){
        .half_life_s = isotope ? isotope->half_life_s : header->half_life_s,
        .branching_ratio = isotope ? isotope->branching_ratio : header->branching_ratio,
        .header_half_life_s = in_header ? in_header->half_life_s : header->half_life_s,
        .injected_mbq = study->injected_mbq > 0 ? study->injected_mbq : header->injected_bq / 1e6,
        .has_injection = timed || header->has_injection,
    };
    if (tracer->has_injection)
        tracer->injection_s =
            timed ? study->injection_start_s : study->scan_start_s + header->injection_s;
    if (isotope)
        snprintf(tracer->radionuclide, sizeof tracer->radionuclide, "%s%d", isotope->symbol,
                 isotope->mass_number);
    else
        snprintf(tracer->radionuclide, sizeof tracer->radionuclide, "%s", header->isotope);
    return 0;
}

bool time_of_day_read(const char *text, struct tm *clock)
{
    const char *end = strptime(text, "%H:%M:%S", clock);

    return end && !*end;
}
