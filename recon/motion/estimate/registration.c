#include "recon/motion/estimate/registration.h"

#include "core/filter.h"
#include "core/pool.h"
#include "core/vector.h"
#include "recon/motion/estimate/cholesky.h"
#include "recon/motion/estimate/registration_kernels.h"

#include <string.h>

enum {
    MOST_UNKNOWNS = MATCH_FRAME,
    MOST_STEPS = 30,
};

static const double detail_fwhm_mm = 6, outline_fwhm_mm = 16;
/* The weight rises from 0 to 1 between these distances from where an image ends. */
static const double fade_mm[2] = {6, 18};
/* A fit that leaves a frame's detail less like the reference's, or less sure, has found nothing. */
static const double least_correlation = 0.2, largest_error_mm = 3;

struct registration {
    struct match_planes_args match;
    double centre_mm[3];
    int64_t voxels, cells;
    struct filter *detail_filter, *outline_filter;
    float *mask, *detail_mask, *outline_mask;
    struct cell_moments *moments, *host_moments;
    /* Summed over the probes: how much of a known move a step takes back, with angles as arcs. */
    double response[POSE_PARAMETERS][POSE_PARAMETERS];
    int probes;
    struct symmetry held;
    struct pool pool;
};

static double fade(double distance_mm)
{
    return fmin(fmax((distance_mm - fade_mm[0]) / (fade_mm[1] - fade_mm[0]), 0), 1);
}

/* The planes that have a fair share of the best one's sensitivity. */
static void find_seen_planes(const struct grid *grid, const float *sensitivity, int *first,
                             int *end)
{
    const float *column = sensitivity + grid_index(grid, grid->size[0] / 2, grid->size[1] / 2, 0);
    float largest = 0;

    for (int z = 0; z < grid->size[2]; z++)
        largest = fmaxf(largest, column[z]);
    *first = 0;
    *end = grid->size[2];
    while (*first < *end - 1 && column[*first] < 0.03f * largest)
        ++*first;
    while (*first < *end - 1 && column[*end - 1] < 0.03f * largest)
        --*end;
}

/* Turns a host copy of the smoothed sensitivity into the weights, and fills the mask. */
static void weigh_voxels(const struct grid *grid, const float *sensitivity, float *weights,
                         float *mask)
{
    int first[3] = {0}, end[3] = {grid->size[0], grid->size[1]};
    float largest = 0;

    find_seen_planes(grid, sensitivity, &first[2], &end[2]);
    for (int64_t i = 0; i < grid_voxels(grid); i++)
        largest = fmaxf(largest, weights[i]);
    for (int64_t i = 0; i < grid_voxels(grid); i++) {
        int voxel[3];

        grid_voxel(grid, i, voxel);

        double weight = 1;
        for (int axis = 0; axis < 3; axis++)
            weight *= fade((double)min_int(voxel[axis] - first[axis], end[axis] - 1 - voxel[axis]) *
                           grid->voxel_mm[axis]);
        mask[i] = sensitivity[i] > 0 && voxel[2] >= first[2] && voxel[2] < end[2];
        weights[i] = mask[i] > 0 ? weights[i] * (float)weight / largest : 0;
    }
}

static int prepare_weights(struct registration *r, const float *sensitivity, struct error *err)
{
    struct backend *backend = r->pool.backend;
    float *weight = r->match.frame.weight;
    struct pool host = {0};
    float *own = pool_host(&host, r->voxels, sizeof *own, err);
    float *weights = pool_host(&host, r->voxels, sizeof *weights, err);
    float *mask = pool_host(&host, r->voxels, sizeof *mask, err);
    bool failed = host.failed || filter_apply(r->outline_filter, sensitivity, weight, err) ||
                  backend_download(backend, own, sensitivity, r->voxels, sizeof *own, err) ||
                  backend_download(backend, weights, weight, r->voxels, sizeof *weights, err);

    if (!failed)
        weigh_voxels(&r->match.grid, own, weights, mask);
    failed = failed || backend_upload(backend, weight, weights, r->voxels, sizeof *weights, err) ||
             backend_upload(backend, r->mask, mask, r->voxels, sizeof *mask, err) ||
             filter_apply(r->detail_filter, r->mask, r->detail_mask, err) ||
             filter_apply(r->outline_filter, r->mask, r->outline_mask, err);
    pool_release(&host);
    return failed ? -1 : 0;
}

