#include "recon/corrections/scatter/scatter.h"

#include "recon/corrections/scatter/single_scatter.h"
#include "recon/corrections/scatter/tails.h"
#include "recon/corrections/scatter/term.h"
#include "recon/corrections/view_chunks.h"

#include <stdlib.h>
#include <string.h>

/* The prior of the tail fit. Multiple scatter and activity outside the field of view change the
 * scale by about scale_spread overall, and by about axial_spread along the axis. */
static const double scale_spread = 0.3, axial_spread = 0.15;
/* A larger scale means true pairs in the tails, as when the mu-map is truncated or misplaced. */
static const double scale_limit = 3;
/* The tails usually hold at least this share of the single scatter. They hold less if the activity
 * lies deep in the body. Their counts are then mostly multiple scatter, so a scale that is fitted
 * to them is wrong for the other lines. */
static const double min_tail_share = 0.05;

struct scatter {
    const struct layout *layout;
    struct coarse_detectors detectors;
    struct single_scatter *simulation;
    struct scatter_tails *tails;
    struct term *counts;     /* the simulation, times the efficiency */
    struct term *lines;      /* without the efficiency, and summed over TOF bins */
    struct term *efficiency; /* borrowed */
    double scale, estimated_counts;
    struct plane_counts *prompts, *background, *simulated;
    float *gains; /* for each sum of two coarse rings */
    struct pool pool;
};

static int prepare(struct scatter *scatter, const struct mu_map *maps, int map_count, int points,
                   struct error *err)
{
    const struct layout *layout = scatter->layout;
    const struct coarse_detectors *detectors = &scatter->detectors;
    struct pool host = {0}, *pool = &scatter->pool;
    struct scatter_medium medium;

    scatter->prompts = pool_host(pool, layout->shape.planes, sizeof(struct plane_counts), err);
    scatter->background = pool_host(pool, layout->shape.planes, sizeof(struct plane_counts), err);
    scatter->simulated = pool_host(pool, layout->shape.planes, sizeof(struct plane_counts), err);
    scatter->gains = pool_host(pool, 2 * detectors->rings - 1, sizeof *scatter->gains, err);
    if (pool->failed)
        return -1;

    int rc = scatter_medium_build(maps, map_count, detectors->radius_mm, detectors->half_length_mm,
                                  points, &host, &medium, err);
    if (rc == 0)
        rc = single_scatter_create(layout, detectors, &medium, &scatter->simulation, err);
    if (rc == 0)
        rc = scatter_tails_create(layout, &medium, &scatter->tails, err);
    pool_release(&host);
    if (rc || scatter_term_create(layout, single_scatter_bins(scatter->simulation),
                                  &scatter->counts, err))
        return -1;
    return scatter_term_create(layout, single_scatter_lines(scatter->simulation), &scatter->lines,
                               err);
}

int scatter_create(const struct layout *layout, const struct mu_map *maps, int map_count,
                   struct scatter_sampling sampling, struct scatter **out, struct error *err)
{
    if (!layout_has_sinograms(layout))
        return error_input(err, "scatter cannot be simulated for a scanner that is a table of "
                                "crystals; give it as data.background");
    struct scatter *scatter = calloc(1, sizeof *scatter);
    if (!scatter)
        return error_failure(err, "out of memory");
    if (sampling.detectors_per_ring == 0)
        sampling.detectors_per_ring = SCATTER_DETECTORS_PER_RING;
    if (sampling.points == 0)
        sampling.points = SCATTER_POINTS;
    scatter->layout = layout;
    scatter->scale = 1;
    scatter->detectors = coarse_detectors_of(layout, sampling.detectors_per_ring);
    if (prepare(scatter, maps, map_count, sampling.points, err)) {
        scatter_destroy(scatter);
        return -1;
    }
    *out = scatter;
    return 0;
}

