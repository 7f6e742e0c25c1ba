#include "recon/study/extent.h"

#include "recon/study/profiles.h"

/* How many standard deviations make a difference real, and the share of a rate by which crystals
 * and gaps may move it. */
static const double sigmas = 3.5, unevenness = 0.04;
/* Scatter grows by at most a factor of e over this share of the scanner's radius. */
static const double scatter_length = 0.11;
/* Where it first rises from nothing it is faster: its root then grows by up to so many roots of a
 * profile's mean over that radius. */
static const double scatter_onset = 7;
/* The most that it leaves at the edge of the field of view, over a profile's mean; and the most
 * that it puts on one side of the body, over all counts. Both are without the randoms. */
static const double scatter_at_edge = 0.6, scatter_outside = 0.18;

static struct tally tally_sum(const struct tally *cells, int first, int end)
{
    struct tally sum = {0};

    for (int n = first; n < end; n++)
        tally_add(&sum, cells[n]);
    return sum;
}

static double rate(struct tally tally)
{
    return tally.lines > 0 ? tally.counts / tally.lines : 0;
}

static double rate_error(struct tally tally)
{
    return tally.lines > 0 ? sqrt(tally.counts + 1) / tally.lines : INFINITY;
}

/* The cells of one direction that have lines, in order from one side. */
struct side {
    struct tally cells[PROFILE_CELLS];
    double outer_mm[PROFILE_CELLS]; /* how far each reaches towards that side */
    int count;
};

static void take_side(const struct profiles *profiles, int number, struct side *side)
{
    side->count = 0;
    for (int n = 0; n < PROFILE_CELLS; n++) {
        const struct tally cell =
            profiles->across[number / 2][number % 2 ? PROFILE_CELLS - 1 - n : n];

        if (cell.lines > 0) {
            side->cells[side->count] = cell;
            side->outer_mm[side->count++] = (PROFILE_CELLS / 2.0 - n) * profiles->cell_mm;
        }
    }
}

/* The rate of the randoms: the median over all sides of that at the edge of the field of view. */
static double floor_rate(const struct profiles *profiles)
{
    double rates[2 * PROFILE_DIRECTIONS] = {0};
    struct side side;

    for (int n = 0; n < COUNT_OF(rates); n++) {
        take_side(profiles, n, &side);

        const double own = rate(tally_sum(side.cells, 0, (side.count + 13) / 14));
        int place = n;
        for (; place > 0 && rates[place - 1] > own; place--)
            rates[place] = rates[place - 1];
        rates[place] = own;
    }
    return rates[PROFILE_DIRECTIONS - 1];
}

struct background {
    double floor, mean; /* rates; the mean is that above the floor */
    double radius_mm;   /* the scanner's */
    bool has_scatter;
};

/* Between the middles of cells [first, middle) and [middle, end). */
static double apart_mm(const struct side *side, int first, int middle, int end)
{
    const double *at_mm = side->outer_mm;

    return (at_mm[first] + at_mm[middle - 1] - at_mm[middle] - at_mm[end - 1]) / 2;
}

/* Whether `width` cells from `first` on hold more than the background before them can become. */
static bool is_step(const struct side *side, int first, int width,
                    const struct background *background)
{
    const int start = max_int(0, first - 2 * width - 1), last = first + width;
    const int end = min_int(side->count, last + 2 * width + 1);
    const struct tally inner = tally_sum(side->cells, first, last);
    const struct tally outer = tally_sum(side->cells, start, first);
    const double excess = rate(inner) * (1 - unevenness) - background->floor;

    if (first == 0)
        return excess - sigmas * rate_error(inner) > scatter_at_edge * background->mean;

    const double radii = apart_mm(side, start, first, last) / background->radius_mm;
    const double before = fmax(rate(outer) - background->floor, 0);
    const double growth = exp(radii / scatter_length);
    const double noise = sigmas * hypot(rate_error(inner), growth * rate_error(outer));
    if (excess - noise <= growth * before)
        return false;
    if (!background->has_scatter || end == last ||
        sqrt(excess) > sqrt(before) + scatter_onset * radii * sqrt(background->mean))
        return true;

    /* A low step differs from the onset of scatter in that it levels off. */
    const double rise_after = rate(tally_sum(side->cells, last, end)) - rate(inner);
    return excess - noise - before > 1.5 * rise_after;
}

/* The first cell of the body, or 0 if none stands out. Wider steps find a faint body around a hot
 * organ. */
