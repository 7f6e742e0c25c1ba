#include "app/job/calibration.h"

#include "app/report/log.h"

/* The share of the cylinder's diameter and length that is averaged, away from its blurred edges. */
static const double inner_share = 0.7;

int calibration_check(const struct plan *plan, struct error *err)
{
    const struct settings *settings = plan->settings;
    const struct data_settings *data = &settings->data;
    const double *known = &settings->corrections.cylinder.bq_per_ml;

    if (!(*known > 0))
        return 0;
    if (!plan->frames.timed)
        return settings_error(settings, known, err,
                              "the factor needs the scan's duration: data.duration_s, and "
                              "projector.convention = \"physical\"");
    if (!plan->frames.decay_corrected)
        return settings_error(settings, known, err,
                              "the factor needs decay correction; set study.isotope, and leave "
                              "corrections.decay on");
    if (settings->output.suv)
        return settings_error(settings, known, err, "remove output.suv");
    if (data->mu_map.count == 0 && !data->ct.file && !data->acf && !data->multiplicative)
        return settings_error(settings, known, err,
                              "the factor needs attenuation correction; set data.mu_map");
    return 0;
}

struct plane {
    double sum, x_sum, y_sum;
};

/* Frames count by their exposure, as their noise suggests. */
static double mean_of_frames(const struct frames *frames, const struct volume *image, int64_t voxel)
{
    double sum = 0, weights = 0;

    for (int n = 0; n < frames->count; n++) {
        const double weight = frames->items[n].duration_s > 0 ? frames->items[n].exposure_s : 0;

        sum += weight * image->values[n * volume_voxels(image) + voxel];
        weights += weight;
    }
    return weights > 0 ? sum / weights : 0;
}

/* The longest run of planes with more than half the activity of the planes that hold most of it. */
static void find_ends(const struct plane *planes, int count, int *first, int *last)
{
    double sum = 0, squares = 0;

    for (int z = 0; z < count; z++) {
        sum += planes[z].sum;
        squares += planes[z].sum * planes[z].sum;
    }
    *first = 0;
    *last = -1;
    for (int z = 0, start = 0; z < count; z++)
        if (!(planes[z].sum * sum > squares / 2)) {
            start = z + 1;
        } else if (z - start > *last - *first) {
            *first = start;
            *last = z;
        }
}

static double inner_mean(const struct plan *plan, const struct volume *image, struct plane *planes)
{
    const double radius_mm = inner_share * plan->settings->corrections.cylinder.diameter_mm / 2;
    const int64_t row = image->size[0], plane_voxels = row * image->size[1];
    struct plane middle = {0};
    double sum = 0, voxels = 0;
    int first, last;

    for (int64_t i = 0; i < volume_voxels(image); i++) {
        const double value = mean_of_frames(&plan->frames, image, i);
        const int64_t x = i % row, y = i % plane_voxels / row;
        struct plane *plane = &planes[i / plane_voxels];

        plane->sum += value;
        plane->x_sum += value * (double)x;
        plane->y_sum += value * (double)y;
    }
    find_ends(planes, image->size[2], &first, &last);

    const int margin = (int)((1 - inner_share) / 2 * (last - first + 1));
    for (int z = first + margin; z <= last - margin; z++)
        middle = (struct plane){middle.sum + planes[z].sum, middle.x_sum + planes[z].x_sum,
                                middle.y_sum + planes[z].y_sum};
    for (int64_t i = (first + margin) * plane_voxels; i < (last - margin + 1) * plane_voxels; i++) {
        const int64_t x = i % row, y = i % plane_voxels / row;

        if (hypot(((double)x - middle.x_sum / middle.sum) * image->affine[0][0],
                  ((double)y - middle.y_sum / middle.sum) * image->affine[1][1]) <= radius_mm) {
            sum += mean_of_frames(&plan->frames, image, i);
            voxels++;
        }
    }
    return voxels > 0 ? sum / voxels : 0;
}

int calibration_derive(const struct plan *plan, const struct volume *image, json_t *details,
                       struct error *err)
{
    const struct corrections_settings *corrections = &plan->settings->corrections;
    struct pool pool = {0};

    if (!(corrections->cylinder.bq_per_ml > 0))
        return 0;

    struct plane *planes = pool_host(&pool, image->size[2], sizeof *planes, err);
    if (!planes)
        return -1;

    const double mean = inner_mean(plan, image, planes);
    pool_release(&pool);
    if (!(mean > 0))
        return settings_error(plan->settings, &corrections->cylinder.bq_per_ml, err,
                              "the image shows no cylinder");

    const double factor = (corrections->calibration > 0 ? corrections->calibration : 1) *
                          corrections->cylinder.bq_per_ml / mean;
    log_info("the cylinder gives corrections.calibration = %.6g", factor);
    if (json_object_set_new(details, "DerivedCalibration", json_real(factor)))
        return error_failure(err, "out of memory");
    return 0;
}