void scatter_destroy(struct scatter *scatter)
{
    if (!scatter)
        return;
    term_destroy(scatter->counts);
    term_destroy(scatter->lines);
    scatter_tails_destroy(scatter->tails);
    single_scatter_destroy(scatter->simulation);
    pool_release(&scatter->pool);
    free(scatter);
}

static int64_t chunk_bytes(const struct sinogram_shape *shape, int slices)
{
    const int64_t view_values = (int64_t)shape->tangential_bins * shape->planes * slices;

    return min_int64(view_values * shape->views, VIEW_CHUNK_VALUES + view_values) *
           (int64_t)sizeof(float);
}

struct scatter_memory scatter_memory(const struct scanner *scanner,
                                     const struct sinogram_shape *shape, const struct tof *tof,
                                     bool tof_efficiency)
{
    const int positions = SCATTER_DETECTORS_PER_RING, slices = tof_slices(tof);
    const int64_t detectors = (int64_t)positions * coarse_ring_count(scanner, positions);
    /* Cells that the body's surface cuts give extra points, so allow half as many again. */
    const int points = SCATTER_POINTS * 3 / 2;
    const int64_t efficiencies = chunk_bytes(shape, tof_efficiency ? slices : 1);

    /* The tails' sums need the summed term, the outline, and the efficiency with a part of it. */
    return (struct scatter_memory){
        single_scatter_bytes(detectors, points, scanner->radius_mm, tof) + efficiencies,
        chunk_bytes(shape, slices) + chunk_bytes(shape, 1) + 2 * efficiencies +
            scatter_tails_sums_bytes(shape->planes, 2)};
}

static void clear_planes(const struct scatter *scatter, struct plane_counts *planes)
{
    memset(planes, 0, (size_t)scatter->layout->shape.planes * sizeof *planes);
}

int scatter_begin_frame(struct scatter *scatter, const struct scatter_frame *frame,
                        struct error *err)
{
    struct tail_request requests[2];
    int count = 0;

    clear_planes(scatter, scatter->prompts);
    clear_planes(scatter, scatter->background);
    scatter->efficiency = frame->efficiency;
    scatter->scale = frame->scale > 0 ? frame->scale : 1;
    scatter->estimated_counts = 0;
    if (single_scatter_clear(scatter->simulation, err) ||
        scatter_term_set_efficiency(scatter->counts, frame->efficiency, err))
        return -1;
    if (frame->prompts)
        requests[count++] = (struct tail_request){frame->prompts, false, scatter->prompts};
    if (frame->background)
        requests[count++] = (struct tail_request){frame->background, false, scatter->background};
    return count > 0 ? scatter_tails_sum(scatter->tails, frame->efficiency, requests, count, err)
                     : 0;
}

int scatter_add_prompts(struct scatter *scatter, struct event_span span, struct error *err)
{
    return scatter_tails_count(scatter->tails, scatter->efficiency, span, scatter->prompts, err);
}

double scatter_prompts(const struct scatter *scatter)
{
    double sum = 0;

    for (int plane = 0; plane < scatter->layout->shape.planes; plane++)
        sum += scatter->prompts[plane].all;
    return sum;
}

struct term *scatter_counts(struct scatter *scatter)
{
    return scatter->counts;
}

int scatter_simulate(struct scatter *scatter, const struct grid *grid, const float *image,
                     struct error *err)
{
    return single_scatter_simulate(scatter->simulation, grid, image, (float)scatter->scale, err);
}

/* Where a plane's middle lies, as the sum of its two coarse rings. */
static double ring_sum_of_plane(const struct scatter *scatter, int plane)
{
    const float *z_mm = scatter->layout->lines.plane_mm[plane];

    return coarse_ring_at(&scatter->detectors, z_mm[0]) +
           coarse_ring_at(&scatter->detectors, z_mm[1]);
}

struct evidence {
    struct plane_counts prompts, background, simulated;
};

