#include "priors/gibbs.h"
#include "tests/support/suite.h"

#include <jansson.h>
#include <string.h>

enum {
    GRADIENT,
    DIAGONAL,
    PRODUCT,
    ARRAYS
};

struct results {
    double value, dot;
    float *arrays[ARRAYS];
};

/* Here the options' arrays are on the host. */
static const struct gibbs_options BASE = {
    .grid = {{15, 10, 7}, {2, 2.5f, 3.25f}, {0, 0, 0}},
    .potential = "rdp",
    .parameters = {.gamma = 2, .epsilon = 0.05f, .scalar = 1.3f, .delta = 0.8f},
    .beta = 1.7f,
};

static const float *upload_if_any(struct fixture *f, const float *host, int64_t count)
{
    return host ? test_upload(f, host, count) : NULL;
}

static struct results evaluate(struct fixture *f, struct gibbs_options options,
                               const float *host_image, const float *host_input)
{
    const int64_t n = grid_voxels(&options.grid);
    const float *image = test_upload(f, host_image, n), *input = test_upload(f, host_input, n);
    float *out[ARRAYS + 2];
    struct gibbs *gibbs = NULL;
    struct results results;

    for (int a = 0; a < COUNT_OF(out); a++)
        out[a] = test_poisoned(f, n);
    options.kappa = upload_if_any(f, options.kappa, n);
    options.support = upload_if_any(f, options.support, n);
    options.guide = upload_if_any(f, options.guide, n);
    assert_ok(f, gibbs_create(f->backend, &options, &gibbs, &f->err));
    assert_ok(f, gibbs_value(gibbs, image, &results.value, &f->err));
    assert_ok(f, gibbs_gradient_dot(gibbs, image, input, &results.dot, &f->err));
    assert_ok(f, gibbs_gradient(gibbs, image, out[GRADIENT], &f->err));
    assert_ok(f, gibbs_hessian_diagonal(gibbs, image, out[DIAGONAL], &f->err));
    assert_ok(f, gibbs_hessian_times(gibbs, image, input, out[PRODUCT], &f->err));
    assert_ok(f, gibbs_gradient_and_diagonal(gibbs, image, out[ARRAYS], out[ARRAYS + 1], &f->err));
    gibbs_destroy(gibbs);
    for (int a = 0; a < ARRAYS; a++)
        results.arrays[a] = test_download(f, out[a], n);
    for (int a = GRADIENT; a <= DIAGONAL; a++) {
        const float *fused = test_download(f, out[ARRAYS + a], n);
        if (memcmp(fused, results.arrays[a], n * sizeof *fused) != 0)
            assert_at_most(test_relative_l2(fused, results.arrays[a], n), 1e-6);
    }
    return results;
}

static void assert_same(const struct results *a, const struct results *b, int64_t voxels)
{
    assert_near(a->value, b->value, 1e-5 * fabs(b->value));
    assert_near(a->dot, b->dot, 1e-5 * fabs(b->dot));
    for (int n = 0; n < ARRAYS; n++)
        assert_at_most(test_relative_l2(a->arrays[n], b->arrays[n], voxels), 1e-5);
}

/* STIR stores x fastest. */
static float *read_stir_array(struct fixture *f, const struct grid *grid, const char *name)
{
    size_t bytes = 0;
    const char *stored = test_read_file(
        f, test_data_path(f, test_format(f, "stir-reference/priors/%s", name)), &bytes);
    float *values = test_host(f, grid_voxels(grid), sizeof *values);

    assert_int_equal(bytes, grid_voxels(grid) * sizeof *values);
    for (int64_t i = 0; i < grid_voxels(grid); i++) {
        int v[3];
        grid_voxel(grid, i, v);
        memcpy(&values[i],
               stored + sizeof *values * ((v[2] * grid->size[1] + v[1]) * grid->size[0] + v[0]),
               sizeof *values);
    }
    return values;
}

