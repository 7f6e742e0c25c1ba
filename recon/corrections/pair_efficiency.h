/* The efficiency of each pair in a table of crystals, as a product of parts. A pair whose
 * efficiency is 0 is not in coincidence. All arrays are on the host, and NULL stands for ones. */
#pragma once

#include "core/portable.h"

enum {
    PAIRS_MAX_LISTED_CRYSTALS = 1 << 16, /* `listed` then takes 8.6 GB */
    MODULES_APART = -1,
};

/* A value for each unordered pair, with the diagonal. */
PORTABLE int64_t triangle_size(int64_t count)
{
    return count * (count + 1) / 2;
}

PORTABLE int64_t triangle_index(int a, int b)
{
    return triangle_size(max_int(a, b)) + min_int(a, b);
}

/* Which pairs are in coincidence. A limit of 0 does not apply. */
struct coincidence_rule {
    double min_distance_mm; /* across the axis */
    double max_axial_mm;
    double min_angle_deg; /* between the directions that the two crystals face, about the axis */
};

/* A crystal has a detection bin for each of its energy windows. */
struct crystal_place {
    int32_t module;
    int32_t first_in_module, first_bin; /* of its bins */
    int32_t windows;
};

/* For bin i of the later module and bin j of the earlier one, the value is number
 * first + i * step[0] + j * step[1]. */
struct module_table {
    int64_t first;
    int32_t step[2];
};

/* PETSIRD's model: two bins' efficiencies times a value from their modules' table, summed over the
 * energy windows. Without `places` there is none. */
struct module_efficiencies {
    int modules;
    int64_t bins, table_count, value_count;
    const struct crystal_place *places;
    const float *bin;
    const int32_t *table_of; /* a triangle over the modules: a table's index, or MODULES_APART */
    const struct module_table *tables;
    const float *values;
    const float *live_bin, *live_pair; /* live fractions; the latter is a triangle */
};

struct pair_model {
    double scale;          /* 0 stands for 1 */
    bool is_normalisation; /* it has the pairs' geometric efficiencies in it */
    struct coincidence_rule rule;
    const float (*normal)[3]; /* outward, of any length; needed for the rule's angle */
    const float *crystal;
    const float *listed; /* a triangle over the crystals */
    struct module_efficiencies modules;
};

struct error;
struct layout;
struct scanner;
struct term;

/* The term has no views. It copies the model. */
int pair_efficiency_create(const struct layout *layout, const struct pair_model *model,
                           struct term **out, struct error *err);
/* What it takes on the device. */
int64_t pair_efficiency_bytes(const struct pair_model *model, int crystals);
/* The term's value for one pair, on the host. */
float pair_efficiency_of(const struct pair_model *model, const struct scanner *scanner, int first,
                         int second);
