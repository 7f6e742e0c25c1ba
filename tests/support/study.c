#include "tests/support/study.h"

#include "app/formats/nifti/nifti.h"
#include "tests/support/diagnostics.h"
#include "tests/support/formats.h"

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

const char *test_run_with(struct fixture *f, const char *setting)
{
    return test_succeed(f, test_format(f, "run a.cfg --force --set %s", setting));
}

void test_refuse(struct fixture *f, const char *arguments, const char *cause)
{
    const struct program_result result = test_program(f, "%s --device %s", arguments, f->device);

    if (result.status != 2 || !strstr(result.messages, cause))
        check_failed(__FILE__, __LINE__, "%s should end with 2 and \"%s\", but ended with %d:\n%s",
                     arguments, cause, result.status, result.messages);
}

const char *test_doubt(struct fixture *f, const char *arguments, const char *id)
{
    test_refuse(f, arguments, test_format(f, "add \"%s\" to study.overrule", id));

    const char *messages =
        test_succeed(f, test_format(f, "%s --set study.overrule=%s", arguments, id));
    assert_diagnostic(messages, id);
    return messages;
}

void test_simulate_tiny(struct fixture *f, const char *options)
{
    test_write_text(
        f, "simulate.cfg",
        "scanner = { rings = 4; crystals_per_ring = 96; radius_mm = 200; ring_pitch_mm = 10;\n"
        "            tof = { fwhm_ps = 500; bin_ps = 300; bins = 9; }; };\n"
        "image = { size = (33, 31, 7); voxel_mm = (8, 8.5, 5); };\n"
        "simulate = { phantom = \"cylinder\"; counts = 2e5; randoms_fraction = 0.2; folder = "
        "\"scan\"; };\n");
    test_write_text(f, "a.cfg",
                    "extends = \"scan/reconstruct.cfg\";\n"
                    "recon = { iterations = 3; subsets = 4; };\n"
                    "output = { image = \"out/b.nii\"; };\n");
    test_succeed(f, test_format(f, "simulate simulate.cfg %s", options));
}

void test_write_volume(struct fixture *f, const char *name, const struct volume *volume)
{
    struct outputs outputs = {0};

    assert_ok(f, nifti_write(&outputs, test_scratch_path(f, name), volume, &f->err));
    assert_ok(f, outputs_commit(&outputs, &f->err));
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

void test_write_events(struct fixture *f, const char *name, const struct event *events,
                       int64_t count, bool with_tof, const int32_t *times_ms)
{
    struct outputs outputs = {0};

    assert_ok(f, npy_write_events(&outputs, test_scratch_path(f, name), events, count, with_tof,
                                  times_ms, &f->err));
    assert_ok(f, outputs_commit(&outputs, &f->err));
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

void test_write_map(struct fixture *f, const char *name, double scale, double shift, double zoom)
{
    struct volume map = test_volume(f, "scan/mu.nii.gz");

    for (int64_t i = 0; i < volume_voxels(&map); i++)
        map.values[i] = (float)(map.values[i] * scale + shift);
    for (int n = 0; n < 12; n++)
        map.affine[n / 4][n % 4] *= zoom;
    test_write_volume(f, name, &map);
}
