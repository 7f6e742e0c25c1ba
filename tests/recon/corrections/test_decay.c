#include "recon/corrections/decay.h"
#include "tests/support/suite.h"

#include <stdlib.h>
#include <string.h>

static void isotopes_are_found_as_people_write_them(void **state)
{
    struct fixture *f = *state;
    const char *fluorine[] = {"F-18", "f18",         "18F",          "[18F]", " F 18 ",
                              "¹⁸F",  "Fluorine-18", "^18^Fluorine", "18-F",  "F–18"};
    const char *unknown[] = {"", "F", "18", "F-19", "FDG", "Tc-99m", "Cu-64 and a long story"};

    for (int n = 0; n < COUNT_OF(fluorine); n++) {
        const struct isotope *isotope = isotope_find(fluorine[n], &f->err);

        assert_that(isotope);
        /* As in the mMR's headers. */
        assert_near(isotope->half_life_s, 6586.2, 0.01);
        assert_near(isotope->branching_ratio, 0.97, 0.005);
    }
    for (int n = 0; n < COUNT_OF(unknown); n++)
        assert_refused(f, isotope_find(unknown[n], &f->err) ? 0 : -1, "Zr-89, Y-90, I-124");

    /* The refusal lists every isotope, and each must lead to its own row. */
    int listed = 0;
    for (char *next = test_format(f, "%s", strstr(f->err.message, "C-11")); next; listed++) {
        const char *symbol = strsep(&next, "-");
        const int mass_number = atoi(strsep(&next, " "));
        const struct isotope *isotope =
            isotope_find(test_format(f, "%d%s", mass_number, symbol), &f->err);

        assert_that(isotope && isotope->mass_number == mass_number);
        assert_string_equal(isotope->symbol, symbol);
    }
    assert_that(listed >= 15);
}

static void the_frame_mean_is_the_integral_of_the_decay(void **state)
{
    const double half_life_s = 1221.8, durations_s[] = {0, 1e-3, 1, 1200};
    const int steps = 10000;

    (void)state;
    for (int n = 0; n < COUNT_OF(durations_s); n++) {
        double mean = 0;

        for (int step = 0; step < steps; step++)
            mean += pow(0.5, (3600 + (step + 0.5) / steps * durations_s[n]) / half_life_s) / steps;
        /* The midpoint rule's own error is 2e-10. */
        assert_near(decay_frame_mean(half_life_s, 3600, durations_s[n]) / mean, 1, 1e-9);
    }
    assert_near(decay_frame_mean(100, -200, 0), 4, 1e-12);
}

static void a_dose_spread_evenly_has_an_suv_of_one(void **state)
{
    /* 140 MBq, a half-life before time 0, in 70 litres. */
    (void)state;
    assert_near(1000 * decay_suv_factor(6586.2, 140, -6586.2, 70), 1, 1e-12);
}

SUITE(TEST(isotopes_are_found_as_people_write_them),
      TEST(the_frame_mean_is_the_integral_of_the_decay),
      TEST(a_dose_spread_evenly_has_an_suv_of_one))