static int find_skin(const struct side *side, const struct background *background)
{
    int skin = side->count;

    for (int width = 1; width <= 4; width *= 2)
        for (int first = 0; first + width <= skin; first++)
            if (is_step(side, first, width, background))
                skin = first;
    if (skin == side->count || skin < 2)
        return skin < side->count ? skin : 0;

    /* The skin may just reach into the cell before, with too few counts for a step. */
    const struct tally before = side->cells[skin - 1];
    const struct tally outer = tally_sum(side->cells, max_int(0, skin - 4), skin - 1);
    return skin - (rate(before) - rate(outer) > hypot(rate_error(before), rate_error(outer)));
}

/* How far the activity reaches towards a side. */
static double find_reach_mm(const struct profiles *profiles, int number, double floor,
                            bool has_scatter)
{
    struct side side;

    take_side(profiles, number, &side);

    const struct tally all = tally_sum(side.cells, 0, side.count);
    const struct background background = {floor, rate(all) - floor, profiles->radius_mm,
                                          has_scatter};
    const int skin = find_skin(&side, &background);
    const struct tally outside = tally_sum(side.cells, 0, skin);

    /* A body that fills the field of view looks like randoms, and its organs like bodies. */
    if (skin == 0 || floor > 0.8 * rate(all))
        return INFINITY;
    if (outside.counts - floor * outside.lines > scatter_outside * background.mean * all.lines)
        return INFINITY;
    /* Cells without lines may lie between the two. */
    return (side.outer_mm[skin] + side.outer_mm[skin - 1] - profiles->cell_mm) / 2;
}

struct slab {
    struct tally through, beside;
};

static void sum_slabs(const struct profiles *profiles, const double *reach_mm, struct slab *slabs)
{
    for (int slab = 0; slab < profiles->slabs; slab++)
        for (int direction = 0; direction < PROFILE_DIRECTIONS; direction++)
            for (int cell = 0; cell < PROFILE_CELLS; cell++) {
                const double at_mm = (cell + 0.5 - PROFILE_CELLS / 2.0) * profiles->cell_mm;
                const int side = 2 * direction;
                const bool is_through = -at_mm < reach_mm[side] && at_mm < reach_mm[side + 1];

                tally_add(is_through ? &slabs[slab].through : &slabs[slab].beside,
                          profiles->along[slab][direction][cell]);
            }
}

static double slab_rate(struct slab slab)
{
    return rate(slab.through) - rate(slab.beside);
}

static double slab_error(struct slab slab)
{
    return hypot(rate_error(slab.through), rate_error(slab.beside));
}

/* How many slabs from one end are surely empty. Scatter counts as activity here. */
static int count_empty_slabs(const struct slab *slabs, int count, int end, double peak)
{
    struct slab all = {0};
    int empty = 0;

    for (int n = 0; n < count; n++) {
        const struct slab slab = slabs[end ? count - 1 - n : n];

        tally_add(&all.through, slab.through);
        tally_add(&all.beside, slab.beside);
        if (fabs(slab_rate(slab)) > sigmas * slab_error(slab) ||
            fabs(slab_rate(all)) > sigmas * slab_error(all))
            break;
        if (sigmas * slab_error(all) < 0.03 * peak)
            empty = n + 1;
    }
    return empty;
}

static void find_ends(const struct profiles *profiles, const double *reach_mm,
                      struct activity_extent *extent)
{
    struct slab slabs[EXTENT_MOST_SLABS] = {0};
    const int count = extent->slabs = profiles->slabs;
    double peak = 0;

    sum_slabs(profiles, reach_mm, slabs);
    extent->slab_mm = profiles->slab_mm;
    extent->first_slab_mm = profiles->low_mm + profiles->slab_mm / 2;
    for (int n = 0; n < count; n++) {
        extent->slab_counts[n] = slabs[n].through.lines > 0 ? (float)slab_rate(slabs[n]) : NAN;
        if (slab_rate(slabs[n]) > 2 * sigmas * slab_error(slabs[n]))
            peak = fmax(peak, slab_rate(slabs[n]));
    }
    extent->slabs_are_known = peak > 0;

    const int low = count_empty_slabs(slabs, count, 0, peak);
    const int high = count_empty_slabs(slabs, count, 1, peak);
    extent->low_mm[2] = low > 0 ? profiles->low_mm + low * profiles->slab_mm : -INFINITY;
    extent->high_mm[2] =
        high > 0 ? profiles->low_mm + (count - high) * profiles->slab_mm : INFINITY;
}

