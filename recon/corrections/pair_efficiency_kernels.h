#ifndef PETRECON_RECON_CORRECTIONS_PAIR_EFFICIENCY_KERNELS_H
#define PETRECON_RECON_CORRECTIONS_PAIR_EFFICIENCY_KERNELS_H

#include "core/parallel.h"
#include "projectors/geometry/event.h"
#include "recon/corrections/pair_efficiency.h"

struct pair_efficiency_args {
    const float (*crystal_mm)[3], (*normal)[3];
    float scale, min_square_mm2, max_axial_mm, max_cosine;
    const float *crystal, *listed;
    struct module_efficiencies modules;
    const struct event *events;
    float *values;
};

PORTABLE bool pair_is_in_coincidence(const struct pair_efficiency_args *args, int a, int b)
{
    const float *p = args->crystal_mm[a], *q = args->crystal_mm[b];
    const float x_mm = p[0] - q[0], y_mm = p[1] - q[1];

    if (a == b || x_mm * x_mm + y_mm * y_mm < args->min_square_mm2 ||
        fabsf(p[2] - q[2]) > args->max_axial_mm)
        return false;
    if (!args->normal)
        return true;

    const float *m = args->normal[a], *n = args->normal[b];
    return m[0] * n[0] + m[1] * n[1] <=
           args->max_cosine * sqrtf((m[0] * m[0] + m[1] * m[1]) * (n[0] * n[0] + n[1] * n[1]));
}

PORTABLE float bin_efficiency(const struct module_efficiencies *m, int bin)
{
    return m->bin[bin] * (m->live_bin ? m->live_bin[bin] : 1);
}

PORTABLE float module_efficiency(const struct module_efficiencies *m, struct crystal_place later,
                                 struct crystal_place earlier)
{
    const int64_t pair = triangle_index(later.module, earlier.module);
    const int32_t index = m->table_of ? m->table_of[pair] : 0;
    float sum = 0;

    if (index == MODULES_APART)
        return 0;
    for (int i = 0; i < later.windows; i++)
        for (int j = 0; j < earlier.windows; j++) {
            float value =
                bin_efficiency(m, later.first_bin + i) * bin_efficiency(m, earlier.first_bin + j);

            if (m->table_of) {
                const struct module_table *table = &m->tables[index];

                value *=
                    m->values[table->first + (int64_t)(later.first_in_module + i) * table->step[0] +
                              (int64_t)(earlier.first_in_module + j) * table->step[1]];
            }
            sum += value;
        }
    return m->live_pair ? sum * m->live_pair[pair] : sum;
}

PORTABLE float efficiency_of_pair(const struct pair_efficiency_args *args, int a, int b)
{
    const struct crystal_place *places = args->modules.places;
    float value = args->scale;

    if (!pair_is_in_coincidence(args, a, b))
        return 0;
    if (args->crystal)
        value *= args->crystal[a] * args->crystal[b];
    if (args->listed)
        value *= args->listed[triangle_index(a, b)];
    if (places)
        value *= module_efficiency(&args->modules, places[max_int(a, b)], places[min_int(a, b)]);
    return value > 0 && value < 1e36f ? value : 0;
}

PORTABLE void pair_efficiency_item(const struct pair_efficiency_args *args, int64_t i)
{
    args->values[i] =
        efficiency_of_pair(args, args->events[i].crystal[0], args->events[i].crystal[1]);
}
PARALLEL_FOR(pair_efficiency)

#endif
