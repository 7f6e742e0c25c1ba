#include "recon/study/final_image.h"

#include "core/filter.h"
#include "core/placement.h"
#include "core/pool.h"
#include "recon/study/final_image_kernels.h"

static bool is_filter(const double fwhm_mm[3])
{
    return fwhm_mm[0] + fwhm_mm[1] + fwhm_mm[2] > 0;
}

static int postfilter(struct backend *backend, const struct grid *grid, const double fwhm_mm[3],
                      const float *image, float *smooth, struct error *err)
{
    struct filter *filter = NULL;
    const bool failed = !smooth || filter_create(backend, grid, fwhm_mm, &filter, err) ||
                        filter_apply(filter, image, smooth, err);

    filter_destroy(filter);
    return failed ? -1 : 0;
}

int postfilter_download(struct backend *backend, const struct grid *grid, const double fwhm_mm[3],
                        const float *image, float *host, struct error *err)
{
    const int64_t voxels = grid_voxels(grid);

    if (!is_filter(fwhm_mm))
        return backend_download(backend, host, image, voxels, sizeof *host, err);

    struct pool pool = {.backend = backend};
    float *smooth =
        BACKEND_IS_CUDA(backend) ? pool_alloc(&pool, voxels, sizeof *smooth, err) : host;
    int rc = postfilter(backend, grid, fwhm_mm, image, smooth, err);

    if (rc == 0 && smooth != host)
        rc = backend_download(backend, host, smooth, voxels, sizeof *host, err);
    pool_release(&pool);
    return rc;
}

static const uint8_t *upload_shown(const struct system_options *image, const struct volume *frame,
                                   struct pool *pool, struct error *err)
{
    const int64_t columns = (int64_t)frame->size[0] * frame->size[1];
    const bool on_side = patient_is_on_side(frame->position);
    uint8_t *shown = pool_host(pool, columns, 1, err);

    for (int64_t n = 0; shown && n < columns; n++) {
        const int place[2] = {(int)(n % frame->size[0]), (int)(n / frame->size[0])};

        shown[n] = system_sees_column(image, place[on_side], place[!on_side]);
    }
    return shown ? pool_upload(pool, shown, columns, 1, err) : NULL;
}

int frame_download(struct backend *backend, struct inset inset, bool masks, const double fwhm_mm[3],
                   const float *whole, const struct volume *frame, struct error *err)
{
    const bool on_side = patient_is_on_side(frame->position);
    const int64_t voxels = volume_voxels(frame), planes = frame->size[2];
    struct pool pool = {.backend = backend};
    struct store_frame_args args = {.strides = {grid_index(inset.grid, !on_side, on_side, 0),
                                                grid_index(inset.grid, on_side, !on_side, 0)},
                                    .size = {frame->size[0], frame->size[1], frame->size[2]}};
    int rc = 0;

    if (is_filter(fwhm_mm)) {
        float *smooth = pool_alloc(&pool, grid_voxels(inset.grid), sizeof *smooth, err);

        rc = postfilter(backend, inset.grid, fwhm_mm, whole, smooth, err);
        whole = smooth;
    }
    if (rc == 0) {
        args.first = whole + inset_first_index(inset);
        args.shown = masks ? upload_shown(inset.image, frame, &pool, err) : NULL;
        args.frame = BACKEND_IS_CUDA(backend) ? pool_alloc(&pool, voxels, sizeof(float), err)
                                              : frame->values;
        rc = pool.failed
                 ? -1
                 : store_frame_run(backend, voxels / planes * divide_up(planes, STORED_PLANES),
                                   &args, err);
    }
    if (rc == 0 && args.frame != frame->values)
        rc = backend_download(backend, frame->values, args.frame, voxels, sizeof(float), err);
    pool_release(&pool);
    return rc;
}

void activity_to_suv(double suv_per_bq_per_ml, float *values, int64_t count)
{
#pragma omp parallel for
    for (int64_t i = 0; i < count; i++)
        values[i] *= (float)suv_per_bq_per_ml;
}

