#include "recon/corrections/hounsfield.h"

static const double water_per_cm = 0.096;

/* Above the break, mu = slope * (HU + 1000) + offset. */
static const struct bone_line {
    double kvp, break_hu, slope_per_cm, offset_per_cm;
} bone_lines[] = {
    {80, 50, 3.64e-5, 6.26e-2},  {100, 52, 4.43e-5, 5.44e-2}, {110, 43, 4.92e-5, 4.88e-2},
    {120, 47, 5.10e-5, 4.71e-2}, {130, 37, 5.51e-5, 4.24e-2}, {140, 30, 5.64e-5, 4.08e-2},
};

static double mu_per_cm(const struct bone_line *line, double hu)
{
    if (hu >= line->break_hu)
        return line->slope_per_cm * (hu + 1000) + line->offset_per_cm;
    return hu < -1000 ? 0 : water_per_cm * (hu + 1000) / 1000;
}

int hounsfield_to_mu_per_cm(double kvp, float *values, int64_t count, struct error *err)
{
    const struct bone_line *low = bone_lines, *last = &bone_lines[COUNT_OF(bone_lines) - 1];

    if (!(kvp >= low->kvp && kvp <= last->kvp))
        return error_input(err,
                           "CT numbers can be converted for %g to %g kVp, not for %g; give a "
                           "mu-map instead",
                           low->kvp, last->kvp, kvp);
    while (kvp > low[1].kvp)
        low++;
    const double share = (kvp - low->kvp) / (low[1].kvp - low->kvp);
#pragma omp parallel for
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)((1 - share) * mu_per_cm(low, values[i]) +
                            share * mu_per_cm(low + 1, values[i]));
    return 0;
}

double hounsfield_of_mu_per_cm(double mu)
{
    const struct bone_line *line = bone_lines;
    const double soft_hu = 1000 * (mu / water_per_cm - 1);

    while (line->kvp != 120)
        line++;
    return soft_hu < line->break_hu ? soft_hu
                                    : (mu - line->offset_per_cm) / line->slope_per_cm - 1000;
}
