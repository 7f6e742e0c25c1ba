/* The files of configs/scanners and configs/templates, which the build puts into the program so
 * that it finds them wherever it runs. Each array ends in an entry without a name. */
#pragma once

struct embedded_file {
    const char *name; /* without ".cfg" */
    const char *text;
};

extern const struct embedded_file embedded_scanners[], embedded_templates[];
