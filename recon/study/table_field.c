#include "recon/study/table_field.h"

#include <stdlib.h>

enum {
    SAMPLES = 33, /* the crystals that stand for all */
    SECTORS = 12, /* a ring has crystals in each of so many directions */
    SLABS = 4,    /* the bore is measured in so many parts along the axis, */
    WEDGES = 36,  /* and around it */
};

/* Lines end inside the crystals, and the bore's cover takes some more. */
static const double bore_share = 0.9;

static int sample(const struct scanner *scanner, int n)
{
    return (int)(fmod(n * 0.6180339887, 1) * scanner_crystals(scanner));
}

static int compare_doubles(const void *first, const void *second)
{
    const double a = *(const double *)first, b = *(const double *)second;

    return (a > b) - (a < b);
}

/* The median distance to the nearest crystal. */
static double spacing_mm(const struct scanner *scanner)
{
    double nearest_mm2[SAMPLES];

    for (int n = 0; n < SAMPLES; n++) {
        const float *own = scanner->table_mm[sample(scanner, n)];

        nearest_mm2[n] = 1e6;
        for (int other = 0; other < scanner_crystals(scanner); other++) {
            const float *mm = scanner->table_mm[other];
            const double x = mm[0] - own[0], y = mm[1] - own[1], z = mm[2] - own[2];
            const double square = x * x + y * y + z * z;

            nearest_mm2[n] = square > 0.01 && square < nearest_mm2[n] ? square : nearest_mm2[n];
        }
    }
    qsort(nearest_mm2, SAMPLES, sizeof *nearest_mm2, compare_doubles);
    return sqrt(nearest_mm2[SAMPLES / 2]);
}

/* Rounds down to half a millimetre, or to a tenth for small sizes. */
static double round_size_mm(double size_mm)
{
    const double steps_in_mm = size_mm < 1.5 ? 10 : 2;

    return fmax(1, floor(size_mm * steps_in_mm + 0.01)) / steps_in_mm;
}

/* How far from the middle the lines of pairs in coincidence pass. */
static double reach_mm(const struct scanner *scanner, const struct pair_model *pairs,
                       const double middle_mm[3])
{
    double reach = 0;

    for (int n = 0; n < SAMPLES; n++) {
        const int own = sample(scanner, n);
        const double x = scanner->table_mm[own][0] - middle_mm[0];
        const double y = scanner->table_mm[own][1] - middle_mm[1];

        for (int other = 0; other < scanner_crystals(scanner); other++) {
            const double u = scanner->table_mm[other][0] - middle_mm[0];
            const double v = scanner->table_mm[other][1] - middle_mm[1];
            const double chord_mm = sqrt((x - u) * (x - u) + (y - v) * (y - v));

            if (chord_mm > 0.1 && fabs(x * v - y * u) > reach * chord_mm &&
                pair_efficiency_of(pairs, scanner, own, other) > 0)
                reach = fabs(x * v - y * u) / chord_mm;
        }
    }
    return reach;
}

static int sector_of(double x, double y, int sectors)
{
    return (int)((atan2(y, x) / (2 * M_PI) + 1) * sectors) % sectors;
}

/* The bore's radius where it is widest, as in an ellipse, a cone, or a ring beside an insert. */
static double widest_bore_mm(const struct scanner *scanner, const struct table_field *field)
{
    double nearest_mm[SLABS * WEDGES] = {0}, widest_mm = 0;

    for (int n = 0; n < scanner_crystals(scanner); n++) {
        const float *mm = scanner->table_mm[n];
        const double x = mm[0] - field->middle_mm[0], y = mm[1] - field->middle_mm[1];
        const double along = 0.5 + (mm[2] - field->middle_mm[2]) / (2 * field->half_mm[2] + 1);
        double *nearest = &nearest_mm[(int)(along * SLABS) * WEDGES + sector_of(x, y, WEDGES)];

        *nearest = *nearest > 0 ? fmin(*nearest, hypot(x, y)) : hypot(x, y);
    }
    for (int n = 0; n < COUNT_OF(nearest_mm); n++)
        widest_mm = fmax(widest_mm, nearest_mm[n]);
    return widest_mm;
}

struct table_field table_field_of(const struct scanner *scanner, const struct pair_model *pairs,
                                  double least_radius_mm)
{
    const struct table_box box = scanner_table_box(scanner);
    /* The box of an odd number of blocks is not quite centred on their ring. */
    const bool centred =
        hypot(box.middle_mm[0], box.middle_mm[1]) < 0.1 * fmax(box.half_mm[0], box.half_mm[1]);
    struct table_field field = {.voxel_mm = round_size_mm(spacing_mm(scanner) / 2)};
    double inner_mm = INFINITY;
    unsigned sectors = 0;

    for (int axis = 0; axis < 3; axis++) {
        field.middle_mm[axis] = axis < 2 && centred ? 0 : round(box.middle_mm[axis] * 100) / 100;
        field.half_mm[axis] = box.half_mm[axis] + fabs(box.middle_mm[axis] - field.middle_mm[axis]);
    }
    for (int n = 0; n < scanner_crystals(scanner); n++) {
        const double x = scanner->table_mm[n][0] - field.middle_mm[0];
        const double y = scanner->table_mm[n][1] - field.middle_mm[1];

        inner_mm = fmin(inner_mm, hypot(x, y));
        field.radius_mm = fmax(field.radius_mm, hypot(x, y));
        sectors |= 1U << sector_of(x, y, SECTORS);
    }
    if (sectors + 1 != 1U << SECTORS || inner_mm < field.radius_mm / 2)
        return field;

    const double seen_mm = fmax(reach_mm(scanner, pairs, field.middle_mm), least_radius_mm);
    field.radius_mm =
        fmin(seen_mm > 0 ? seen_mm : INFINITY, bore_share * widest_bore_mm(scanner, &field));
    field.half_mm[0] = field.half_mm[1] = field.radius_mm;
    return field;
}
