#include "tests/fuzz/scratch.h"

#include <stdio.h>
#include <string.h>

const char *scratch_save(const char *name, const uint8_t *bytes, size_t size)
{
    /* Some file systems flush a file that is truncated and written again. */
    remove(name);
    FILE *file = fopen(name, "wb");

    require(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
    return name;
}

const char *scratch_save_two(const char *name, const char *second_name, const uint8_t *bytes,
                             size_t size)
{
    const size_t length = strnlen((const char *)bytes, size), rest = length + (length < size);

    scratch_save(second_name, bytes + rest, size - rest);
    return scratch_save(name, bytes, length);
}

bool accepted(int status, const struct error *err)
{
    if (status && (err->kind != ERROR_INPUT || !err->message[0])) {
        fprintf(stderr, "not an input error: %s\n", err->message);
        abort();
    }
    return status == 0;
}