static int create_filter(struct registration *r, double fwhm_mm, struct filter **filter,
                         struct error *err)
{
    return filter_create(r->pool.backend, &r->match.grid, (double[]){fwhm_mm, fwhm_mm, fwhm_mm},
                         filter, err);
}

static int allocate(struct registration *r, struct error *err)
{
    struct match_planes_args *match = &r->match;
    float **images[] = {&match->frame.outline,
                        &match->frame.detail,
                        &match->frame.weight,
                        &match->reference.outline,
                        &match->reference.detail,
                        &match->reference.weight,
                        &r->mask,
                        &r->detail_mask,
                        &r->outline_mask};

    for (int axis = 0; axis < 3; axis++) {
        match->cells[axis] = (int)divide_up(max_int(1, match->grid.size[axis] - 2), MATCH_CELL);
        match->centre_mm[axis] = (float)r->centre_mm[axis];
        r->cells *= match->cells[axis];
    }
    for (int n = 0; n < COUNT_OF(images); n++)
        *images[n] = pool_alloc(&r->pool, r->voxels, sizeof(float), err);
    match->moments =
        pool_alloc(&r->pool, r->cells * MATCH_CELL * MATCH_MOMENTS, sizeof(float), err);
    r->moments = pool_alloc(&r->pool, r->cells, sizeof *r->moments, err);
    r->host_moments = pool_host(&r->pool, r->cells, sizeof *r->moments, err);
    if (r->pool.failed || create_filter(r, detail_fwhm_mm, &r->detail_filter, err))
        return -1;
    return create_filter(r, outline_fwhm_mm, &r->outline_filter, err);
}

int registration_create(struct backend *backend, const struct grid *grid, const float *sensitivity,
                        const double centre_mm[3], struct registration **out, struct error *err)
{
    struct registration *r = OBJECT_CREATE(
        err, struct registration, .match.grid = *grid, .voxels = grid_voxels(grid), .cells = 1,
        .centre_mm = {centre_mm[0], centre_mm[1], centre_mm[2]}, .pool.backend = backend);

    if (!r || allocate(r, err) || prepare_weights(r, sensitivity, err)) {
        registration_destroy(r);
        return -1;
    }
    *out = r;
    return 0;
}

void registration_destroy(struct registration *r)
{
    if (!r)
        return;
    filter_destroy(r->detail_filter);
    filter_destroy(r->outline_filter);
    OBJECT_DESTROY(r);
}

int registration_load(struct registration *r, const float *image, struct error *err)
{
    struct backend *backend = r->pool.backend;
    const struct match_images *frame = &r->match.frame;
    double sum = 0, squares = 0;

    if (backend_upload(backend, frame->detail, image, r->voxels, sizeof *image, err) ||
        vector_multiply(backend, r->voxels, frame->detail, r->mask, err) ||
        filter_apply(r->outline_filter, frame->detail, frame->outline, err) ||
        filter_apply(r->detail_filter, frame->detail, frame->detail, err))
        return -1;
    if (vector_sum(backend, r->voxels, frame->outline, &sum, err) ||
        vector_dot(backend, r->voxels, frame->outline, frame->outline, &squares, err))
        return -1;

    /* Each voxel counts by its own value, so that this is the level of the head, not of the air. */
    const struct make_features_args args = {r->detail_mask, r->outline_mask,
                                            squares > 0 ? (float)(sum / squares) : 0, frame->detail,
                                            frame->outline};
    return make_features_run(backend, r->voxels, &args, err);
}

int registration_remember(struct registration *r, const struct pose *pose, double share,
                          double kept, struct error *err)
{
    const struct remember_frame_args args = {r->match.grid,     r->match.frame, r->match.reference,
                                             pose_rigid(*pose), (float)share,   (float)kept};

    return remember_frame_run(r->pool.backend, r->voxels, &args, err);
}

/* One step of Gauss and Newton. */
struct regression {
    double factor[MOST_UNKNOWNS * MOST_UNKNOWNS]; /* of the normal equations */
    double coefficients[MOST_UNKNOWNS];
    double gain; /* from the reference to the frame */
    double correlation;
    int unknowns;
    bool is_solved;
};

