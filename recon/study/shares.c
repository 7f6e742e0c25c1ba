#include "recon/study/shares.h"

struct piece stretch_total(const struct stretch *stretch)
{
    struct piece total = {0};

    for (const struct piece *piece = stretch->pieces; piece < stretch->pieces + stretch->count;
         piece++)
        total = (struct piece){total.duration_s + piece->duration_s, total.prompts + piece->prompts,
                               total.delayeds + piece->delayeds};
    return total;
}

double stretch_randoms(const struct stretch *stretch, double constant)
{
    double randoms = 0;

    for (const struct piece *piece = stretch->pieces; piece < stretch->pieces + stretch->count;
         piece++) {
        /* The root of trues + k trues^2 / duration = prompts. */
        const double per_s = constant / piece->duration_s;
        const double trues = 2 * piece->prompts / (1 + sqrt(1 + 4 * per_s * piece->prompts));

        randoms += per_s * trues * trues;
    }
    return randoms;
}

double randoms_constant_fit(const struct stretch *stretch, double randoms)
{
    const struct piece total = stretch_total(stretch);
    const double unit = total.duration_s / fmax(total.prompts, 1);
    double low = -20, high = 10; /* the logarithm of the constant in that unit */

    for (int n = 0; n < 40; n++) {
        const double middle = (low + high) / 2;

        *(stretch_randoms(stretch, unit * exp(middle)) < randoms ? &low : &high) = middle;
    }
    return unit * exp(low);
}
