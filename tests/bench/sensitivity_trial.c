#include "tests/bench/sensitivity_trial.h"

#include "core/random.h"
#include "recon/corrections/attenuation.h"
#include "recon/corrections/pair_product.h"
#include "recon/data/sensitivity.h"
#include "recon/data/sensitivity_compressed.h"
#include "recon/model/composite_term.h"

struct sensitivity_trial {
    struct sensitivity_setup setup;
    struct layout *layout;
    struct system *system;
    struct term *parts[3], *factor;
    struct sensitivity *exact;
    float *compressed;
    struct pool pool;
};

/* An ellipse off the axis, which leaves the scanner at one end and stops short of the other.
 * `place` gets the voxel's position in half-widths of the body. */
static bool in_body(const struct sensitivity_setup *setup, const struct grid *grid, int64_t i,
                    float place[3])
{
    const struct scanner *scanner = &setup->scanner;
    const double half_mm[3] = {0.55 * scanner->radius_mm, 0.4 * scanner->radius_mm,
                               scanner->rings * scanner->ring_pitch_mm / 2};
    int voxel[3];

    grid_voxel(grid, i, voxel);
    for (int axis = 0; axis < 3; axis++)
        place[axis] = (float)(grid_position_mm(grid, axis, voxel[axis]) / half_mm[axis]);
    return hypotf(place[0] - 0.1f, place[1] + 0.1f) < 1 && place[2] < 0.7f;
}

/* With a lung and a piece of bone. */
static int create_attenuation(struct sensitivity_trial *trial, struct term **out, struct error *err)
{
    const struct grid *grid = &trial->setup.grid;
    const float water_per_cm = 0.096f * 400 / (1.1f * (float)trial->setup.scanner.radius_mm);
    float *mu_per_cm = pool_host(&trial->pool, grid_voxels(grid), sizeof *mu_per_cm, err);

    if (!mu_per_cm)
        return -1;
#pragma omp parallel for
    for (int64_t i = 0; i < grid_voxels(grid); i++) {
        float at[3];

        if (!in_body(&trial->setup, grid, i, at))
            continue;
        const bool lung = hypotf(at[0] - 0.5f, at[1]) < 0.4f && fabsf(at[2] + 0.3f) < 0.3f;
        const bool bone = hypotf(hypotf(at[0] + 0.4f, at[1]), 2 * (at[2] - 0.3f)) < 0.25f;
        mu_per_cm[i] = water_per_cm * (lung ? 0.3f : bone ? 1.7f : 1);
    }
    return attenuation_create(trial->layout, &(struct mu_map){*grid, mu_per_cm}, 1, out, err);
}

static float around_one(uint64_t seed, int index, float spread)
{
    struct random random = random_stream(seed, index);

    return 1 + spread * (2 * (float)random_uniform(&random) - 1);
}

/* Uneven crystals, weak rings at the edges of blocks, a dead block, and a factor for each plane. */
static int create_efficiency(struct sensitivity_trial *trial, struct term **out, struct error *err)
{
    const int rings = trial->setup.scanner.rings, around = trial->setup.scanner.crystals_per_ring;
    float *crystal = pool_host(&trial->pool, (int64_t)rings * around, sizeof *crystal, err);
    float *ring_pair = pool_host(&trial->pool, (int64_t)rings * rings, sizeof *ring_pair, err);

    if (trial->pool.failed)
        return -1;
    for (int n = 0; n < rings * around; n++) {
        const int ring = n / around;
        const bool dead = ring / 8 == 1 && n % around / 8 == 3;
        const bool at_edge = ring % 8 == 0 || ring % 8 == 7;

        crystal[n] = dead ? 0 : around_one(1, n, 0.2f) * (at_edge ? 0.8f : 1);
    }
    for (int n = 0; n < rings * rings; n++)
        ring_pair[n] = around_one(2, n / rings + n % rings, 0.05f);
    return pair_product_create(trial->layout,
                               &(struct pair_factors){.crystal = crystal, .ring_pair = ring_pair},
                               out, err);
}