void attenuation_to_hounsfield(double water_per_mm, float *values, int64_t count)
{
#pragma omp parallel for
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)(1000 * (values[i] / water_per_mm - 1));
}

/* A running mean: it leaves a voxel that only one bed sees exactly as that bed has it. */
void blend_add(struct blend *blend, const struct blend_bed *bed)
{
    const int *size = blend->grid.size;
    const int first = max_int(0, -bed->first_plane);
    const int end = min_int(bed->planes, size[2] - bed->first_plane);
    const float share = (float)bed->exposure_share;

#pragma omp parallel for
    for (int64_t column = 0; column < (int64_t)size[0] * size[1]; column++)
        for (int z = first; z < end; z++) {
            const int64_t from = column * bed->planes + z;
            const int64_t to = column * size[2] + bed->first_plane + z;
            const float weight = share * bed->sensitivity[from];

            if (!(weight > 0))
                continue;
            blend->weights[to] += weight;
            blend->image[to] += weight / blend->weights[to] * (bed->image[from] - blend->image[to]);
        }
}

/* The share of the cylinder's diameter and length that is averaged, away from its blurred edges. */
static const double inner_share = 0.7;

struct plane {
    double sum, x_sum, y_sum;
};

/* Frames count by their exposure, as their noise suggests. */
static double mean_of_frames(const struct cylinder_scan *scan, int64_t voxel)
{
    double sum = 0, weights = 0;

    for (int n = 0; n < scan->frame_count; n++) {
        const double weight = scan->frames[n].duration_s > 0 ? scan->frames[n].exposure_s : 0;

        sum += weight * scan->values[n * grid_voxels(&scan->grid) + voxel];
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

static double inner_mean(const struct cylinder_scan *scan, struct plane *planes)
{
    const struct grid *grid = &scan->grid;
    const double radius_mm = inner_share * scan->diameter_mm / 2;
    const int64_t row = grid->size[0], plane_voxels = row * grid->size[1];
    struct plane middle = {0};
    double sum = 0, voxels = 0;
    int first, last;

    for (int64_t i = 0; i < grid_voxels(grid); i++) {
        const double value = mean_of_frames(scan, i);
        const int64_t x = i % row, y = i % plane_voxels / row;
        struct plane *plane = &planes[i / plane_voxels];

        plane->sum += value;
        plane->x_sum += value * (double)x;
        plane->y_sum += value * (double)y;
    }
    find_ends(planes, grid->size[2], &first, &last);

    const int margin = (int)((1 - inner_share) / 2 * (last - first + 1));
    for (int z = first + margin; z <= last - margin; z++)
        middle = (struct plane){middle.sum + planes[z].sum, middle.x_sum + planes[z].x_sum,
                                middle.y_sum + planes[z].y_sum};
    for (int64_t i = (first + margin) * plane_voxels; i < (last - margin + 1) * plane_voxels; i++) {
        const int64_t x = i % row, y = i % plane_voxels / row;

        if (hypot(((double)x - middle.x_sum / middle.sum) * grid->voxel_mm[0],
                  ((double)y - middle.y_sum / middle.sum) * grid->voxel_mm[1]) <= radius_mm) {
            sum += mean_of_frames(scan, i);
            voxels++;
        }
    }
    return voxels > 0 ? sum / voxels : 0;
}

int cylinder_calibrate(const struct cylinder_scan *scan, double bq_per_ml, double used,
                       double *factor, struct error *err)
{
    struct pool pool = {0};
    struct plane *planes = pool_host(&pool, scan->grid.size[2], sizeof *planes, err);

    if (!planes)
        return -1;

    const double mean = inner_mean(scan, planes);
    pool_release(&pool);
    if (!(mean > 0))
        return error_input(err, "the image shows no cylinder");
    *factor = used * bq_per_ml / mean;
    return 0;
}
