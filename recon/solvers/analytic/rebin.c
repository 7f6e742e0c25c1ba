#include "recon/solvers/analytic/rebin.h"

#include "recon/solvers/analytic/rebin_kernels.h"
#include "recon/solvers/analytic/sections.h"

enum {
    BATCH_BYTES = 512 << 20,
    ARRAYS_PER_BIN = 8, /* prompts, three terms, and what those use while they are evaluated */
};

struct rebinning {
    const struct layout *layout;
    struct term *prompts;
    const struct model *model;
    const struct rebin_options *options;
    const struct grid *grid;
    int first_plane, end_plane;
    struct rebin_slice_args to_slices;
    float *means;       /* on the host: [view][tangential][slice] */
    double *offsets_mm; /* [view][tangential]: of each chord from the axis */
    struct pool pool;
};

/* Segments are in order of ring difference, so those that are wanted are neighbours. */
static void choose_planes(struct rebinning *job)
{
    const struct sinogram_shape *shape = &job->layout->shape;
    const int most = job->options->max_ring_difference;

    job->first_plane = shape->planes;
    for (int n = 0; n < shape->segment_count; n++) {
        const struct segment *segment = &shape->segments[n];
        if (segment->min_difference <= most && segment->max_difference >= -most) {
            job->first_plane = min_int(job->first_plane, segment->first_plane);
            job->end_plane = segment->first_plane + segment->planes;
        }
    }
}

static int map_planes(struct rebinning *job, struct error *err)
{
    const struct sinogram_lines *lines = &job->layout->lines;
    const int planes = job->end_plane - job->first_plane, slices = job->grid->size[2];
    struct axial_map map;

    if (planes <= 0)
        return error_input(err, "the sinogram has no ring difference of %d or less",
                           job->options->max_ring_difference);
    double *middle_mm = pool_host(&job->pool, planes, sizeof *middle_mm, err);
    if (!middle_mm)
        return -1;
    for (int n = 0; n < planes; n++) {
        const float *z_mm = lines->plane_mm[job->first_plane + n];
        middle_mm[n] = 0.5 * ((double)z_mm[0] + z_mm[1]);
    }
    if (axial_map_build(job->grid, middle_mm, planes, job->layout->scanner.ring_pitch_mm / 4,
                        &job->pool, &map, err))
        return -1;
    job->to_slices.slices = slices;
    job->to_slices.map.first = pool_upload(&job->pool, map.first, slices + 1, sizeof(int), err);
    job->to_slices.map.members =
        pool_upload(&job->pool, map.members, map.first[slices], sizeof *map.members, err);
    job->to_slices.lines.planes = lines->planes;
    job->to_slices.lines.plane_mm =
        pool_upload(&job->pool, lines->plane_mm, lines->planes, sizeof *lines->plane_mm, err);
    return job->pool.failed ? -1 : 0;
}

static int rebin_views(const struct rebinning *job, struct view_range views, struct pool *scratch,
                       double *counts, struct error *err)
{
    const struct layout *layout = job->layout;
    const struct term_query query = {.views = views};
    const int64_t first_chord = (int64_t)views.first * layout->shape.tangential_bins;
    const int64_t chords = (int64_t)views.count * layout->shape.tangential_bins;
    const int64_t lines = layout_lines(layout, views), means = chords * job->to_slices.slices;
    struct rebin_slice_args slice = job->to_slices;
    struct rebin_correct_args correct = {.tof_bins = term_slices(job->prompts),
                                         .first_plane = job->first_plane,
                                         .end_plane = job->end_plane};
    double sum = 0;

    float *prompts = pool_alloc(scratch, lines * correct.tof_bins, sizeof *prompts, err);
    slice.lines.chord_mm = pool_upload(scratch, layout->lines.chord_mm + first_chord, chords,
                                       sizeof *slice.lines.chord_mm, err);
    slice.lines.integrals = pool_alloc(scratch, lines, sizeof(float), err);
    slice.lines.weights = pool_alloc(scratch, lines, sizeof(float), err);
    slice.means = pool_alloc(scratch, means, sizeof(float), err);
    if (scratch->failed)
        return -1;
    correct.lines = slice.lines;
    correct.prompts = prompts;
    /* The map counts its planes from the first that is wanted. */
    slice.lines.integrals += job->first_plane;
    slice.lines.weights += job->first_plane;
    if (term_views(job->prompts, views, prompts, err) ||
        model_evaluate(job->model, &query, job->options->length_gain, scratch, &correct.model,
                       err) ||
        rebin_correct_run(layout->backend, lines, &correct, &sum, err) ||
        rebin_slice_run(layout->backend, means, &slice, err))
        return -1;
    *counts += sum;
    return backend_download(layout->backend, job->means + first_chord * slice.slices, slice.means,
                            means, sizeof(float), err);
}

