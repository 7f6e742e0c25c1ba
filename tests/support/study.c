#include "tests/support/study.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

void test_write_text(struct fixture *f, const char *name, const char *text)
{
    test_write_file(f, name, text, strlen(text));
}

const char *test_succeed(struct fixture *f, const char *arguments)
{
    const struct program_result result = test_program(f, "%s --device %s", arguments, f->device);

    if (result.status != 0)
        check_failed(__FILE__, __LINE__, "%s ended with %d:\n%s", arguments, result.status,
                     result.messages);
    return result.messages;
}

struct volume test_volume(struct fixture *f, const char *path)
{
    struct volume read;

    assert_ok(f, volume_read(path[0] == '/' ? path : test_scratch_path(f, path), &read, &f->err));

    struct volume volume = read;
    const int64_t count = volume_voxels(&read) * read.frames;
    volume.values =
        memcpy(test_host(f, count, sizeof(float)), read.values, (size_t)count * sizeof(float));
    volume_release(&read);
    return volume;
}

double test_sidecar_number(struct fixture *f, const char *name, const char *key)
{
    json_t *sidecar = json_load_file(test_scratch_path(f, name), 0, NULL);
    const json_t *own = json_object_get(sidecar, "petrecon");
    const json_t *value = json_object_get(own, key);

    if (!value)
        value = json_object_get(json_array_get(json_object_get(own, "Frames"), 0), key);

    const double number = json_is_number(value) ? json_number_value(value) : NAN;
    json_decref(sidecar);
    return number;
}

const char *test_sidecar_field(struct fixture *f, const char *name, const char *key)
{
    json_t *sidecar = json_load_file(test_scratch_path(f, name), 0, NULL);
    char *dumped = json_dumps(json_object_get(sidecar, key),
                              JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(12));
    const char *text = test_format(f, "%s", dumped ? dumped : "");

    free(dumped);
    json_decref(sidecar);
    return text;
}

double test_sidecar_value(struct fixture *f, const char *name, const char *key)
{
    const char *text = test_sidecar_field(f, name, key);
    char *end = NULL;

    text += text[0] == '[';
    const double value = strtod(text, &end);
    return end == text ? NAN : value;
}
