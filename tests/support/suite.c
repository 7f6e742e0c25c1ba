#include "tests/support/suite.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    EXIT_SKIPPED = 77
};

/* cmocka gives a set-up function nothing but the test's initial state, so this is that state. */
struct suite {
    struct backend *backend, *cpu;
    const char *device;
};

int suite_run(int argc, char **argv, const struct CMUnitTest *tests, size_t count)
{
    struct suite suite = {.device = argc > 1 ? argv[1] : "cpu"};
    const enum backend_kind kind = strcmp(suite.device, "cuda") == 0 ? BACKEND_CUDA : BACKEND_CPU;
    const char *required = getenv("PETRECON_REQUIRE_GPU");
    struct CMUnitTest *own = calloc(count, sizeof *own);
    struct error err = {0};
    int status = required && strcmp(required, "1") == 0 ? EXIT_FAILURE : EXIT_SKIPPED;

    if (!own || backend_create(BACKEND_CPU, 0, &suite.cpu, &err) ||
        backend_create(kind, 0, &suite.backend, &err)) {
        fprintf(stderr, "not run: %s\n", err.message);
    } else {
        for (size_t i = 0; i < count; i++) {
            own[i] = tests[i];
            own[i].initial_state = &suite;
        }
        if (argc > 2)
            cmocka_set_test_filter(argv[2]);
        status = _cmocka_run_group_tests(argv[0], own, count, NULL, NULL) != 0;
    }
    backend_destroy(suite.backend);
    backend_destroy(suite.cpu);
    free(own);
    return status;
}

int fixture_set_up(void **state)
{
    const struct suite *suite = *state;
    const char *temporary = getenv("TMPDIR");
    struct fixture *f = calloc(1, sizeof *f);

    if (!f)
        return -1;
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
    struct fixture *f = *state;
    const int status = nftw(f->folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);

    pool_release(&f->pool);
    backend_limit_memory(f->backend, 0);
    free(f);
    return status;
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
