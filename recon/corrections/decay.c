#include "recon/corrections/decay.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#define MINUTES 60.0
#define HOURS 3600.0
#define DAYS 86400.0

/* Ge-68 emits through Ga-68, with which it is in equilibrium. O-14, K-38, Mn-52, Br-75 and
 * Br-76 have the values of CASToR 3.1, whose headers may name them. */
static const struct isotope isotopes[] = {
    {"C", "carbon", 11, 20.364 * MINUTES, 0.9975},
    {"N", "nitrogen", 13, 9.965 * MINUTES, 0.9982},
    {"O", "oxygen", 14, 70.606, 1},
    {"O", "oxygen", 15, 122.24, 0.9989},
    {"F", "fluorine", 18, 109.77 * MINUTES, 0.9686},
    {"Na", "sodium", 22, 950.3 * DAYS, 0.903},
    {"K", "potassium", 38, 458.2, 0.995},
    {"Sc", "scandium", 44, 4.042 * HOURS, 0.9427},
    {"Mn", "manganese", 52, 5.591 * DAYS, 0.296},
    {"Cu", "copper", 62, 9.67 * MINUTES, 0.978},
    {"Cu", "copper", 64, 12.701 * HOURS, 0.1752},
    {"Ga", "gallium", 68, 67.71 * MINUTES, 0.889},
    {"Ge", "germanium", 68, 270.95 * DAYS, 0.889},
    {"Br", "bromine", 75, 96.7 * MINUTES, 0.725},
    {"Br", "bromine", 76, 16.2 * HOURS, 0.57},
    {"Rb", "rubidium", 82, 75.45, 0.9543},
    {"Y", "yttrium", 86, 14.74 * HOURS, 0.319},
    {"Zr", "zirconium", 89, 78.41 * HOURS, 0.2274},
    {"Y", "yttrium", 90, 64.05 * HOURS, 3.19e-5},
    {"I", "iodine", 124, 4.176 * DAYS, 0.227},
};

/* The digit with which the text starts, or -1. */
static int leading_digit(const char *text)
{
    static const char *const superscripts[] = {"⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹"};

    for (int digit = 0; digit < 10; digit++)
        if (*text == '0' + digit ||
            strncmp(text, superscripts[digit], strlen(superscripts[digit])) == 0)
            return digit;
    return -1;
}

const struct isotope *isotope_find(const char *name, struct error *err)
{
    char letters[16] = "", known[256] = "";
    size_t length = 0;
    double mass_number = 0;

    for (const char *c = name; *c; c++)
        if (leading_digit(c) >= 0)
            mass_number = 10 * mass_number + leading_digit(c);
        else if (isalpha((unsigned char)*c) && length + 1 < sizeof letters)
            letters[length++] = *c;
    for (int n = 0; n < COUNT_OF(isotopes); n++) {
        const struct isotope *isotope = &isotopes[n];
        const size_t used = strlen(known);

        if (mass_number == isotope->mass_number && (strcasecmp(letters, isotope->symbol) == 0 ||
                                                    strcasecmp(letters, isotope->element) == 0))
            return isotope;
        snprintf(known + used, sizeof known - used, "%s%s-%d", n > 0 ? ", " : "", isotope->symbol,
                 isotope->mass_number);
    }
    error_input(err, "the isotope \"%s\" is none of %s", name, known);
    return NULL;
}

double decay_frame_mean(double half_life_s, double start_s, double duration_s)
{
    const double lifetimes = M_LN2 * duration_s / half_life_s;

    return exp2(-start_s / half_life_s) * (lifetimes > 0 ? -expm1(-lifetimes) / lifetimes : 1);
}

double decay_suv_factor(double half_life_s, double injected_mbq, double injection_s,
                        double weight_kg)
{
    return 1e3 * weight_kg / (1e6 * injected_mbq * exp2(injection_s / half_life_s));
}