int64_t rebin_bytes(const struct sinogram_shape *shape, const struct tof *tof, int views)
{
    const int64_t view_bytes = (int64_t)sizeof(float) * ARRAYS_PER_BIN * shape->tangential_bins *
                               shape->planes * tof_slices(tof);

    return view_bytes * sections_fitting(BATCH_BYTES, view_bytes, views, 1);
}

static int rebin_planes(struct rebinning *job, double *counts, struct error *err)
{
    const struct sinogram_shape *shape = &job->layout->shape;
    const int64_t view_bytes = rebin_bytes(shape, &job->layout->tof, 1);
    const int most =
        sections_fitting(min_int64(BATCH_BYTES, sections_budget_bytes(job->layout->backend)),
                         view_bytes, shape->views, 1);

    *counts = 0;
    job->means =
        pool_host(&job->pool, (int64_t)shape->views * shape->tangential_bins * job->grid->size[2],
                  sizeof(float), err);
    if (!job->means)
        return -1;
    for (int first = 0; first < shape->views; first += most) {
        const struct view_range views = {first, 1, min_int(most, shape->views - first)};
        struct pool scratch = {.backend = job->layout->backend};
        const int status = rebin_views(job, views, &scratch, counts, err);

        pool_release(&scratch);
        if (status || watcher_step(&job->options->watcher, first + views.count, shape->views, err))
            return -1;
    }
    return 0;
}

/* Returns the mean angle of a view's chords, which alternate by half a step. */
static double measure_view(const struct sinogram_lines *lines, int view, double *offsets_mm)
{
    double sum_x = 0, sum_y = 0;

    for (int n = 0; n < lines->tangential_bins; n++) {
        const float *ends = lines->chord_mm[(int64_t)view * lines->tangential_bins + n];
        const double across_x = ends[3] - ends[1], across_y = ends[0] - ends[2];

        offsets_mm[n] = (across_x * ends[0] + across_y * ends[1]) / hypot(across_x, across_y);
        sum_x += across_x;
        sum_y += across_y;
    }
    /* Where a map numbers its crystals anticlockwise, the offsets fall from bin to bin. */
    const double sense = offsets_mm[lines->tangential_bins - 1] < offsets_mm[0] ? -1 : 1;
    for (int n = 0; n < lines->tangential_bins; n++)
        offsets_mm[n] *= sense;
    return atan2(sense * sum_y, sense * sum_x);
}

/* The rays are as far apart as the central chords. */
static int describe_rays(struct rebinning *job, struct pool *pool, struct ct_geometry *geometry,
                         struct ct_orbit *orbit, struct error *err)
{
    const struct sinogram_lines *lines = &job->layout->lines;
    const int bins = lines->tangential_bins;
    struct ct_view *views = pool_host(pool, lines->views, sizeof *views, err);
    double *angles_rad = pool_host(&job->pool, lines->views, sizeof *angles_rad, err);
    double pitch_mm = 0, reach_mm = 0;

