#include "app/simulate/acquire.h"

#include "recon/composite_term.h"
#include "recon/corrections/attenuation.h"
#include "recon/term_walk.h"

static int build_model(const struct scan *scan, const struct subject *subject, struct acquired *a,
                       struct error *err)
{
    const struct mu_map map = {a->system->options.grid, subject->mu_per_cm};
    float *image =
        pool_upload(&a->pool, subject->activity_bq_per_ml, a->system->voxels, sizeof *image, err);

    if (!image || system_mask(a->system, image, err) ||
        (scan->convention == LINES_STIR ? constant_term_create(a->layout, 1, &a->pairs, err)
                                        : pair_count_term_create(a->layout, &a->pairs, err)) ||
        (map.mu_per_cm && attenuation_create(a->layout, &map, 1, &a->attenuation, err)) ||
        product_term_create(a->layout, (struct term *[]){a->pairs, a->attenuation}, 2,
                            &a->model.factor, err))
        return -1;
    a->model.scale = 1;
    return expected_term_create(a->system, &a->model, image, &a->expected, err);
}

/* Every pair of real crystals sees the same rate. */
static int add_randoms(double total, struct acquired *a, struct error *err)
{
    double pairs = 0;

    if (term_total(a->pairs, &pairs, err))
        return -1;
    a->randoms_per_pair = total / pairs;
    if (constant_term_create(a->layout, (float)a->randoms_per_pair, &a->randoms_level, err) ||
        product_term_create(a->layout, (struct term *[]){a->pairs, a->randoms_level}, 2,
                            &a->randoms, err))
        return -1;
    a->model.background = a->randoms;
    return 0;
}

int acquire(struct backend *backend, const struct settings *settings, const struct scan *scan,
            const struct system_options *options, const struct subject *subject, struct acquired *a,
            struct error *err)
{
    const struct simulate_settings *simulate = &settings->simulate;
    const double randoms = simulate->counts * simulate->randoms_fraction;
    double trues = 0;

    *a = (struct acquired){.pool.backend = backend};
    if (scan_create_layout(scan, backend, &a->layout, err) ||
        system_create(a->layout, options, &a->system, err) || build_model(scan, subject, a, err) ||
        term_total(a->expected, &trues, err))
        return -1;
    if (!(trues > 0))
        return settings_error(settings, &simulate->phantom, err,
                              "it has no activity in the field of view");
    a->scale = a->model.scale = (simulate->counts - randoms) / trues;
    if (randoms > 0 && add_randoms(randoms, a, err))
        return -1;
    return poisson_term_create(a->expected, (uint64_t)simulate->seed, &a->prompts, err);
}

void acquired_release(struct acquired *a)
{
    struct term *terms[] = {a->prompts,      a->expected,    a->randoms, a->randoms_level,
                            a->model.factor, a->attenuation, a->pairs};

    for (int n = 0; n < COUNT_OF(terms); n++)
        term_destroy(terms[n]);
    system_destroy(a->system);
    layout_destroy(a->layout);
    pool_release(&a->pool);
}
