#include "recon/study/factors.h"

#include "recon/model/composite_term.h"

static int multiply(const struct layout *layout, struct term *a, struct term *b, struct term *c,
                    struct term **product, struct error *err)
{
    return product_term_create(layout, (struct term *[]){a, b, c}, 3, product, err);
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
    if (counts_pairs && pair_count_term_create(layout, &factors->pair_count, err))
        return -1;
    if (multiply(layout, sources->normalisation, sources->multiplicative, factors->pair_count,
                 &factors->efficiency, err))
        return -1;
    if ((sources->survival || factors->map_attenuation) &&
        multiply(layout, sources->survival, factors->map_attenuation, NULL, &factors->attenuation,
                 err))
        return -1;
    return multiply(layout, factors->efficiency, factors->attenuation, NULL, &factors->product,
                    err);
}

void factors_release(struct factors *factors)
{
    term_destroy(factors->product);
    term_destroy(factors->attenuation);
    term_destroy(factors->efficiency);
    term_destroy(factors->map_attenuation);
    term_destroy(factors->pair_count);
    *factors = (struct factors){0};
}