static void compare_levels(const struct registration *r, struct regression *fit)
{
    double weight = 0, sums[2] = {0}, squares[2] = {0}, product = 0, spread[2];

    for (const struct cell_moments *cell = r->host_moments; cell < r->host_moments + r->cells;
         cell++) {
        weight += cell->weight;
        product += cell->product;
        for (int n = 0; n < 2; n++) {
            sums[n] += cell->sums[n];
            squares[n] += cell->squares[n];
        }
    }
    for (int n = 0; n < 2; n++)
        spread[n] = sqrt(squares[n] - sums[n] * sums[n] / weight);
    fit->correlation = (product - sums[0] * sums[1] / weight) / (spread[0] * spread[1]);
    /* Far from the answer the fitted gain is small, and would make the step too long. */
    fit->gain = fmax(fit->correlation, 0.4) * spread[1] / spread[0];
}

static struct regression solve(const struct registration *r)
{
    const int n = r->match.takes_detail ? MATCH_REFERENCE : MOST_UNKNOWNS;
    struct regression fit = {.unknowns = n};
    double sums[MATCH_MOMENTS] = {0};

    for (const struct cell_moments *cell = r->host_moments; cell < r->host_moments + r->cells;
         cell++)
        for (int k = 0; k < MATCH_MOMENTS && cell->weight > 0; k++)
            sums[k] += cell->fitted[k];
    for (int row = 0; row < n; row++) {
        fit.coefficients[row] = sums[moment_index(MATCH_FRAME, row)];
        for (int column = 0; column < n; column++)
            fit.factor[row * n + column] = sums[moment_index(row, column)];
    }
    if (!cholesky_factor(n, fit.factor))
        return fit;
    cholesky_solve(n, fit.factor, fit.coefficients);
    compare_levels(r, &fit);
    fit.is_solved = fit.gain > 0 && isfinite(fit.gain);
    return fit;
}

static int regress(struct registration *r, const struct pose *pose, struct regression *fit,
                   struct error *err)
{
    struct backend *backend = r->pool.backend;
    const struct match_cells_args args = {r->match.moments, r->match.takes_detail, r->moments};

    r->match.to_frame = pose_rigid(*pose);
    if (match_planes_run(backend, r->cells * MATCH_CELL, &r->match, err) ||
        match_cells_run(backend, r->cells, &args, err) ||
        backend_download(backend, r->host_moments, r->moments, r->cells, sizeof *r->moments, err))
        return -1;
    *fit = solve(r);
    return 0;
}

static int descend(struct registration *r, bool takes_detail, struct pose *pose,
                   struct regression *fit, struct error *err)
{
    const double longest_mm = takes_detail ? 3 : 10, settled_mm = takes_detail ? 0.05 : 0.7;
    double length_mm = INFINITY;

    r->match.takes_detail = takes_detail;
    for (int n = 0; n < MOST_STEPS && length_mm > settled_mm; n++) {
        double step[POSE_PARAMETERS], squares_mm2 = 0;

        if (regress(r, pose, fit, err))
            return -1;
        if (!fit->is_solved)
            return 0;
        for (int k = 0; k < POSE_PARAMETERS; k++)
            step[k] = fit->coefficients[k] / fit->gain;
        symmetry_hold(&r->held, step);
        for (int k = 0; k < POSE_PARAMETERS; k++)
            squares_mm2 += pow(step[k] * pose_mm_per_unit(k), 2);
        length_mm = sqrt(squares_mm2);
        for (int k = 0; k < POSE_PARAMETERS && length_mm > longest_mm; k++)
            step[k] *= longest_mm / length_mm;
        *pose = pose_compose(*pose, pose_of_parameters(step, r->centre_mm));
    }
    return 0;
}

/* The sandwich estimate: each cell's own pull on the pose is an independent sample of the noise. */
static void estimate_covariance(const struct registration *r, const struct regression *fit,
                                double covariance[POSE_PARAMETERS][POSE_PARAMETERS])
{
    for (int64_t cell = 0; cell < r->cells; cell++) {
        const float *moments = r->host_moments[cell].fitted;
        double pull[MOST_UNKNOWNS] = {0};

        if (r->host_moments[cell].weight == 0)
            continue;
        for (int row = 0; row < fit->unknowns; row++) {
            pull[row] = moments[moment_index(MATCH_FRAME, row)];
            for (int column = 0; column < fit->unknowns; column++)
                pull[row] -= moments[moment_index(row, column)] * fit->coefficients[column];
        }
        cholesky_solve(fit->unknowns, fit->factor, pull);
        for (int row = 0; row < POSE_PARAMETERS; row++)
            for (int column = 0; column < POSE_PARAMETERS; column++)
                covariance[row][column] += pull[row] * pull[column] / (fit->gain * fit->gain);
    }
}

