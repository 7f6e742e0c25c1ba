/* What the tests of the program's CT and FBP runs share. */
#ifndef PETRECON_TESTS_APP_CT_RUNNING_H
#define PETRECON_TESTS_APP_CT_RUNNING_H

#include "app/io/volume.h"
#include "tests/support/program.h"

#include <string.h>

static inline void write_text(struct fixture *f, const char *name, const char *text)
{
    test_write_file(f, name, text, strlen(text));
}

/* Its values belong to the fixture. */
static inline struct volume read_volume(struct fixture *f, const char *path)
{
    struct volume volume;

    assert_ok(f, volume_read(path, &volume, &f->err));
    struct volume copy = volume;
    const int64_t count = volume_voxels(&volume) * volume.frames;
    copy.values = test_host(f, count, sizeof(float));
    memcpy(copy.values, volume.values, (size_t)count * sizeof(float));
    volume_release(&volume);
    return copy;
}

/* Returns the messages. */
static inline const char *must_run(struct fixture *f, const char *arguments)
{
    const struct program_result result = test_program(f, "%s --device %s", arguments, f->device);

    if (result.status != 0)
        check_failed(__FILE__, __LINE__, "%s: %s", arguments, result.messages);
    return result.messages;
}

static inline struct volume run_to_image(struct fixture *f, const char *arguments)
{
    must_run(f, test_format(f, "run %s --force --set output.image=image.nii", arguments));
    return read_volume(f, test_scratch_path(f, "image.nii"));
}

static inline void assert_run_refused(struct fixture *f, const char *arguments, const char *text)
{
    const struct program_result result =
        test_program(f, "run %s --device %s --set output.image=refused.nii", arguments, f->device);

    assert_contains(result.messages, text);
    assert_int_equal(result.status, 2);
}

#endif
