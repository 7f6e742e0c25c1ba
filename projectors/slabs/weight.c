#include "projectors/slabs/weight.h"

enum {
    TERMS = 4,
    CHECKS = 256,
};

#define FIT_TOLERANCE 3e-5

/* In double, because the difference of two floats is coarse for narrow bins. */
static double exact_weight(const struct tof_kernel *kernel, double distance_mm)
{
    const double scale = M_SQRT1_2 / kernel->sigma_mm, half_mm = kernel->bin_mm / 2.0;

    return 0.5 * kernel->gain *
           (erfc((distance_mm - half_mm) * scale) - erfc((distance_mm + half_mm) * scale));
}

/* Newton's interpolation, at distances that spread the error evenly over the bell. */
static void fit_logarithm(const struct tof_kernel *kernel, int count, float terms[TERMS])
{
    static const double three[TERMS] = {0.45, 1.5, 2.6}, four[TERMS] = {0.35, 1.1, 1.9, 2.75};
    const double *nodes = count == TERMS ? four : three;
    const double width_mm = hypot(kernel->sigma_mm, kernel->bin_mm / sqrt(12));
    double q[TERMS] = {0}, c[TERMS] = {0};

    for (int i = 0; i < count; i++) {
        q[i] = pow(nodes[i] * width_mm, 2);
        c[i] = log2(exact_weight(kernel, nodes[i] * width_mm));
    }
    for (int order = 1; order < count; order++)
        for (int i = count - 1; i >= order; i--)
            c[i] = (c[i] - c[i - 1]) / (q[i] - q[i - order]);
    for (int node = count - 2; node >= 0; node--)
        for (int i = node; i < count - 1; i++)
            c[i] -= q[node] * c[i + 1];
    for (int i = 0; i < count; i++)
        terms[i] = (float)c[i];
}

static bool fit_holds(const struct slab_weight *weight)
{
    for (int i = 0; i <= CHECKS; i++) {
        const float distance_mm = weight->kernel.reach_mm * (float)i / CHECKS;
        const double error = slab_weight_at(SLAB_WEIGHT_CUBIC, weight, distance_mm) -
                             exact_weight(&weight->kernel, distance_mm);
        if (!(fabs(error) <= FIT_TOLERANCE * weight->peak))
            return false;
    }
    return true;
}

struct slab_weight slab_weight_of(const struct tof *tof)
{
    struct slab_weight weight = {.form = SLAB_WEIGHT_FLAT, .kernel = {.gain = 1}, .peak = 1};

    if (tof->bins == 0)
        return weight;
    weight.kernel = tof_kernel_of(tof);
    weight.peak = (float)exact_weight(&weight.kernel, 0);
    fit_logarithm(&weight.kernel, TERMS - 1, weight.log2_terms);
    weight.form = SLAB_WEIGHT_QUADRATIC;
    if (fit_holds(&weight))
        return weight;
    fit_logarithm(&weight.kernel, TERMS, weight.log2_terms);
    weight.form = fit_holds(&weight) ? SLAB_WEIGHT_CUBIC : SLAB_WEIGHT_EXACT;
    return weight;
}
