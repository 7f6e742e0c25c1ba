/* Vectors of three doubles. */
#pragma once

#include <math.h>

struct triple {
    double x, y, z;
};

static inline struct triple triple_of(const double xyz[3])
{
    return (struct triple){xyz[0], xyz[1], xyz[2]};
}

/* a + factor * b */
static inline struct triple triple_add(struct triple a, double factor, struct triple b)
{
    return (struct triple){a.x + factor * b.x, a.y + factor * b.y, a.z + factor * b.z};
}

static inline struct triple triple_scale(struct triple a, double factor)
{
    return (struct triple){factor * a.x, factor * a.y, factor * a.z};
}

static inline double triple_dot(struct triple a, struct triple b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static inline struct triple triple_cross(struct triple a, struct triple b)
{
    return (struct triple){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

static inline double triple_length(struct triple a)
{
    return sqrt(triple_dot(a, a));
}

static inline struct triple triple_unit(struct triple a)
{
    return triple_scale(a, 1 / triple_length(a));
}
