#include "recon/corrections/scatter/window.h"

static const double annihilation_kev = 511;

static double normal_below(double deviations)
{
    return 0.5 * erfc(-deviations * M_SQRT1_2);
}

static double normal_quantile(double share)
{
    double low = -8, high = 8;

    while (high - low > 1e-6)
        *(normal_below((low + high) / 2) < share ? &low : &high) = (low + high) / 2;
    return (low + high) / 2;
}

/* The loss of a photon that is measured at the threshold. Energies are shares of 511 keV, and the
 * error goes with their square root: threshold = energy + error sqrt(energy). */
static float loss_at(double threshold, double error)
{
    const double root = (sqrt(error * error + 4 * threshold) - error) / 2;

    return (float)(1 / (root * root) - 1);
}

int energy_window_build(const struct scanner *scanner, struct energy_window *window,
                        struct error *err)
{
    const double *window_kev = scanner->energy_window_kev;
    const double low = window_kev[0] / annihilation_kev, high = window_kev[1] / annihilation_kev;
    const double sigma = scanner->energy_resolution / FWHM_PER_SIGMA;

    if (!(low > 0 && low < 1 && high > 1 && scanner->energy_resolution > 0 &&
          scanner->energy_resolution < 1))
        return error_input(err,
                           "scatter simulation needs scanner.energy_window_kev, around 511, and "
                           "scanner.energy_resolution, a fraction such as 0.12; they are (%g, %g) "
                           "and %g",
                           window_kev[0], window_kev[1], scanner->energy_resolution);
    for (int n = 0; n < WINDOW_ERRORS; n++) {
        const double error = sigma * normal_quantile((n + 0.5) / WINDOW_ERRORS);

        window->limits[n] = (struct loss_limits){loss_at(high, error), loss_at(low, error)};
    }
    window->unscattered_share =
        (float)(normal_below((high - 1) / sigma) - normal_below((low - 1) / sigma));
    return 0;
}
