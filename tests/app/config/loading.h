/* Loads configs in a scratch folder that holds empty files with the usual names. */
#pragma once

#include "app/config/settings.h"
#include "tests/support/program.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define DATA "data = { prompts = \"p.hs\"; };\n"
#define OUTPUT "output = { image = \"out/brain.nii\"; };\n"
#define BASE DATA OUTPUT
#define OSL "recon = { algorithm = \"osl\"; };\nprior = { potential = \"rdp\"; beta = 1; };\n"
#define SET(...) ((const char *const[]){__VA_ARGS__, NULL})

static inline const char *write_text(struct fixture *f, const char *name, const char *text)
{
    if (strchr(name, '/'))
        mkdir(test_format(f, "%s/%.*s", f->folder, (int)strcspn(name, "/"), name), 0777);
    return test_write_file(f, name, text, strlen(text));
}

/* The config is a copy whose memory has passed to the fixture. */
static inline int load_path(struct fixture *f, const char *path, const char *const *overrides,
                            enum settings_command command, struct config *config)
{
    struct settings_request request = {.path = path, .overrides = overrides, .command = command};
    struct config *loaded = NULL;

    while (overrides && overrides[request.override_count])
        request.override_count++;
    *config = (struct config){0};
    if (config_load(&request, &loaded, &f->err))
        return -1;
    *config = *loaded;
    test_keep_pool(f, &loaded->pool);
    config_unload(loaded);
    return 0;
}

static inline int try_load(struct fixture *f, const char *text, const char *const *overrides,
                           struct config *config)
{
    const char *const inputs[] = {"p.hs", "events.npy", "mu.nii", "bed.nii"};

    for (int n = 0; n < COUNT_OF(inputs); n++)
        write_text(f, inputs[n], "");
    return load_path(f, write_text(f, "a.cfg", text), overrides, SETTINGS_FOR_RUN, config);
}

static inline struct config load(struct fixture *f, const char *text, const char *const *overrides)
{
    struct config config;

    assert_ok(f, try_load(f, text, overrides, &config));
    assert_that(config.points);
    return config;
}

static inline struct settings *load_settings(struct fixture *f, const char *text,
                                             const char *const *overrides)
{
    return &load(f, text, overrides).points[0].settings;
}

#define assert_config_refused(f, text, overrides, message)                                         \
    assert_refused(f, try_load(f, text, overrides, &(struct config){0}), message)

struct refusal {
    const char *text, *message;
};

static inline void check_refusals(struct fixture *f, const char *before,
                                  const struct refusal *cases, int count)
{
    for (int n = 0; n < count; n++)
        assert_config_refused(f, test_format(f, "%s%s", before, cases[n].text), NULL,
                              cases[n].message);
}