static void every_stir_reference_is_matched(void **state)
{
    struct fixture *f = *state;
    const char *const keys[ARRAYS] = {"gradient", "hessian_diagonal", "hessian_times_input"};
    json_t *root = json_load_file(test_data_path(f, "stir-reference/priors/priors.json"), 0, NULL);
    json_t *cases = json_object_get(root, "results"), *entry = NULL;
    const char *name = NULL;
    struct gibbs_options options = BASE;

    options.grid = (struct grid){{9, 8, 5}, {2, 2.5f, 3.25f}, {0, 0, 0}};
    assert_int_equal(json_object_size(cases), 10);
    json_object_foreach(cases, name, entry)
    {
        const json_t *dot = json_object_get(entry, "gradient_times_input");
        const float *input = read_stir_array(f, &options.grid, "input.v");
        struct results stir = {.value = json_real_value(json_object_get(entry, "value"))};

        for (int a = 0; a < ARRAYS; a++)
            stir.arrays[a] = read_stir_array(f, &options.grid,
                                             json_string_value(json_object_get(entry, keys[a])));
        stir.dot = dot ? json_real_value(dot)
                       : test_dot(stir.arrays[GRADIENT], input, grid_voxels(&options.grid));
        options.potential = strstr(name, "rdp")       ? "rdp"
                            : strstr(name, "logcosh") ? "logcosh"
                                                      : "quadratic";
        options.kappa =
            strstr(name, "_kappa") ? read_stir_array(f, &options.grid, "kappa.v") : NULL;

        const struct results ours =
            evaluate(f, options, read_stir_array(f, &options.grid, "image.v"), input);
        assert_same(&ours, &stir, grid_voxels(&options.grid));
    }
    json_decref(root);
}

/* Variant 0 is plain; the others add, in turn, what a penalty can have. */
enum {
    VARIANTS = 5
};

static struct gibbs_options variant(struct fixture *f, int number, const char *potential)
{
    const int64_t voxels = grid_voxels(&BASE.grid);
    struct gibbs_options options = BASE;

    options.potential = potential;
    if (number >= 1) {
        options.kappa = test_random(f, voxels, 11, 0.2f, 3);
        options.support = test_random(f, voxels, 12, -0.2f, 1);
        options.weights = test_random(f, 125, 13, 0, 2);
    }
    options.only_2d = number == 2;
    if (number >= 3)
        memcpy(options.box, (int[]){5, 3, 7}, sizeof options.box);
    if (number == 4) {
        options.guide = test_random(f, voxels, 14, 0, 100);
        options.bowsher_neighbours = 9;
    }
    return options;
}

static float *moved(struct fixture *f, const float *image, const float *direction, float step)
{
    float *result = test_host(f, grid_voxels(&BASE.grid), sizeof *result);

    for (int64_t i = 0; i < grid_voxels(&BASE.grid); i++)
        result[i] = image[i] + step * direction[i];
    return result;
}

static void check_derivatives(struct fixture *f, struct gibbs_options options)
{
    const int64_t voxels = grid_voxels(&options.grid);
    const float step = 1.0f / 512;
    const float *direction = test_random(f, voxels, 2, -1, 1);
    float *image = test_random(f, voxels, 1, 1, 4), *unit = test_host(f, voxels, sizeof *unit);

    /* Differences that are multiples of 1/8 stay clear of the corner of Huber's potential. */
    for (int64_t i = 0; i < voxels; i++)
        image[i] = roundf(8 * image[i]) / 8;
    const struct results at = evaluate(f, options, image, direction);
    const struct results up = evaluate(f, options, moved(f, image, direction, step), direction);
    const struct results down = evaluate(f, options, moved(f, image, direction, -step), direction);
    float *change = moved(f, up.arrays[GRADIENT], down.arrays[GRADIENT], -1);
    const float *gradient = at.arrays[GRADIENT];

    /* Rounding to float, divided by the step, sets these tolerances. */
    assert_near((up.value - down.value) / (2 * step), at.dot,
                1e-3 * sqrt(test_dot(gradient, gradient, voxels)));
    for (int64_t i = 0; i < voxels; i++)
        change[i] /= 2 * step;
    assert_at_most(test_relative_l2(change, at.arrays[PRODUCT], voxels), 2e-3);

    int64_t probe = 0;
    for (int64_t i = 0; i < voxels; i++)
        probe = at.arrays[DIAGONAL][i] > at.arrays[DIAGONAL][probe] ? i : probe;
    unit[probe] = 1;
    assert_that(at.arrays[DIAGONAL][probe] > 0);
    assert_near(evaluate(f, options, image, unit).arrays[PRODUCT][probe],
                at.arrays[DIAGONAL][probe], 1e-5 * at.arrays[DIAGONAL][probe]);
}

