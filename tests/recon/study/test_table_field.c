#include "recon/study/table_field.h"
#include "tests/support/suite.h"

enum {
    AROUND = 96,
    RINGS = 8,
    CRYSTALS = AROUND * RINGS,
};

/* Ellipses whose size grows by `growth` from the first to the last. */
static double field_radius(double x_mm, double y_mm, double growth)
{
    float table_mm[CRYSTALS][3];

    for (int n = 0; n < CRYSTALS; n++) {
        const int ring = n / AROUND;
        const double angle_rad = 2 * M_PI * n / AROUND, scale = 1 + growth * ring / (RINGS - 1);

        table_mm[n][0] = (float)(scale * x_mm * cos(angle_rad));
        table_mm[n][1] = (float)(scale * y_mm * sin(angle_rad));
        table_mm[n][2] = 5.0f * (float)ring;
    }

    const struct scanner scanner = scanner_of_table((const float(*)[3])table_mm, CRYSTALS);
    return table_field_of(&scanner, &(struct pair_model){0}, 0).radius_mm;
}

/* The bore is measured in sectors and slabs, so its very widest place counts a little less. */
static void the_field_fills_the_bore_where_it_is_widest(void **state)
{
    (void)state;
    assert_near(field_radius(100, 100, 0), 90, 0.01);
    assert_near(field_radius(160, 100, 0), 0.9 * 155, 0.9 * 5);
    assert_near(field_radius(100, 100, 0.6), 0.9 * 155, 0.9 * 5);
}

SUITE(TEST(the_field_fills_the_bore_where_it_is_widest))
