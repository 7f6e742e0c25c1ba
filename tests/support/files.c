#include "tests/support/suite.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

char *test_format(struct fixture *f, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    const size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
    va_end(args);

    char *text = test_host(f, (int64_t)size, 1);
    va_start(args, format);
    vsnprintf(text, size, format, args);
    va_end(args);
    return text;
}

const char *test_data_path(struct fixture *f, const char *name)
{
    const char *folder = getenv("PETRECON_TEST_DATA");
    const char *required = getenv("PETRECON_REQUIRE_DATA");
    const char *set =
        test_format(f, "%s/%.*s", folder ? folder : "", (int)strcspn(name, "/"), name);

    if (!folder || !*folder || access(set, F_OK) != 0) {
        if (required && *required && strcmp(required, "0") != 0)
            check_failed(__FILE__, __LINE__,
                         "%s is required: set PETRECON_TEST_DATA to the folder of the test data",
                         name);
        skip();
    }
    return test_format(f, "%s/%s", folder, name);
}

const char *test_source_path(struct fixture *f, const char *name)
{
    const char *folder = getenv("PETRECON_SOURCE_DIR");

    return test_format(f, "%s/%s", folder ? folder : ".", name);
}

const char *test_scratch_path(struct fixture *f, const char *name)
{
    return test_format(f, "%s/%s", f->folder, name);
}

const char *test_write_file(struct fixture *f, const char *name, const void *bytes, size_t size)
{
    const char *path = test_scratch_path(f, name);
    FILE *file = fopen(path, "wb");

    assert_that(file);
    const size_t written = fwrite(bytes, 1, size, file);
    assert_that(fclose(file) == 0 && written == size);
    return path;
}

char *test_read_file(struct fixture *f, const char *path, size_t *size)
{
    struct stat status;

    if (stat(path, &status) != 0)
        check_failed(__FILE__, __LINE__, "%s does not exist", path);

    char *bytes = test_host(f, status.st_size + 1, 1);
    FILE *file = fopen(path, "rb");
    assert_that(file);
    const size_t read = fread(bytes, 1, (size_t)status.st_size, file);
    assert_that(fclose(file) == 0 && read == (size_t)status.st_size);
    if (size)
        *size = read;
    return bytes;
}