int activity_extent_find(const struct extent_source *source, struct activity_extent *extent,
                         struct error *err)
{
    struct pool pool = {0};
    struct profiles profiles;
    double reach_mm[2 * PROFILE_DIRECTIONS];

    if (profiles_take(source, &pool, &profiles, err)) {
        pool_release(&pool);
        return -1;
    }

    const double floor = floor_rate(&profiles);
    *extent = (struct activity_extent){0};
    for (int n = 0; n < COUNT_OF(reach_mm); n++) {
        reach_mm[n] = find_reach_mm(&profiles, n, floor, source->has_scatter);
        extent->radius_mm =
            fmax(extent->radius_mm, reach_mm[n] / cos(M_PI / (2 * PROFILE_DIRECTIONS)));
    }
    for (int axis = 0; axis < 2; axis++) {
        const int side = axis * PROFILE_DIRECTIONS;

        extent->low_mm[axis] = -reach_mm[side];
        extent->high_mm[axis] = reach_mm[side + 1];
        for (int n = 0; n < EXTENT_CELLS; n++) {
            const struct tally cell = profiles.across[side / 2][n];

            extent->cell_counts[axis][n] = cell.lines > 0 ? (float)(rate(cell) - floor) : NAN;
        }
    }
    extent->cell_mm = profiles.cell_mm;
    find_ends(&profiles, reach_mm, extent);
    pool_release(&pool);
    return 0;
}

double activity_share_beyond(const struct activity_extent *extent, int end, double z_mm)
{
    /* The slab at z_mm lies on both sides, and oblique lines carry its counts into the next. */
    const double nearest = 1, furthest = 4;
    double sums[2] = {0}, slabs[2] = {0};

    for (int n = 0; n < extent->slabs && extent->slabs_are_known; n++) {
        const double beyond =
            (end ? 1 : -1) * ((extent->first_slab_mm - z_mm) / extent->slab_mm + n);
        const bool is_near = beyond > -furthest && beyond < furthest;

        if (is_near && (beyond < 0 || beyond >= nearest) && !isnan(extent->slab_counts[n])) {
            sums[beyond > 0] += extent->slab_counts[n];
            slabs[beyond > 0]++;
        }
    }
    return slabs[1] > 0 && sums[0] > 0 ? sums[1] / slabs[1] / (sums[0] / slabs[0]) : NAN;
}

double activity_width_beyond_mm(const struct activity_extent *extent, int axis, int side,
                                double at_mm, double depth_mm)
{
    const double outward = side ? 1 : -1;
    const double room_mm = outward * ((side ? extent->high_mm : extent->low_mm)[axis] - at_mm);
    double within = 0, cells[2] = {0}, filled = 0;

    /* Outwards, so that the level within is known first. */
    for (int n = 0; n < EXTENT_CELLS; n++) {
        const double counts = extent->cell_counts[axis][side ? n : EXTENT_CELLS - 1 - n];
        const double beyond_mm = (n + 0.5 - EXTENT_CELLS / 2.0) * extent->cell_mm - outward * at_mm;

        if (isnan(counts) || beyond_mm < -depth_mm || beyond_mm > room_mm)
            continue;
        cells[beyond_mm > 0]++;
        if (beyond_mm > 0)
            filled += counts * cells[0] > 0.7 * within;
        else
            within += counts;
    }
    return filled > 0 ? room_mm * filled / cells[1] : 0;
}

double activity_share_beside(const struct activity_extent *extent, int axis, int side, double at_mm,
                             double width_mm)
{
    double sums[2] = {0}, cells[2] = {0};

    for (int n = 0; n < EXTENT_CELLS; n++) {
        const double beyond_mm =
            (side ? 1 : -1) * ((n + 0.5 - EXTENT_CELLS / 2.0) * extent->cell_mm - at_mm);

        /* A cell that lies on both sides tells nothing. */
        if (fabs(beyond_mm) > extent->cell_mm / 2 && fabs(beyond_mm) < width_mm + extent->cell_mm &&
            !isnan(extent->cell_counts[axis][n])) {
            sums[beyond_mm > 0] += extent->cell_counts[axis][n];
            cells[beyond_mm > 0]++;
        }
    }
    return cells[1] > 0 && sums[0] > 0 ? sums[1] / cells[1] / (sums[0] / cells[0]) : NAN;
}
