#include "projectors/geometry/tof_moments.h"

enum {
    PROBES = 256
};

static const float tolerance = 1e-3f;
/* As a share of a polynomial's terms; covers rounding, and a dip between two probes. */
static const float least_weight = 1e-4f;

static float exact_weight(const struct tof_kernel *kernel, int taps, int tap, float offset)
{
    const float bins_apart = offset + 0.5f * (float)(taps - 1) - (float)tap;

    return tof_uncut_weight(kernel, bins_apart * kernel->bin_mm);
}

/* Interpolates at Chebyshev's nodes, which is close to the least maximum error. */
static void interpolate(const struct tof_kernel *kernel, int tap, struct tof_moments *moments)
{
    double node[TOF_MOMENTS], c[TOF_MOMENTS];

    for (int n = 0; n < TOF_MOMENTS; n++) {
        node[n] = 0.5 * cos(M_PI * (n + 0.5) / TOF_MOMENTS);
        c[n] = exact_weight(kernel, moments->taps, tap, (float)node[n]);
    }
    /* Newton's divided differences, and then their expansion in powers. */
    for (int order = 1; order < TOF_MOMENTS; order++)
        for (int n = TOF_MOMENTS - 1; n >= order; n--)
            c[n] = (c[n] - c[n - 1]) / (node[n] - node[n - order]);
    for (int order = TOF_MOMENTS - 2; order >= 0; order--)
        for (int n = order; n < TOF_MOMENTS - 1; n++)
            c[n] -= node[order] * c[n + 1];
    for (int power = 0; power < TOF_MOMENTS; power++)
        moments->coefficient[power][tap] = (float)c[power];
}

/* Rounding can put a sample just outside its interval. */
static float probe_offset(int probe)
{
    return 1.002f * ((float)probe / PROBES - 0.5f);
}

static void lift_above_zero(int tap, struct tof_moments *moments)
{
    float terms = 0, lowest = INFINITY;

    for (int power = 0; power < TOF_MOMENTS; power++)
        terms += ldexpf(fabsf(moments->coefficient[power][tap]), -power);
    for (int probe = 0; probe <= PROBES; probe++)
        lowest = fminf(lowest, tof_moments_weight(moments, tap, probe_offset(probe)));
    moments->coefficient[0][tap] += fmaxf(0, least_weight * terms - lowest);
}

bool tof_moments_fit(const struct tof *tof, struct tof_moments *moments)
{
    *moments = (struct tof_moments){.largest_sum = 1};
    if (tof->bins == 0)
        return true;
    moments->taps = 2 * tof_reach_bins(tof);
    if (moments->taps > TOF_MAX_TAPS)
        return false;

    const struct tof_kernel kernel = tof_kernel_of(tof);
    const float allowed = tolerance * tof_uncut_weight(&kernel, 0);
    moments->largest_sum = kernel.gain + (float)moments->taps * allowed;
    for (int tap = 0; tap < moments->taps; tap++) {
        interpolate(&kernel, tap, moments);
        lift_above_zero(tap, moments);
        for (int probe = 0; probe <= PROBES; probe++) {
            const float offset = probe_offset(probe);
            const float error = tof_moments_weight(moments, tap, offset) -
                                exact_weight(&kernel, moments->taps, tap, offset);
            if (!(fabsf(error) <= allowed))
                return false;
        }
    }
    return true;
}
