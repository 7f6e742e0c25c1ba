/* The input is a config, a zero byte and the file "d", which serves as whatever the config names:
 * a config that it extends, a table or data. Its first line also serves as a --set. */
#include "app/config/settings.h"
#include "tests/fuzz/scratch.h"

#include <string.h>

static void load(const struct settings_request *request)
{
    struct config *config = NULL;
    struct error err = {0};

    if (!accepted(config_load(request, &config, &err), &err))
        return;
    const struct settings *last = &config->points[config->point_count - 1].settings;
    settings_fingerprint(last, STAGE_NONE);
    require(settings_record(last, ".", &config->pool, &err));
    config_unload(config);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    const char *path = scratch_save_two("c.cfg", "d", bytes, size);
    const uint8_t *zero = memchr(bytes, 0, size);
    char *override =
        zero ? strndup((const char *)zero + 1, size - (size_t)(zero + 1 - bytes)) : NULL;

    load(&(struct settings_request){.path = path, .command = SETTINGS_FOR_RUN});
    load(&(struct settings_request){.path = path, .command = SETTINGS_FOR_SIMULATE});
    if (override) {
        override[strcspn(override, "\n")] = '\0';
        load(&(struct settings_request){.path = path,
                                        .overrides = (const char *[]){override},
                                        .override_count = 1,
                                        .command = SETTINGS_FOR_RUN});
    }
    free(override);
    return 0;
}
