#include "tests/support/suite.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    EXIT_SKIPPED = 77
};

struct suite {
    struct backend *backend, *cpu;
    const char *device;
    int finished_tests; /* those that neither failed nor skipped */
};

/* cmocka gives a set-up function nothing but the test's initial state, so this is that state. */
struct test_case {
    struct suite *suite;
    CMUnitTestFunction function;
};

struct kept_pool {
    struct kept_pool *next;
    struct pool pool;
};

/* What *state points to. A test sees only the first member. */
struct running_test {
    struct fixture fixture;
    const struct test_case *test;
    struct kept_pool *kept;
};

/* cmocka does not say how many tests it skipped. A skip jumps out of the test, past the count. */
static void run_and_count(void **state)
{
    const struct test_case *test = ((struct running_test *)*state)->test;

    test->function(state);
    test->suite->finished_tests++;
}

int suite_run(int argc, char **argv, const struct CMUnitTest *tests, size_t count)
{
    struct suite suite = {.device = argc > 1 ? argv[1] : "cpu"};
    const enum backend_kind kind = strcmp(suite.device, "cuda") == 0 ? BACKEND_CUDA : BACKEND_CPU;
    const char *required = getenv("PETRECON_REQUIRE_GPU");
    struct CMUnitTest *own = calloc(count, sizeof *own);
    struct test_case *cases = calloc(count, sizeof *cases);
    struct error err = {0};
    int status = required && strcmp(required, "1") == 0 ? EXIT_FAILURE : EXIT_SKIPPED;

    if (!own || !cases || backend_create(BACKEND_CPU, 0, &suite.cpu, &err) ||
        backend_create(kind, 0, &suite.backend, &err)) {
        fprintf(stderr, "not run: %s\n", err.message);
    } else {
        for (size_t i = 0; i < count; i++) {
            cases[i] = (struct test_case){&suite, tests[i].test_func};
            own[i] = tests[i];
            own[i].test_func = run_and_count;
            own[i].initial_state = &cases[i];
        }
        if (argc > 2)
            cmocka_set_test_filter(argv[2]);
        if (_cmocka_run_group_tests(argv[0], own, count, NULL, NULL) != 0)
            status = EXIT_FAILURE;
        else
            status = suite.finished_tests > 0 ? EXIT_SUCCESS : EXIT_SKIPPED;
    }
    backend_destroy(suite.backend);
    backend_destroy(suite.cpu);
    free(cases);
    free(own);
    return status;
}

int fixture_set_up(void **state)
{
    const struct test_case *test = *state;
    const struct suite *suite = test->suite;
    const char *temporary = getenv("TMPDIR");
    struct running_test *running = calloc(1, sizeof *running);

    if (!running)
        return -1;
    running->test = test;

    struct fixture *f = &running->fixture;
    f->backend = f->pool.backend = suite->backend;
    f->cpu = suite->cpu;
    f->device = suite->device;
    snprintf(f->folder, sizeof f->folder, "%s/petrecon-XXXXXX", temporary ? temporary : "/tmp");
    *state = f;
    return mkdtemp(f->folder) ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

int fixture_tear_down(void **state)
{
    struct running_test *running = *state;
    struct fixture *f = &running->fixture;
    const int status = nftw(f->folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);

    while (running->kept) {
        struct kept_pool *kept = running->kept;

        running->kept = kept->next;
        pool_release(&kept->pool);
        free(kept);
    }
    pool_release(&f->pool);
    backend_limit_memory(f->backend, 0);
    free(running);
    return status;
}

void test_keep_pool(struct fixture *f, struct pool *pool)
{
    struct running_test *running = (struct running_test *)f;
    struct kept_pool *kept = malloc(sizeof *kept);

    assert_that(kept);
    *kept = (struct kept_pool){running->kept, *pool};
    running->kept = kept;
    *pool = (struct pool){.backend = pool->backend};
}

void check_failed(const char *file, int line, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    vprint_error(format, args);
    va_end(args);
    print_error("\n");
    _fail(file, line);
    abort();
}

void check_status(int status, const struct error *err, const char *file, int line)
{
    if (status != 0)
        check_failed(file, line, "%s", err->message);
}

void check_refusal(int status, const struct error *err, const char *text, const char *file,
                   int line)
{
    if (status == 0)
        check_failed(file, line, "accepted, but should be refused with \"%s\"", text);
    if (err->kind != ERROR_INPUT || !strstr(err->message, text))
        check_failed(file, line, "not an input error with \"%s\": %s", text, err->message);
}

void check_at_most(double value, double limit, const char *what, const char *file, int line)
{
    if (getenv("PETRECON_TEST_VERBOSE"))
        print_message("line %d: %s = %.3g (limit %.3g)\n", line, what, value, limit);
    if (!(value <= limit))
        check_failed(file, line, "%s is %.9g, above %.9g", what, value, limit);
}