    job->offsets_mm = pool_host(&job->pool, (int64_t)lines->views * bins, sizeof(double), err);
    if (!views || job->pool.failed)
        return -1;
    if (bins < 3)
        return error_input(err, "filtered backprojection needs at least 3 tangential bins");
    for (int view = 0; view < lines->views; view++) {
        double *offsets_mm = job->offsets_mm + (int64_t)view * bins;

        angles_rad[view] = measure_view(lines, view, offsets_mm);
        pitch_mm += (offsets_mm[bins / 2 + 1] - offsets_mm[bins / 2 - 1]) / (2 * lines->views);
        for (int n = 0; n < bins; n++)
            reach_mm = fmax(reach_mm, fabs(offsets_mm[n]));
    }
    /* Filtered rows must reach every voxel, also those beyond the last chord. */
    for (int axis = 0; axis < 2; axis++)
        reach_mm = fmax(reach_mm, 0.5 * job->grid->size[axis] * job->grid->voxel_mm[axis]);
    *orbit = (struct ct_orbit){.pixel_mm = {pitch_mm, job->grid->voxel_mm[2]},
                               .axis_column = ceil(reach_mm / pitch_mm),
                               .central_row = -job->grid->origin_mm[2] / job->grid->voxel_mm[2]};
    *geometry = (struct ct_geometry){CT_BEAM_PARALLEL, 2 * (int)orbit->axis_column + 1,
                                     job->grid->size[2], lines->views, views};
    for (int view = 0; view < lines->views; view++)
        views[view] = ct_orbit_view(geometry, orbit, angles_rad[view]);
    return 0;
}

/* Interpolates between each live chord and the next, across any gap. Rays beyond them stay 0. */
static void resample_row(const struct rebinning *job, const struct ct_orbit *orbit, int view,
                         int slice, float *row)
{
    const int bins = job->layout->lines.tangential_bins, slices = job->grid->size[2];
    double before = NAN, value_before = 0;

    for (int64_t chord = (int64_t)view * bins; chord < (int64_t)(view + 1) * bins; chord++) {
        const double here = orbit->axis_column + job->offsets_mm[chord] / orbit->pixel_mm[0];
        const double value = job->means[chord * slices + slice];

        if (isnan(value) || here <= before)
            continue;
        if (!isnan(before))
            for (int ray = (int)ceil(before); ray <= here; ray++)
                row[ray] = (float)(value + (value_before - value) * (here - ray) / (here - before));
        before = here;
        value_before = value;
    }
}

static int resample(struct rebinning *job, struct pool *pool, struct ct_problem *problem,
                    struct error *err)
{
    struct ct_geometry *geometry = &problem->geometry;
    struct ct_orbit orbit;

    if (describe_rays(job, pool, geometry, &orbit, err))
        return -1;
    float *rows =
        pool_host(pool, geometry->view_count * ct_view_pixels(geometry), sizeof *rows, err);
    if (!rows)
        return -1;
#pragma omp parallel for
    for (int view = 0; view < geometry->view_count; view++)
        for (int slice = 0; slice < geometry->rows; slice++)
            resample_row(job, &orbit, view, slice,
                         rows + ((int64_t)view * geometry->rows + slice) * geometry->columns);
    problem->projections = rows;
    return 0;
}

int rebin_sinogram(struct term *prompts, const struct model *model,
                   const struct rebin_options *options, struct pool *pool,
                   struct ct_problem *problem, double *counts, struct error *err)
{
    struct rebinning job = {.layout = prompts->layout,
                            .prompts = prompts,
                            .model = model,
                            .options = options,
                            .grid = &problem->grid,
                            .pool = {.backend = prompts->layout->backend}};

    choose_planes(&job);
    const bool failed = map_planes(&job, err) || rebin_planes(&job, counts, err) ||
                        resample(&job, pool, problem, err);
    pool_release(&job.pool);
    return failed ? -1 : 0;
}
