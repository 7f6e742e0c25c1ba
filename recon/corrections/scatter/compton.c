#include "recon/corrections/scatter/compton.h"

static const double annihilation_kev = 511;

/* Of the acceptance at 511 keV. */
static const double least_acceptance = 1e-3;

/* Energies are shares of 511 keV, and cross sections are in units of the classical electron radius
 * squared. */
static double scattered_energy(double cosine)
{
    return 1 / (2 - cosine);
}

static double klein_nishina_per_sr(double cosine)
{
    const double e = scattered_energy(cosine);

    return 0.5 * e * e * (e + 1 / e - 1 + cosine * cosine);
}

static double klein_nishina_total(double e)
{
    const double b = 1 + 2 * e, l = log(b);

    return 2 * M_PI *
           ((1 + e) / (e * e) * (2 * (1 + e) / b - l / e) + l / (2 * e) - (1 + 3 * e) / (b * b));
}

/* The photopeak is a Gaussian whose width goes with the square root of the energy. */
static double acceptance(const struct scanner *scanner, double e)
{
    const double width = M_SQRT2 * scanner->energy_resolution * sqrt(e) / FWHM_PER_SIGMA;

    return 0.5 * (erf((scanner->energy_window_kev[1] / annihilation_kev - e) / width) -
                  erf((scanner->energy_window_kev[0] / annihilation_kev - e) / width));
}

int compton_table_build(const struct scanner *scanner, struct compton_table *table,
                        struct error *err)
{
    const double *window_kev = scanner->energy_window_kev;
    double widest = 2; /* 1 - cosine */

    if (!(window_kev[0] > 0 && window_kev[0] < annihilation_kev &&
          window_kev[1] > annihilation_kev && scanner->energy_resolution > 0 &&
          scanner->energy_resolution < 1))
        return error_input(err,
                           "scatter simulation needs scanner.energy_window_kev, around 511, and "
                           "scanner.energy_resolution, a fraction such as 0.12; they are (%g, %g) "
                           "and %g",
                           window_kev[0], window_kev[1], scanner->energy_resolution);
    const double unscattered = acceptance(scanner, 1);
    while (acceptance(scanner, scattered_energy(1 - widest)) < least_acceptance * unscattered)
        widest *= 0.99;

    table->entries_per_cosine = (float)(COMPTON_ANGLES / widest);
    for (int n = 0; n < COMPTON_ANGLES; n++) {
        const double cosine = 1 - (n + 0.5) / table->entries_per_cosine;
        const double e = scattered_energy(cosine);

        table->angles[n] = (struct compton_angle){
            (float)(klein_nishina_per_sr(cosine) / klein_nishina_total(1) * acceptance(scanner, e) /
                    unscattered),
            (float)(klein_nishina_total(e) / klein_nishina_total(1) - 1),
        };
    }
    return 0;
}
