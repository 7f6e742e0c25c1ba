/* What every test file needs: the suite's entry point, a fixture and checks that NaN fails. */
#pragma once

#include "core/pool.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* Each test gets a fresh one as *state. */
struct fixture {
    struct backend *backend; /* the one under test */
    struct backend *cpu;     /* to compare with */
    const char *device;      /* "cpu" or "cuda" */
    struct pool pool;        /* on `backend`; released after the test */
    struct error err;
    char folder[256]; /* an empty scratch folder, removed after the test */
};

int suite_run(int argc, char **argv, const struct CMUnitTest *tests, size_t count);
int fixture_set_up(void **state);
int fixture_tear_down(void **state);

#define TEST(function) cmocka_unit_test_setup_teardown(function, fixture_set_up, fixture_tear_down)

/* The last line of a test file: SUITE(TEST(first), TEST(second)). A second argument on the command
 * line, after the device, runs only the tests whose names match that pattern. A suite in which no
 * test ran to its end exits with 77, which CTest reports as skipped. */
#define SUITE(...)                                                                                 \
    int SUITE_ENTRY(int argc, char **argv)                                                         \
    {                                                                                              \
        const struct CMUnitTest tests[] = {__VA_ARGS__};                                           \
        return suite_run(argc, argv, tests, sizeof tests / sizeof *tests);                         \
    }
/* The same, but CTest runs it once on each backend. */
#define BACKEND_SUITE SUITE

_Noreturn void check_failed(const char *file, int line, const char *format, ...) PRINTF_LIKE(3);
void check_status(int status, const struct error *err, const char *file, int line);
void check_refusal(int status, const struct error *err, const char *text, const char *file,
                   int line);
void check_at_most(double value, double limit, const char *what, const char *file, int line);

/* Unlike cmocka's own assertions, this tells static analysis that a failure does not return. */
#define assert_that(condition)                                                                     \
    ((condition) ? (void)0 : check_failed(__FILE__, __LINE__, "%s", #condition))
#define assert_ok(f, call) check_status(call, &(f)->err, __FILE__, __LINE__)
/* The call fails with an input error whose message contains `text`. */
#define assert_refused(f, call, text) check_refusal(call, &(f)->err, text, __FILE__, __LINE__)
#define assert_at_most(value, limit) check_at_most(value, limit, #value, __FILE__, __LINE__)
#define assert_near(value, expected, tolerance)                                                    \
    check_at_most(fabs((double)(value) - (expected)), tolerance, "|" #value " - " #expected "|",   \
                  __FILE__, __LINE__)

/* Takes over the arrays of `pool`, which is left empty, and releases them after the test. */
void test_keep_pool(struct fixture *f, struct pool *pool);

/* These allocate from the fixture's pool, and fail the test rather than return NULL. */
void *test_host(struct fixture *f, int64_t count, size_t item_bytes);
float *test_random(struct fixture *f, int64_t count, uint64_t seed, float low, float high);
float *test_upload(struct fixture *f, const float *host, int64_t count);
/* A device array of NaN, which shows what a kernel failed to write. */
float *test_poisoned(struct fixture *f, int64_t count);
float *test_download(struct fixture *f, const float *device, int64_t count);
char *test_format(struct fixture *f, const char *format, ...) PRINTF_LIKE(2);
/* A file under PETRECON_TEST_DATA. Without its data set the test is skipped, or with
 * PETRECON_REQUIRE_DATA it fails. */
const char *test_data_path(struct fixture *f, const char *name);
const char *test_source_path(struct fixture *f, const char *name);
const char *test_scratch_path(struct fixture *f, const char *name);
/* Writes a scratch file and returns its path. */
const char *test_write_file(struct fixture *f, const char *name, const void *bytes, size_t size);
/* The file's bytes with a zero after them; `size` may be NULL. */
char *test_read_file(struct fixture *f, const char *path, size_t *size);

/* On host arrays. */
double test_dot(const float *a, const float *b, int64_t count);
double test_relative_l2(const float *values, const float *reference, int64_t count);
