#include "recon/corrections/component_efficiency.h"

#include "recon/corrections/pair_product.h"

static int check_layout(const struct layout *layout, const struct efficiency_components *c,
                        struct error *err)
{
    const struct sinogram_shape *shape = &layout->shape;

    if (layout->scanner.rings != c->rings ||
        layout->scanner.crystals_per_ring != c->crystals_per_ring || !layout_has_sinograms(layout))
        return error_input(err,
                           "the normalisation is for %d rings of %d crystals, but the scanner has "
                           "%d rings of %d",
                           c->rings, c->crystals_per_ring, layout->scanner.rings,
                           layout->scanner.crystals_per_ring);
    if (shape->tangential_bins > c->tangential_bins)
        return error_input(err,
                           "the normalisation has %d tangential bins and the data have %d; set "
                           "data.tangential_bins to at most %d",
                           c->tangential_bins, shape->tangential_bins, c->tangential_bins);
    const int difference = max_int(-shape->segments[0].min_difference,
                                   shape->segments[shape->segment_count - 1].max_difference);
    if (difference > c->max_ring_difference)
        return error_input(err,
                           "the normalisation ends at ring difference %d and the data at %d; set "
                           "data.max_ring_difference to at most %d",
                           c->max_ring_difference, difference, c->max_ring_difference);
    return 0;
}

static int check_array(const char *name, const float *values, int count, struct error *err)
{
    for (int n = 0; n < count; n++)
        if (!(values[n] >= 0 && isfinite(values[n])))
            return error_input(err,
                               "value %d of the normalisation's %s factors is %g; it must be a "
                               "number and not negative",
                               n, name, values[n]);
    return 0;
}

static int check_values(const struct efficiency_components *c, struct error *err)
{
    if (check_array("geometric", c->geometry, (2 * c->rings - 1) * c->tangential_bins, err) ||
        check_array("interference", c->interference, c->tangential_bins * c->block_crystals, err) ||
        check_array("crystal", c->crystal, c->rings * c->crystals_per_ring, err))
        return -1;
    return check_array("axial", c->axial, c->axial_planes, err);
}

/* From our order of planes, by rising ring difference, to the file's. */
static int stored_plane(const struct sinogram_shape *shape, int plane)
{
    const int middle = shape->segment_count / 2;
    int before = 0;

    for (int n = 0;; n++) {
        const struct segment *s = &shape->segments[middle + (n % 2 ? -(n + 1) / 2 : n / 2)];

        if (plane >= s->first_plane && plane < s->first_plane + s->planes)
            return before + plane - s->first_plane;
        before += s->planes;
    }
}

static double pair_in_blocks(const struct efficiency_components *c, int ring1, int ring2)
{
    return (double)c->ring_in_block[ring1 % c->block_rings] *
           c->ring_in_block[ring2 % c->block_rings];
}

/* A ring pair's efficiency over the mean of those in its plane, which have the same sum of rings.
 */
static double share_of_plane(const struct sinogram_shape *shape,
                             const struct efficiency_components *c, int ring1, int ring2)
{
    const int plane = sinogram_shape_plane(shape, ring1, ring2), sum = ring1 + ring2;
    double total = 0;
    int pairs = 0;

    for (int ring = max_int(0, sum - c->rings + 1); ring <= min_int(sum, c->rings - 1); ring++)
        if (sinogram_shape_plane(shape, ring, sum - ring) == plane) {
            total += pair_in_blocks(c, ring, sum - ring);
            pairs++;
        }
    return pair_in_blocks(c, ring1, ring2) * pairs / total;
}

/* At the file's own span, its factors are complete as they stand. */
static bool splits_planes(const struct layout *layout, const struct efficiency_components *c)
{
    const struct segment *direct = &layout->shape.segments[layout->shape.segment_count / 2];

    return c->ring_in_block && !layout->convention.shares_planes_evenly &&
           direct->max_difference - direct->min_difference + 1 != c->span;
}

static int fill_ring_pairs(const struct layout *layout, const struct efficiency_components *c,
                           float *ring_pair, struct error *err)
{
    const struct sinogram_binning binning = {c->span, c->max_ring_difference, 1,
                                             c->tangential_bins};
    struct sinogram_shape shape;

    if (sinogram_shape_from_binning(&layout->scanner, &binning, &shape, err))
        return error_context(err, "the normalisation");
    if (shape.planes != c->axial_planes)
        return error_input(err,
                           "the normalisation has %d axial factors, but span %d up to ring "
                           "difference %d has %d planes",
                           c->axial_planes, c->span, c->max_ring_difference, shape.planes);
    for (int n = 0; n < c->rings * c->rings; n++) {
        const int plane = sinogram_shape_plane(&shape, n / c->rings, n % c->rings);
        const float divisor = plane < 0 ? 0 : c->axial[stored_plane(&shape, plane)];

        ring_pair[n] = isnormal(divisor) ? 1 / divisor : 0;
        if (plane >= 0 && splits_planes(layout, c))
            ring_pair[n] *= (float)share_of_plane(&shape, c, n / c->rings, n % c->rings);
    }
    return 0;
}

void component_crystal_efficiencies(const struct efficiency_components *components,
                                    float *crystal_efficiency)
{
    for (int crystal = 0; crystal < components->rings * components->crystals_per_ring; crystal++) {
        const int position = crystal % components->crystals_per_ring;

        crystal_efficiency[crystal] =
            position % components->block_crystals == 0 ? 0 : components->crystal[crystal - 1];
    }
}

static void fill_transaxial(const struct efficiency_components *c, int bins, float *radial,
                            float *chord)
{
    const int n = c->crystals_per_ring, sums = 2 * c->rings - 1;
    const int first = c->tangential_bins / 2 - bins / 2;

    for (int t = 0; t < bins; t++) {
        for (int sum = 0; sum < sums; sum++)
            radial[t * sums + sum] = c->geometry[sum * c->tangential_bins + first + t];
        for (int view = 0; view < n / 2; view++)
            chord[view * bins + t] =
                c->interference[(first + t) * c->block_crystals + view % c->block_crystals];
    }
}

int component_efficiency_create(const struct layout *layout,
                                const struct efficiency_components *components, struct term **out,
                                struct error *err)
{
    if (check_layout(layout, components, err) || check_values(components, err))
        return -1;

    const int64_t rings = components->rings, positions = components->crystals_per_ring;
    const int bins = layout->shape.tangential_bins;
    struct pool host = {0};
    float *crystal = pool_host(&host, rings * positions, sizeof *crystal, err);
    float *ring_pair = pool_host(&host, rings * rings, sizeof *ring_pair, err);
    float *radial = pool_host(&host, bins * (2 * rings - 1), sizeof *radial, err);
    float *chord = pool_host(&host, bins * positions / 2, sizeof *chord, err);
    int rc = -1;

    if (!host.failed && fill_ring_pairs(layout, components, ring_pair, err) == 0) {
        component_crystal_efficiencies(components, crystal);
        fill_transaxial(components, bins, radial, chord);
        rc = pair_product_create(
            layout, &(struct pair_factors){crystal, ring_pair, radial, chord, false}, out, err);
    }
    pool_release(&host);
    return rc;
}
