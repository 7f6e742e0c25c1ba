#include "app/job/targets.h"

#include "app/files/file.h"
#include "app/files/path.h"
#include "app/job/checkpoint.h"
#include "app/job/provenance.h"
#include "app/job/saved_terms.h"
#include "app/job/series_output.h"
#include "app/job/summary.h"

#include <string.h>
#include <sys/stat.h>

static int refuse_if_target(void *target, const char *key, const char *path, struct error *err)
{
    if (file_same(target, path))
        return error_input(err,
                           "writing %s would destroy the input %s; choose another name or folder",
                           (const char *)target, key);
    return 0;
}

int targets_check_path(const struct config *config, const struct settings *settings,
                       const char *path, struct error *err)
{
    /* Running a result's own record writes it again. */
    for (int n = 0; n < config->file_count; n++)
        if (file_same(path, config->files[n]) &&
            !(file_same(path, config->path) && result_is_record(path)))
            return error_input(err,
                               "writing %s would destroy this config's own file; choose another "
                               "name or folder",
                               path);
    if (provenance_visit_inputs(settings, refuse_if_target, (void *)path, err))
        return -1;
    return output_check(path, err);
}

/* The files that a run replaces beside those of result.h: saved corrections, the DICOM series and
 * checkpoints. */
static int visit_by_products(const struct settings *settings, settings_file_visitor *visit,
                             void *context, struct error *err)
{
    const int parts = settings_parts(settings);
    char path[PATH_MAX];

    if (saved_terms_visit(settings, visit, context, err) ||
        series_output_visit(settings, visit, context, err))
        return -1;
    for (int part = 0; part < parts; part++)
        if (checkpoint_find(settings->output.image, part, parts, path) &&
            visit(context, "output.image", path, err))
            return -1;
    return 0;
}

struct target_check {
    const struct config *config;
    const struct settings *settings;
};

static int check_by_product(void *context, const char *key, const char *path, struct error *err)
{
    const struct target_check *check = context;

    return targets_check_path(check->config, check->settings, path, err)
               ? error_context(err, "%s", key)
               : 0;
}

int targets_check_result(const struct config *config, const struct settings *settings,
                         struct error *err)
{
    const char *const *image = &settings->output.image;
    char path[PATH_MAX];

    if (!*image || !(path_ends_with(*image, ".nii") || path_ends_with(*image, ".nii.gz")))
        return settings_error(settings, image, err,
                              "name the image to write, ending in .nii or .nii.gz");
    for (enum result_file file = 0; file < RESULT_FILES; file++)
        if (result_has_file(settings, file) && (result_path(*image, file, path, err) ||
                                                targets_check_path(config, settings, path, err)))
            return settings_context(settings, image, err);
    if (series_output_check(settings, err))
        return -1;
    return visit_by_products(settings, check_by_product, &(struct target_check){config, settings},
                             err);
}

struct file_identity {
    char text[48]; /* empty if there is no such file */
};

static struct file_identity identify(const char *path)
{
    struct file_identity identity = {""};
    struct stat status;

    if (stat(path, &status) == 0)
        snprintf(identity.text, sizeof identity.text, "%jx %jx", (uintmax_t)status.st_dev,
                 (uintmax_t)status.st_ino);
    return identity;
}

static int add_input(void *inputs, const char *key, const char *path, struct error *err)
{
    const struct file_identity identity = identify(path);

    if (identity.text[0] && json_object_set_new(inputs, identity.text, json_string(key)))
        return error_failure(err, "out of memory");
    return 0;
}

static int refuse_input(const json_t *inputs, const char *path, struct error *err)
{
    const char *key = json_string_value(json_object_get(inputs, identify(path).text));

    if (key)
        return error_input(err,
                           "writing %s would destroy the input %s of a point of the sweep; choose "
                           "another name or folder",
                           path, key);
    return 0;
}

static int refuse_by_product(void *inputs, const char *key, const char *path, struct error *err)
{
    (void)key;
    return refuse_input(inputs, path, err);
}

static int check_summary_file(void *context, const char *key, const char *path, struct error *err)
{
    const struct config *config = context;

    (void)key;
    return targets_check_path(config, &config->points->settings, path, err);
}

static int check_sweep(const struct config *config, json_t *inputs, struct error *err)
{
    const struct config_point *points = config->points;
    char table[PATH_MAX], path[PATH_MAX];

    for (int n = 0; n < config->point_count; n++)
        if (provenance_visit_inputs(&points[n].settings, add_input, inputs, err))
            return -1;
    if (summary_path(config, SUMMARY_TABLE, table, err) ||
        summary_visit(config, refuse_by_product, inputs, err) ||
        summary_visit(config, check_summary_file, (void *)config, err))
        return -1;
    for (int n = 0; n < config->point_count; n++)
        if (visit_by_products(&points[n].settings, refuse_by_product, inputs, err))
            return -1;
    for (int n = 0; n < config->point_count; n++)
        for (enum result_file file = 0; file < RESULT_FILES; file++) {
            if (!result_has_file(&points[n].settings, file))
                continue;
            if (result_path(points[n].settings.output.image, file, path, err) ||
                refuse_input(inputs, path, err))
                return -1;
            if (strcmp(path, table) == 0)
                return error_input(err, "%s is the sweep's table, so no point can be named %s",
                                   path, path_name(points[n].settings.output.image));
        }
    return 0;
}

int targets_check_sweep(const struct config *config, struct error *err)
{
    const struct settings *first = &config->points->settings;
    json_t *inputs = json_object();
    const int rc = check_sweep(config, inputs, err);

    json_decref(inputs);
    return rc == 0 ? 0 : settings_context(first, &first->output.image, err);
}
