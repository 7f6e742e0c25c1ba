#include "tests/support/program.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

static const char *take_file(struct fixture *f, const char *name)
{
    const char *path = test_scratch_path(f, name), *text = test_read_file(f, path, NULL);

    assert_that(remove(path) == 0);
    return text;
}

const char *test_build_folder(struct fixture *f)
{
    const char *build = getenv("PETRECON_BUILD_DIR");
    char folder[PATH_MAX];

    assert_that(realpath(build ? build : "build", folder));
    return test_format(f, "%s", folder);
}

struct program_result test_shell(struct fixture *f, const char *script)
{
    const char *folder = test_build_folder(f);
    const int status = system(test_format(
        f, "cd '%s' && PATH='%s':$PATH && {\n%s\n} >.stdout 2>.stderr", f->folder, folder, script));
    assert_that(WIFEXITED(status));
    const char *out = take_file(f, ".stdout");
    return (struct program_result){WEXITSTATUS(status), out, take_file(f, ".stderr")};
}

struct program_result test_program(struct fixture *f, const char *format, ...)
{
    char arguments[4096];
    va_list args;

    va_start(args, format);
    vsnprintf(arguments, sizeof arguments, format, args);
    va_end(args);
    return test_shell(f, test_format(f, "petrecon %s", arguments));
}

void check_contains(const char *text, const char *part, const char *file, int line)
{
    if (!strstr(text, part))
        check_failed(file, line, "\"%s\" is not in: %.2000s", part, text);
}