static void derivatives_match_finite_differences(void **state)
{
    for (const char *const *name = gibbs_potential_names(); *name; name++) {
        for (int number = 0; number < VARIANTS; number++)
            check_derivatives(*state, variant(*state, number, *name));
    }
}

static void backends_agree_and_runs_repeat(void **state)
{
    struct fixture *f = *state;
    const int64_t voxels = grid_voxels(&BASE.grid);
    const float *image = test_random(f, voxels, 1, 0, 4);

    for (const char *const *name = gibbs_potential_names(); *name; name++) {
        for (int number = 0; number < VARIANTS; number++) {
            const struct gibbs_options options = variant(f, number, *name);
            struct fixture on_cpu = {.backend = f->cpu, .pool = {.backend = f->cpu}};
            const struct results first = evaluate(f, options, image, image);
            const struct results again = evaluate(f, options, image, image);
            const struct results reference = evaluate(&on_cpu, options, image, image);

            assert_same(&first, &reference, voxels);
            pool_release(&on_cpu.pool);
            assert_that(first.value == again.value && first.dot == again.dot);
            for (int a = 0; a < ARRAYS; a++)
                assert_memory_equal(first.arrays[a], again.arrays[a], voxels * sizeof(float));
        }
    }
}

/* For the quadratic potential, minus the gradient around a unit point shows the point's weights. */
static const float *gradient_of_point(struct fixture *f, struct gibbs_options options,
                                      int64_t index)
{
    float *point = test_host(f, grid_voxels(&options.grid), sizeof *point);

    point[index] = 1;
    options.potential = "quadratic";
    options.beta = 1;
    return evaluate(f, options, point, point).arrays[GRADIENT];
}

static void weights_go_to_the_right_neighbours(void **state)
{
    struct fixture *f = *state;
    const struct grid long_grid = {{7, 5, 263}, {1, 1, 1}, {0, 0, 0}};
    const int centre[3] = {3, 2, 255};

    for (int number = 1; number <= 3; number++) {
        struct gibbs_options options = variant(f, number, "quadratic");
        const struct grid box = {{number == 3 ? 5 : 3, 3, number == 3 ? 7 : 3}, {0}, {0}};
        const int64_t last = grid_voxels(&box) - 1;

        options.grid = long_grid;
        options.kappa = options.support = NULL;
        const float *gradient =
            gradient_of_point(f, options, grid_index(&long_grid, centre[0], centre[1], centre[2]));
        for (int64_t i = 0; i < last / 2; i++) {
            int v[3];
            grid_voxel(&box, i, v);
            for (int axis = 0; axis < 3; axis++)
                v[axis] += centre[axis] - box.size[axis] / 2;
            const bool dropped = options.only_2d && v[2] != centre[2];
            assert_near(-gradient[grid_index(&long_grid, v[0], v[1], v[2])],
                        dropped ? 0 : (options.weights[i] + options.weights[last - i]) / 2, 1e-6);
        }
    }
}

static void nothing_outside_the_support_counts(void **state)
{
    struct fixture *f = *state;
    const int64_t voxels = grid_voxels(&BASE.grid);

    for (int number = 1; number < VARIANTS; number++) {
        const struct gibbs_options options = variant(f, number, "rdp");
        float *image = test_random(f, voxels, 1, 0, 50);

        for (int64_t i = 0; i < voxels; i++)
            image[i] = options.support[i] > 0 ? 3 : image[i];
        const struct results results = evaluate(f, options, image, image);
        assert_that(results.value == 0);
        assert_that(test_dot(results.arrays[GRADIENT], results.arrays[GRADIENT], voxels) == 0);
    }
}

