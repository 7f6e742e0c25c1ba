#include "recon/study/factors.h"

#include "recon/corrections/solid_angle.h"
#include "recon/model/composite_term.h"

static int multiply(const struct layout *layout, struct term *a, struct term *b,
                    struct term **product, struct error *err)
{
    return product_term_create(layout, (struct term *[]){a, b}, 2, product, err);
}

int factors_compose(const struct layout *layout, const struct factor_sources *sources,
                    struct factors *factors, struct error *err)
{
    const bool counts_pairs =
        !sources->normalisation && !sources->multiplicative && !layout->convention.unit_efficiency;

    *factors = (struct factors){.sources = *sources};
    if (sources->map_count > 0 && attenuation_create(layout, sources->maps, sources->map_count,
                                                     &factors->map_attenuation, err))
        return -1;
    if (sources->solid_angle
            ? solid_angle_create(layout, &factors->pair_count, err)
            : counts_pairs && pair_count_term_create(layout, &factors->pair_count, err))
        return -1;
    if (sources->live_pattern &&
        dead_time_term_create(layout, sources->live_pattern, &factors->live, err))
        return -1;
    if (sources->pairs && pair_efficiency_create(layout, sources->pairs, &factors->pairs, err))
        return -1;

    struct term *const parts[] = {sources->normalisation, sources->multiplicative,
                                  factors->pair_count, factors->pairs, factors->live};
    if (product_term_create(layout, parts, COUNT_OF(parts), &factors->efficiency, err))
        return -1;
    if ((sources->survival || factors->map_attenuation) &&
        multiply(layout, sources->survival, factors->map_attenuation, &factors->attenuation, err))
        return -1;
    return multiply(layout, factors->efficiency, factors->attenuation, &factors->product, err);
}

void factors_release(struct factors *factors)
{
    term_destroy(factors->product);
    term_destroy(factors->attenuation);
    term_destroy(factors->efficiency);
    term_destroy(factors->map_attenuation);
    term_destroy(factors->pair_count);
    term_destroy(factors->pairs);
    term_destroy(factors->live);
    *factors = (struct factors){0};
}