static int build(struct sensitivity_trial *trial, struct error *err)
{
    const struct sensitivity_setup *s = &trial->setup;
    const struct sinogram_binning binning = {1, s->max_ring_difference, 1, s->tangential_bins};
    const struct system_options options = {
        .grid = s->grid,
        .fov_radius_mm = s->fov_radius_mm,
        .psf_fwhm_mm = {s->psf_fwhm_mm, s->psf_fwhm_mm, s->psf_fwhm_mm}};
    struct sinogram_shape shape;

    trial->compressed = pool_alloc(&trial->pool, grid_voxels(&s->grid), sizeof(float), err);
    if (!trial->compressed || sinogram_shape_from_binning(&s->scanner, &binning, &shape, err) ||
        layout_create(trial->pool.backend, &s->scanner, &shape, &s->tof,
                      convention_of(LINES_PHYSICAL), &trial->layout, err) ||
        system_create(trial->layout, &options, &trial->system, err) ||
        create_attenuation(trial, &trial->parts[0], err) ||
        create_efficiency(trial, &trial->parts[1], err) ||
        (s->two_efficiencies && create_efficiency(trial, &trial->parts[2], err)))
        return -1;
    return product_term_create(trial->layout, trial->parts, COUNT_OF(trial->parts), &trial->factor,
                               err);
}

int sensitivity_trial_create(struct backend *backend, const struct sensitivity_setup *setup,
                             struct sensitivity_trial **out, struct error *err)
{
    struct sensitivity_trial *trial =
        OBJECT_CREATE(err, struct sensitivity_trial, .setup = *setup, .pool.backend = backend);

    if (!trial)
        return -1;
    grid_centre(&trial->setup.grid);
    if (build(trial, err)) {
        sensitivity_trial_destroy(trial);
        return -1;
    }
    *out = trial;
    return 0;
}

void sensitivity_trial_destroy(struct sensitivity_trial *trial)
{
    if (!trial)
        return;
    sensitivity_destroy(trial->exact);
    term_destroy(trial->factor);
    for (int n = 0; n < COUNT_OF(trial->parts); n++)
        term_destroy(trial->parts[n]);
    system_destroy(trial->system);
    layout_destroy(trial->layout);
    OBJECT_DESTROY(trial);
}

int sensitivity_trial_exact(void *trial, struct error *err)
{
    struct sensitivity_trial *t = trial;

    sensitivity_destroy(t->exact);
    t->exact = NULL;
    return sensitivity_create(t->system,
                              &(struct sensitivity_options){.factor = t->factor,
                                                            .subsets = 1,
                                                            .may_compress = t->setup.may_compress},
                              &t->exact, err);
}

int sensitivity_trial_compressed(void *trial, struct error *err)
{
    const struct sensitivity_trial *t = trial;

    if (backend_zero(t->pool.backend, t->compressed, t->system->voxels, sizeof(float), err) ||
        compressed_sensitivity_add(t->system, t->factor, &(struct watcher){0}, t->compressed, err))
        return -1;
    return system_finish_back(t->system, t->compressed, err);
}

static struct sensitivity_errors compare(const struct sensitivity_setup *setup, const float *image,
                                         const float *exact)
{
    struct sensitivity_errors errors = {0};
    double squares = 0, count = 0, negative = 0, largest = 0, worst = 0;

#pragma omp parallel for reduction(max : largest)
    for (int64_t i = 0; i < grid_voxels(&setup->grid); i++)
        largest = exact[i] > largest ? exact[i] : largest;
#pragma omp parallel for reduction(+ : squares, count, negative) firstprivate(worst)
    for (int64_t i = 0; i < grid_voxels(&setup->grid); i++) {
        float place[3];

        negative += !(image[i] >= 0);
        if (!in_body(setup, &setup->grid, i, place))
            continue;

        /* Beyond the last ring there is only what rounding leaves. */
        const double error = fabsf(image[i] - exact[i]) / (exact[i] + 1e-7 * largest);
        squares += error * error;
        count++;
        if (error <= worst)
            continue;
        worst = error;
#pragma omp critical
        if (error > errors.worst) {
            errors.worst = error;
            grid_voxel(&setup->grid, i, errors.at);
        }
    }
    errors.rms = negative > 0 ? NAN : sqrt(squares / count);
    return errors;
}

int sensitivity_trial_errors(const struct sensitivity_trial *trial,
                             struct sensitivity_errors *errors, struct error *err)
{
    struct backend *backend = trial->pool.backend;
    const int64_t voxels = trial->system->voxels;
    struct pool host = {0};
    float *image = pool_host(&host, voxels, sizeof *image, err);
    float *exact = pool_host(&host, voxels, sizeof *exact, err);
    const bool failed =
        host.failed ||
        backend_download(backend, image, trial->compressed, voxels, sizeof *image, err) ||
        backend_download(backend, exact, sensitivity_total(trial->exact), voxels, sizeof *exact,
                         err);

    if (!failed)
        *errors = compare(&trial->setup, image, exact);
    pool_release(&host);
    return failed ? -1 : 0;
}