/* An outline is nearly round, and may turn a pose that was right. So the detail has the say. */
static int follow_outline(struct registration *r, struct pose *pose, struct error *err)
{
    struct pose found = *pose;
    struct regression before, after;

    if (descend(r, false, &found, &after, err))
        return -1;
    r->match.takes_detail = true;
    if (regress(r, pose, &before, err) || regress(r, &found, &after, err))
        return -1;
    if (after.correlation > before.correlation)
        *pose = found;
    return 0;
}

double registered_variance_mm2(const struct registered *fit)
{
    double sum = 0;

    for (int k = 0; k < POSE_PARAMETERS; k++)
        sum += fit->covariance[k][k] * pose_mm_per_unit(k) * pose_mm_per_unit(k);
    return sum;
}

int registration_fit(struct registration *r, bool is_near, struct registered *fit,
                     struct error *err)
{
    struct regression last = {0};

    if ((!is_near && follow_outline(r, &fit->pose, err)) ||
        descend(r, true, &fit->pose, &last, err))
        return -1;
    memset(fit->covariance, 0, sizeof fit->covariance);
    if (last.is_solved)
        estimate_covariance(r, &last, fit->covariance);
    fit->correlation = last.is_solved ? last.correlation : 0;
    fit->is_good = last.is_solved && last.correlation >= least_correlation &&
                   registered_variance_mm2(fit) <= largest_error_mm * largest_error_mm;
    return 0;
}

int registration_probe(struct registration *r, const struct pose *pose, struct error *err)
{
    const double move_mm = 1.5;
    struct regression rest, moved[POSE_PARAMETERS];

    r->match.takes_detail = true;
    if (regress(r, pose, &rest, err))
        return -1;
    for (int k = 0; k < POSE_PARAMETERS; k++) {
        double move[POSE_PARAMETERS] = {0};

        move[k] = move_mm / pose_mm_per_unit(k);

        const struct pose near = pose_compose(*pose, pose_of_parameters(move, r->centre_mm));
        if (regress(r, &near, &moved[k], err))
            return -1;
        if (!rest.is_solved || !moved[k].is_solved)
            return 0;
    }
    for (int row = 0; row < POSE_PARAMETERS; row++)
        for (int k = 0; k < POSE_PARAMETERS; k++)
            r->response[row][k] += (rest.coefficients[row] - moved[k].coefficients[row]) *
                                   pose_mm_per_unit(row) / (rest.gain * move_mm);
    r->probes++;
    return 0;
}

/* A move that the frames do not show at all still gets a finite error. */
static bool invert_response(const struct registration *r,
                            double inverse[POSE_PARAMETERS][POSE_PARAMETERS])
{
    enum {
        N = POSE_PARAMETERS
    };
    const double least = 0.05;
    double response[N][N], normal[N * N] = {0};

    for (int n = 0; n < N * N; n++)
        response[n / N][n % N] =
            (1 - least) * r->response[n / N][n % N] / r->probes + (n / N == n % N) * least;
    for (int n = 0; n < N * N; n++)
        for (int k = 0; k < N; k++)
            normal[n] += response[k][n / N] * response[k][n % N];
    if (!cholesky_factor(N, normal))
        return false;
    for (int column = 0; column < N; column++) {
        cholesky_solve(N, normal, response[column]);
        for (int row = 0; row < N; row++)
            inverse[row][column] =
                response[column][row] * pose_mm_per_unit(column) / pose_mm_per_unit(row);
    }
    return true;
}

void registration_widen(const struct registration *r,
                        double covariance[POSE_PARAMETERS][POSE_PARAMETERS])
{
    double inverse[POSE_PARAMETERS][POSE_PARAMETERS];

    if (r->probes == 0 || !invert_response(r, inverse))
        return;
    /* Each round multiplies from the left, and transposes. */
    for (int round = 0; round < 2; round++) {
        double product[POSE_PARAMETERS][POSE_PARAMETERS] = {0};

        for (int row = 0; row < POSE_PARAMETERS; row++)
            for (int column = 0; column < POSE_PARAMETERS; column++)
                for (int k = 0; k < POSE_PARAMETERS; k++)
                    product[column][row] += inverse[row][k] * covariance[k][column];
        memcpy(covariance, product, sizeof product);
    }
    symmetry_hold_covariance(&r->held, covariance);
}

void registration_hold(struct registration *r, const struct symmetry *symmetry)
{
    r->held = *symmetry;
}
