#include "recon/corrections/scatter/body_end.h"

#include "core/sort.h"
#include "recon/corrections/scatter/neighbourhood.h"

enum {
    AVERAGED_PLANES = 4
};

/* Activity is hot in so far as it exceeds this many medians. Noise rarely does. */
static const float usual_medians = 1.5f;

struct end_planes {
    const struct known_planes *known;
    int last, direction, count; /* as many as are known in a row */
    int64_t columns;
};

static int64_t index_of(const struct end_planes *planes, int64_t column, int inwards)
{
    return column * planes->known->grid.size[2] + planes->last -
           (int64_t)inwards * planes->direction;
}

/* Gives the smoothed matter, and the activity for a density of 1. Where the planes hold no matter,
 * that is their mean. */
static void average(const struct end_planes *planes, float *per_matter, float *matter,
                    float *scratch)
{
    const struct known_planes *known = planes->known;
    const struct grid flat = {.size = {known->grid.size[0], known->grid.size[1], 1}};
    const int count = min_int(planes->count, AVERAGED_PLANES);
    const float little = 0.003f; /* matter */
    double activity_sum = 0, matter_sum = little;

    for (int64_t column = 0; column < planes->columns; column++) {
        per_matter[column] = matter[column] = 0;
        for (int n = 0; n < count; n++) {
            per_matter[column] += known->activity[index_of(planes, column, n)] / (float)count;
            matter[column] += known->matter[index_of(planes, column, n)] / (float)count;
        }
        activity_sum += per_matter[column];
        matter_sum += matter[column];
    }
    for (int pass = 0; pass < 2; pass++) {
        combine_around(&flat, 2, MEAN, per_matter, scratch);
        combine_around(&flat, 2, MEAN, matter, scratch);
    }
    for (int64_t column = 0; column < planes->columns; column++)
        per_matter[column] = (per_matter[column] + little * (float)(activity_sum / matter_sum)) /
                             (matter[column] + little);
}

/* Infinite without tissue. */
static float median_in_tissue(int64_t columns, const float *per_matter, const float *matter,
                              float *scratch)
{
    size_t count = 0;

    for (int64_t column = 0; column < columns; column++)
        if (matter[column] > 0.15f)
            scratch[count++] = per_matter[column];
    sort_floats(scratch, count);
    return count > 0 ? scratch[count / 2] : INFINITY;
}

/* What a plane holds beyond the even part, in the hot columns. */
static double hot_sum(const struct end_planes *planes, const struct body_end *end, int inwards)
{
    double sum = 0;

    for (int64_t column = 0; column < planes->columns; column++) {
        const int64_t i = index_of(planes, column, inwards);

        if (end->hot[column] > 0)
            sum += planes->known->activity[i] - end->even[column] * planes->known->matter[i];
    }
    return fmax(sum, 0);
}

/* The organ is a ball, unless it has already gone on for longer than it is wide. */
static void fit_parabola(const struct end_planes *planes, const float *matter, struct body_end *end)
{
    const float *voxel_mm = planes->known->grid.voxel_mm;
    double sum = 0, squares = 0;

    for (int64_t column = 0; column < planes->columns; column++) {
        sum += end->hot[column] * matter[column];
        squares += pow(end->hot[column] * matter[column], 2);
    }
    end->level = end->slope = 0;
    end->reach = 1;
    if (!(squares > 0))
        return;

    /* The smoothing has widened the section by the area of its own kernel. */
    const double kernel_voxels = 18, section_voxels = fmax(sum * sum / squares - kernel_voxels, 1);
    const double radius = sqrt(section_voxels * voxel_mm[0] * voxel_mm[1] / M_PI) / voxel_mm[2];
    const double outer = hot_sum(planes, end, 0);
    const double inner = hot_sum(planes, end, planes->count > 1), middle = (outer + inner) / 2;
    int length = 0;
    while (length < planes->count && hot_sum(planes, end, length) > middle / 2)
        length++;
    end->reach = (float)fmax(radius, length - 2 * radius);
    end->level = (float)(middle / sum);
    /* A ball that grew faster would have over twice this section. */
    end->slope = (float)(fmin(outer - inner, 2 * middle / end->reach) / sum);
}

void body_end_describe(const struct known_planes *known, int last, int direction, float *scratch,
                       struct body_end *end)
{
    struct end_planes planes = {known, last, direction, 0,
                                (int64_t)known->grid.size[0] * known->grid.size[1]};
    float *matter = scratch + planes.columns;

    for (int z = last; z >= 0 && z < known->grid.size[2] && known->is_known[z]; z -= direction)
        planes.count++;
    average(&planes, end->even, matter, scratch);

    const float usual =
        usual_medians * median_in_tissue(planes.columns, end->even, matter, scratch);
    for (int64_t column = 0; column < planes.columns; column++) {
        end->hot[column] = fmaxf(end->even[column] - usual, 0);
        end->even[column] = fminf(end->even[column], usual);
    }
    fit_parabola(&planes, matter, end);
}

float body_end_hot_gain(const struct body_end *end, int planes)
{
    /* The level and the slope are those between the last two planes. */
    const float way = (float)planes + 0.5f;

    return fmaxf(end->level * (1 - way * way / (end->reach * end->reach)) + end->slope * way, 0);
}
