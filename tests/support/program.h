/* Runs the built program as a user would. */
#pragma once

#include "tests/support/suite.h"

struct program_result {
    int status;
    const char *out, *messages; /* what it wrote to stdout and to stderr */
};

/* Where the program is, as an absolute path. */
const char *test_build_folder(struct fixture *f);

/* The arguments pass through the shell, whose working directory is the scratch folder. */
struct program_result test_program(struct fixture *f, const char *format, ...) PRINTF_LIKE(2);
/* A whole script, which finds the program as `petrecon`. */
struct program_result test_shell(struct fixture *f, const char *script);

void check_contains(const char *text, const char *part, const char *file, int line);
#define assert_contains(text, part) check_contains(text, part, __FILE__, __LINE__)
