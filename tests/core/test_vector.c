#include "core/vector.h"
#include "tests/support/suite.h"

static void reductions_match_a_serial_loop_at_any_length(void **state)
{
    struct fixture *f = *state;
    const int64_t lengths[] = {1, 31, 257, 262145, 3000001};

    for (int n = 0; n < COUNT_OF(lengths); n++) {
        const int64_t count = lengths[n];
        const float *a = test_random(f, count, 1, -1, 3), *b = test_random(f, count, 2, -2, 1);
        const float *x = test_upload(f, a, count), *y = test_upload(f, b, count);
        double sum = 0, low = INFINITY, high = -INFINITY, result = NAN, again = NAN;

        for (int64_t i = 0; i < count; i++) {
            sum += a[i];
            low = fmin(low, a[i]);
            high = fmax(high, a[i]);
        }
        /* Summed in float, the error would be 1e5 times this tolerance. */
        assert_ok(f, vector_sum(f->backend, count, x, &result, &f->err));
        assert_near(result, sum, 1e-12 * count);
        assert_ok(f, vector_dot(f->backend, count, x, y, &result, &f->err));
        assert_near(result, test_dot(a, b, count), 1e-12 * count);
        assert_ok(f, vector_dot(f->backend, count, x, y, &again, &f->err));
        assert_that(result == again);
        assert_ok(f, vector_min(f->backend, count, x, &result, &f->err));
        assert_that(result == low);
        assert_ok(f, vector_max(f->backend, count, x, &result, &f->err));
        assert_that(result == high);
    }
}

static void reductions_handle_nothing_and_nan(void **state)
{
    struct fixture *f = *state;
    const float *x = test_upload(f, (const float[]){1, NAN, 3}, 3);
    double result = NAN;

    assert_ok(f, vector_sum(f->backend, 0, x, &result, &f->err));
    assert_that(result == 0);
    assert_ok(f, vector_max(f->backend, 3, x, &result, &f->err));
    assert_that(isnan(result));
    assert_ok(f, vector_min(f->backend, 3, x, &result, &f->err));
    assert_that(isnan(result));
}

static void element_wise_steps_compose(void **state)
{
    struct fixture *f = *state;
    float *x = test_poisoned(f, 3);
    const float *y = test_upload(f, (const float[]){1, 2, -3}, 3);

    assert_ok(f, vector_fill(f->backend, 3, x, 2, &f->err));
    assert_ok(f, vector_add(f->backend, 3, x, 0.5f, y, &f->err));
    assert_ok(f, vector_multiply(f->backend, 3, x, y, &f->err));
    assert_ok(f, vector_scale(f->backend, 3, x, 4, &f->err));
    assert_memory_equal(test_download(f, x, 3), ((const float[]){10, 24, -6}), 3 * sizeof(float));
}

static void pools_respect_the_limit_and_keep_the_first_failure(void **state)
{
    struct fixture *f = *state;
    struct pool pool = {.backend = f->backend};

    backend_limit_memory(f->backend, 1000);
    assert_non_null(pool_alloc(&pool, 200, sizeof(float), &f->err));
    assert_int_equal(backend_available_bytes(f->backend), 200);
    assert_null(pool_alloc(&pool, 51, sizeof(float), &f->err));
    assert_null(pool_alloc(&pool, 1, 1, &f->err));
    pool_release(&pool);
    assert_int_equal(backend_available_bytes(f->backend), 1000);
    assert_null(pool_host(&pool, INT64_MAX / 2, sizeof(float), &f->err));
}

BACKEND_SUITE(TEST(reductions_match_a_serial_loop_at_any_length),
              TEST(reductions_handle_nothing_and_nan), TEST(element_wise_steps_compose),
              TEST(pools_respect_the_limit_and_keep_the_first_failure))