static void add_counts(struct plane_counts *sum, double weight, struct plane_counts counts)
{
    sum->all += weight * counts.all;
    sum->tails += weight * counts.tails;
}

/* Sums the planes with weights that fall linearly to 0 at `reach` from a ring sum. */
static struct evidence evidence_near(const struct scatter *scatter, int ring_sum, double reach)
{
    struct evidence sum = {{0, 0}, {0, 0}, {0, 0}};

    for (int plane = 0; plane < scatter->layout->shape.planes; plane++) {
        const double weight =
            fmax(1 - fabs(ring_sum_of_plane(scatter, plane) - ring_sum) / reach, 0);

        add_counts(&sum.prompts, weight, scatter->prompts[plane]);
        add_counts(&sum.background, weight, scatter->background[plane]);
        add_counts(&sum.simulated, weight, scatter->simulated[plane]);
    }
    return sum;
}

/* Averages the scale that the tails give and a prior scale, weighted by their inverse variances.
 * The background's variance counts twice, because it is itself estimated from counts. */
static double weigh_tails(const struct evidence *evidence, double prior, double spread,
                          double *tail_weight)
{
    const double simulated = evidence->simulated.tails, background = evidence->background.tails;
    const double signal = pow(spread * prior * simulated, 2);
    const double noise = fmax(evidence->prompts.tails, prior * simulated + background) + background;
    const double trust = fmin(simulated / evidence->simulated.all / min_tail_share, 1);

    *tail_weight = signal > 0 ? trust * trust * signal / (signal + noise) : 0;
    if (*tail_weight == 0)
        return prior;
    return prior + *tail_weight * ((evidence->prompts.tails - background) / simulated - prior);
}

/* Returns the scale that makes the trues and the scatter sum to the measured counts. If the last
 * scatter estimate was too small, the image is too bright and the scatter simulated from it too
 * large. Without this scale, the estimates would oscillate and diverge once half of the counts are
 * scatter. It tends to 1 as they converge. */
static double physical_scale(double net, double estimated, double simulated)
{
    const double trues = net - estimated;

    return net > 0 && trues > 0 ? net / (trues + simulated) : 1;
}

static struct scatter_fit fit_gains(struct scatter *scatter)
{
    const int ring_sums = 2 * scatter->detectors.rings - 1;
    const struct evidence whole = evidence_near(scatter, 0, INFINITY);
    const double net = whole.prompts.all - whole.background.all;
    const double prior = physical_scale(net, scatter->estimated_counts, whole.simulated.all);
    struct scatter_fit fit = {0};
    const double wanted = weigh_tails(&whole, prior, scale_spread, &fit.tail_weight);
    const double scale = fmin(fmax(wanted, 0), scale_limit);

    fit.limited = wanted > scale_limit;
    for (int n = 0; n < ring_sums; n++) {
        const struct evidence local = evidence_near(scatter, n, 2);
        double weight;

        scatter->gains[n] =
            (float)fmin(fmax(weigh_tails(&local, scale, axial_spread, &weight), 0), scale_limit);
        fit.counts += scatter->gains[n] * evidence_near(scatter, n, 1).simulated.all;
    }
    fit.scale = whole.simulated.all > 0 ? fit.counts / whole.simulated.all : scale;
    fit.fraction = net > 0 ? fit.counts / net : 0;
    return fit;
}

int scatter_update(struct scatter *scatter, const struct grid *grid, const float *image,
                   struct scatter_fit *fit, struct error *err)
{
    const struct tail_request request = {scatter->lines, true, scatter->simulated};

    clear_planes(scatter, scatter->simulated);
    if (scatter_simulate(scatter, grid, image, err) ||
        scatter_tails_sum(scatter->tails, scatter->efficiency, &request, 1, err))
        return -1;
    *fit = fit_gains(scatter);
    scatter->estimated_counts = fit->counts;
    return single_scatter_scale(scatter->simulation, scatter->gains, err);
}
