#include "recon/study/metrics.h"

#include <string.h>

enum {
    CHUNKS = 64 /* fixed, so that the sums do not depend on the threads */
};

/* Where the label is, or would go. */
static int place_of(const int *labels, int count, int label)
{
    int low = 0;

    while (low < count) {
        const int middle = (low + count) / 2;

        if (labels[middle] < label)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

int region_map_find(const struct region_map *map, int label)
{
    const int place = place_of(map->labels, map->count, label);

    return place < map->count && map->labels[place] == label ? place : -1;
}

int region_map_build(const float *labels, int64_t voxels, struct pool *pool, struct region_map *map,
                     struct error *err)
{
    int *found = pool_host(pool, METRICS_MAX_REGIONS, sizeof *found, err);
    uint16_t *index = pool_host(pool, voxels, sizeof *index, err);

    if (!found || !index)
        return -1;
    *map = (struct region_map){index, found, 0};
    for (int64_t i = 0; i < voxels; i++) {
        const float label = labels[i];

        if (label == 0 || (i > 0 && label == labels[i - 1]))
            continue;
        if (!(label > 0 && label <= METRICS_MAX_LABEL && label == floorf(label)))
            return error_input(err,
                               "it holds %g, but labels are whole numbers from 0 to %d; threshold "
                               "probabilities, and resample labels by the nearest neighbour",
                               label, METRICS_MAX_LABEL);
        if (region_map_find(map, (int)label) >= 0)
            continue;
        if (map->count == METRICS_MAX_REGIONS)
            return error_input(err, "it has more than %d labels; is it an image of regions?",
                               METRICS_MAX_REGIONS);

        const int place = place_of(found, map->count, (int)label);
        memmove(found + place + 1, found + place, (size_t)(map->count++ - place) * sizeof *found);
        found[place] = (int)label;
    }
    if (map->count == 0)
        return error_input(err, "it labels no voxel of the image; 0 stands for no region");
#pragma omp parallel for
    for (int64_t i = 0; i < voxels; i++)
        index[i] = labels[i] == 0 ? 0 : (uint16_t)(1 + region_map_find(map, (int)labels[i]));
    return 0;
}

/* Values count from the request's zero. The last five cover the voxels that the reference has. */
struct sums {
    double voxels, value, square, maximum;
    double compared, reference, reference_square, error, error_square;
};

static void add_sums(struct sums *to, const struct sums *from)
{
    if (from->voxels > 0 && (to->voxels == 0 || from->maximum > to->maximum))
        to->maximum = from->maximum;
    to->voxels += from->voxels;
    to->value += from->value;
    to->square += from->square;
    to->compared += from->compared;
    to->reference += from->reference;
    to->reference_square += from->reference_square;
    to->error += from->error;
    to->error_square += from->error_square;
}

static void add_value(struct sums *sums, double value)
{
    if (sums->voxels == 0 || value > sums->maximum)
        sums->maximum = value;
    sums->voxels++;
    sums->value += value;
    sums->square += value * value;
}

/* Into sums[0] for the voxels of no region, then for each region, and last for the inside. */
static void sum_chunk(const struct metrics_request *r, int chunk, struct sums *sums)
{
    for (int64_t i = r->voxels * chunk / CHUNKS; i < r->voxels * (chunk + 1) / CHUNKS; i++) {
        const int row = r->regions.index ? r->regions.index[i] : 0;
        if (row == 0 && !r->reference)
            continue;

        struct sums *own = &sums[row];
        const double value = r->image[i] - r->zero;
        add_value(own, value);
        if (r->inside && r->inside[i])
            add_value(&sums[1 + r->regions.count], value);
        if (!r->reference || isnan(r->reference[i]))
            continue;

        const double reference = r->reference[i] - r->zero, error = value - reference;
        own->compared++;
        own->reference += reference;
        own->reference_square += reference * reference;
        own->error += error;
        own->error_square += error * error;
    }
}

static double ratio(double value, double positive)
{
    return positive > 0 ? value / positive : NAN;
}

static double deviation_of(const struct sums *s)
{
    return sqrt(ratio(fmax(0, s->square - s->value * s->value / s->voxels), s->voxels - 1));
}

static double compared_mean(const struct sums *s)
{
    return ratio(s->reference + s->error, s->compared);
}

static struct region_metrics describe_region(const struct sums *own, const struct sums *background,
                                             int label, double zero)
{
    const double mean = own->value / own->voxels, truth = ratio(own->reference, own->compared);
    const double contrast = ratio(mean, ratio(background->value, background->voxels)) - 1;
    const double compared_contrast = ratio(compared_mean(own), compared_mean(background)) - 1;
    const double true_contrast =
        ratio(truth, ratio(background->reference, background->compared)) - 1;

    return (struct region_metrics){
        .label = label,
        .voxels = (int64_t)own->voxels,
        .mean = mean + zero,
        .deviation = deviation_of(own),
        .maximum = own->maximum + zero,
        .reference_mean = truth + zero,
        .contrast = own == background ? NAN : contrast,
        /* Less than this is the reference's rounding, not a contrast. */
        .contrast_recovery = fabs(true_contrast) > 1e-4 ? compared_contrast / true_contrast : NAN,
    };
}

int metrics_compute(const struct metrics_request *request, struct pool *pool,
                    struct metrics *metrics, struct error *err)
{
    const struct region_map *map = &request->regions;
    const int64_t rows = map->count + 2;
    struct pool scratch = {0};
    struct region_metrics *regions = pool_host(pool, rows, sizeof *regions, err);
    /* A row between the chunks keeps their threads off each other's cache lines. */
    struct sums *sums =
        regions ? pool_host(&scratch, CHUNKS * (rows + 1), sizeof *sums, err) : NULL;
    struct sums all = {0};

    if (!sums)
        return -1;
#pragma omp parallel for schedule(dynamic)
    for (int chunk = 0; chunk < CHUNKS; chunk++)
        sum_chunk(request, chunk, sums + chunk * (rows + 1));
    for (int64_t row = 0; row < rows; row++) {
        for (int chunk = 1; chunk < CHUNKS; chunk++)
            add_sums(&sums[row], &sums[chunk * (rows + 1) + row]);
        if (row <= map->count)
            add_sums(&all, &sums[row]);
    }

    const int place = region_map_find(map, request->background_label);
    const struct sums none = {0}, *background = place < 0 ? &none : &sums[1 + place];
    const struct sums *inside = request->inside ? &sums[rows - 1] : background;
    for (int n = 0; n < map->count; n++)
        regions[n] = describe_region(&sums[1 + n], background, map->labels[n], request->zero);
    *metrics = (struct metrics){
        .rmse = sqrt(ratio(all.error_square, all.compared)),
        .bias = ratio(all.error, all.compared),
        .relative_rmse = sqrt(ratio(all.error_square, all.reference_square)),
        .relative_bias = ratio(all.error, all.reference),
        .reference_cover = request->reference ? all.compared / all.voxels : NAN,
        .noise = ratio(deviation_of(inside), ratio(inside->value, inside->voxels)),
        .regions = regions,
    };
    pool_release(&scratch);
    return 0;
}