/* By counting, for a guide without ties. */
static bool chooses(const struct gibbs_options *options, int64_t j, int64_t k)
{
    const float *guide = options->guide;
    int closer = 0;

    for (int n = 0; n < 27; n++) {
        const int64_t other = j + grid_index(&options->grid, n / 9 - 1, n / 3 % 3 - 1, n % 3 - 1);
        closer += other != j && options->support[other] > 0 &&
                  fabsf(guide[other] - guide[j]) < fabsf(guide[k] - guide[j]);
    }
    return options->support[j] > 0 && options->support[k] > 0 &&
           closer < options->bowsher_neighbours;
}

static void bowsher_keeps_the_most_similar_neighbours(void **state)
{
    struct fixture *f = *state;
    struct gibbs_options options = BASE;
    const int64_t voxels = grid_voxels(&BASE.grid);

    options.guide = test_random(f, voxels, 3, -5, 5);
    options.support = test_random(f, voxels, 4, -0.2f, 1);
    options.weights = test_random(f, 27, 5, 1, 1);
    options.bowsher_neighbours = 6;
    for (int x = 2; x < 13; x++) {
        const int64_t j = grid_index(&BASE.grid, x, 4, 3);
        const float *gradient = gradient_of_point(f, options, j);

        for (int n = 0; n < 27; n++) {
            const int64_t k = j + grid_index(&BASE.grid, n / 9 - 1, n / 3 % 3 - 1, n % 3 - 1);
            if (k != j)
                assert_near(-gradient[k], (chooses(&options, j, k) + chooses(&options, k, j)) / 2.0,
                            1e-6);
        }
    }
}

static void a_constant_guide_favours_no_direction(void **state)
{
    struct fixture *f = *state;
    struct gibbs_options options = BASE;
    const int64_t voxels = grid_voxels(&BASE.grid), j = grid_index(&BASE.grid, 7, 4, 3);
    const float *plain = gradient_of_point(f, options, j);

    options.guide = test_random(f, voxels, 1, 7, 7);
    options.bowsher_neighbours = 6;
    const float *guided = gradient_of_point(f, options, j);
    for (int64_t i = 0; i < voxels; i++)
        assert_near(guided[i], plain[i] * 6 / 26, 1e-6);
}

static void results_follow_the_scale_of_the_data(void **state)
{
    struct fixture *f = *state;
    const int64_t voxels = grid_voxels(&BASE.grid);
    const float *image = test_random(f, voxels, 1, 0, 4), *zeros = test_random(f, voxels, 1, 0, 0);

    for (const char *const *name = gibbs_potential_names(); *name; name++) {
        const struct results unscaled = evaluate(f, variant(f, 1, *name), image, image);

        for (int exponent = -40; exponent <= 40; exponent += 80) {
            const float scale = ldexpf(1, exponent);
            struct gibbs_options options = variant(f, 1, *name);
            const float *scaled = moved(f, zeros, image, scale);

            options.parameters.epsilon *= scale;
            options.parameters.delta *= scale;
            options.parameters.scalar /= scale;
            /* These choices leave the value as it was. */
            options.kappa = moved(f, zeros, options.kappa, 1 / scale);
            options.beta *= strcmp(*name, "rdp") == 0 ? scale : 1;
            struct results results = evaluate(f, options, scaled, scaled);
            results.arrays[GRADIENT] = moved(f, zeros, results.arrays[GRADIENT], scale);
            results.arrays[PRODUCT] = moved(f, zeros, results.arrays[PRODUCT], scale);
            results.arrays[DIAGONAL] = moved(f, zeros, results.arrays[DIAGONAL], scale * scale);
            assert_same(&results, &unscaled, voxels);
        }
    }
}

static void rdp_without_epsilon_is_finite_on_zeros(void **state)
{
    struct fixture *f = *state;
    const int64_t voxels = grid_voxels(&BASE.grid);
    struct gibbs_options options = BASE;
    float *image = test_host(f, voxels, sizeof *image);

    options.parameters.epsilon = 0;
    options.beta = 1e12f;
    image[100] = 1;
    image[500] = image[501] = 1e-38f;
    const struct results results = evaluate(f, options, image, image);
    assert_that(results.value > 0 && isfinite(results.value));
    for (int a = 0; a < ARRAYS; a++) {
        assert_that(isfinite(test_dot(results.arrays[a], results.arrays[a], voxels)));
        assert_that(results.arrays[a][voxels - 1] == 0);
    }
}

