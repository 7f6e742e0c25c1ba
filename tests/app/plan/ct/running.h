/* What the tests of the program's CT and FBP runs share. */
#pragma once

#include "tests/support/study.h"

#include <string.h>

static inline struct volume run_to_image(struct fixture *f, const char *arguments)
{
    test_succeed(f, test_format(f, "run %s --force --set output.image=image.nii", arguments));
    return test_volume(f, "image.nii");
}

static inline void assert_run_refused(struct fixture *f, const char *arguments, const char *text)
{
    test_refuse(f, test_format(f, "run %s --set output.image=refused.nii", arguments), text);
}
