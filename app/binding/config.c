#include "app/binding/private.h"

#include <limits.h>
#include <string.h>

locale_t binding_enter_c_locale(void)
{
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

void binding_leave_c_locale(locale_t callers)
{
    const locale_t own = uselocale(callers);

    if (own != callers)
        freelocale(own);
}

int binding_load_config(const struct binding_config *given, enum settings_command command,
                        bool is_for_model, struct config **out, struct error *err)
{
    const struct settings_request request = {.path = given->text ? SETTINGS_TEXT_NAME : given->path,
                                             .overrides = given->overrides,
                                             .override_count = given->override_count,
                                             .command = command,
                                             .text = given->text,
                                             .fallback_image = given->fallback_image,
                                             .is_for_model = is_for_model};

    if (config_load(&request, out, err))
        return -1;
    if (!config_is_sweep(*out))
        return 0;
    return error_input(err,
                       "%s is a sweep over %s; give each swept key a value in the overrides, or "
                       "set \"sweep\" to None there. The petrecon command runs whole sweeps",
                       request.path, (*out)->swept_keys[0]);
}

/* Corrections are saved beside the image, and the fallback's folder is removed. */
static int check_saved_files_last(const struct settings *settings, const char *fallback_image,
                                  struct error *err)
{
    const bool *saved[] = {&settings->output.save.randoms, &settings->output.save.scatter,
                           &settings->output.save.acf, &settings->output.save.sensitivity};

    if (!fallback_image || strcmp(settings->output.image, fallback_image) != 0)
        return 0;
    for (int n = 0; n < COUNT_OF(saved); n++)
        if (*saved[n])
            return settings_error(settings, saved[n], err,
                                  "this file is written beside the image; set output.image");
    return 0;
}

int petrecon_binding_target(const struct binding_config *given, bool simulates, char *path,
                            struct error *err)
{
    const locale_t callers = binding_enter_c_locale();
    struct config *config = NULL;
    int rc = binding_load_config(given, simulates ? SETTINGS_FOR_SIMULATE : SETTINGS_FOR_RUN, false,
                                 &config, err);

    if (rc == 0) {
        const struct settings *settings = &config->points->settings;

        snprintf(path, PATH_MAX, "%s",
                 simulates ? settings->simulate.folder : settings->output.image);
        rc = check_saved_files_last(settings, given->fallback_image, err);
    }
    config_unload(config);
    binding_leave_c_locale(callers);
    return rc;
}
