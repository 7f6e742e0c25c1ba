/* File names often hold a patient's name, so what is made to be shared has none. */
#pragma once

#include "app/config/settings.h"

struct private_text {
    char text[4096];
};

/* Puts an input's key in place of its path, and NAME in place of the output's. Any other path
 * becomes "a file". */
struct private_text text_without_paths(const char *text, const struct settings *settings);