static void a_single_pair_matches_the_formulas(void **state)
{
    struct fixture *f = *state;
    struct gibbs_options options = BASE;
    const double s = BASE.parameters.scalar, delta = BASE.parameters.delta;
    const float differences[] = {1e-9f, 1e-3f, -0.1f, 0.26f, 0.28f, -0.79f, 0.81f, 5, -300, 1e20f};

    options.grid = (struct grid){{2, 1, 1}, {1, 1, 1}, {0, 0, 0}};
    options.beta = 1;
    for (int n = 0; n < COUNT_OF(differences); n++) {
        const float image[2] = {differences[n], 0};
        const double d = differences[n], x = fabs(s * d);
        const double log_cosh = x < 20 ? log1p(2 * pow(sinh(x / 2), 2)) : x - M_LN2;
        const double huber = fabs(d) <= delta ? d * d / 2 : delta * (fabs(d) - delta / 2);

        options.potential = "logcosh";
        const struct results results = evaluate(f, options, image, image);
        assert_near(results.value, log_cosh / (s * s), 3e-6 * log_cosh / (s * s));
        assert_near(results.arrays[GRADIENT][0], tanh(s * d) / s, 1e-6 * tanh(x) / s);
        assert_near(results.arrays[DIAGONAL][0], 1 - pow(tanh(x), 2), 1e-6);
        options.potential = "huber";
        assert_near(evaluate(f, options, image, image).value, huber, 1e-6 * huber);
    }
}

static void memory_is_predicted(void **state)
{
    struct fixture *f = *state;
    struct gibbs_options options = BASE;
    const int64_t voxels = grid_voxels(&BASE.grid);

    options.guide = test_upload(f, test_random(f, voxels, 1, 0, 1), voxels);
    backend_limit_memory(f->backend, 1000000);
    const int64_t before = backend_available_bytes(f->backend);
    for (options.bowsher_neighbours = 0; options.bowsher_neighbours < 2;
         options.bowsher_neighbours++) {
        struct gibbs *gibbs = NULL;
        assert_ok(f, gibbs_create(f->backend, &options, &gibbs, &f->err));
        assert_int_equal(before - backend_available_bytes(f->backend), gibbs_bytes(&options));
        gibbs_destroy(gibbs);
    }
}

static void bad_options_are_refused(void **state)
{
    struct fixture *f = *state;
    const int64_t voxels = grid_voxels(&BASE.grid);
    struct gibbs_options bad[8];
    const char *const causes[COUNT_OF(bad)] = {"quadratic rdp", "beta",    "gamma", "delta",
                                               "odd",           "weights", "has 8", "kappa"};

    for (int n = 0; n < COUNT_OF(bad); n++)
        bad[n] = BASE;
    bad[0].potential = "tv";
    bad[1].beta = -1;
    bad[2].parameters.gamma = NAN;
    bad[3].potential = "huber";
    bad[3].parameters.delta = 0;
    bad[4].box[0] = bad[4].box[1] = bad[4].box[2] = 4;
    bad[5].weights = test_random(f, 27, 1, -1, 1);
    bad[6].only_2d = true;
    bad[6].bowsher_neighbours = 9;
    bad[7].kappa = test_poisoned(f, voxels);
    for (int n = 0; n < COUNT_OF(bad); n++) {
        struct gibbs *gibbs = NULL;
        assert_refused(f, gibbs_create(f->backend, &bad[n], &gibbs, &f->err), causes[n]);
        if (!bad[n].kappa)
            assert_refused(f, gibbs_check(&bad[n], &f->err), causes[n]);
    }
}

BACKEND_SUITE(TEST(every_stir_reference_is_matched), TEST(derivatives_match_finite_differences),
              TEST(backends_agree_and_runs_repeat), TEST(weights_go_to_the_right_neighbours),
              TEST(nothing_outside_the_support_counts),
              TEST(bowsher_keeps_the_most_similar_neighbours),
              TEST(a_constant_guide_favours_no_direction),
              TEST(results_follow_the_scale_of_the_data),
              TEST(rdp_without_epsilon_is_finite_on_zeros),
              TEST(a_single_pair_matches_the_formulas), TEST(memory_is_predicted),
              TEST(bad_options_are_refused))
