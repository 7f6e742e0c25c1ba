#include "app/job/series_output.h"

#include "app/files/path.h"
#include "app/formats/dicom/folder.h"
#include "app/formats/dicom/pet_writer.h"
#include "app/job/provenance.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FOUR_HEX "[0-9a-f][0-9a-f][0-9a-f][0-9a-f]"
#define OWN_NAME "petrecon-" FOUR_HEX FOUR_HEX FOUR_HEX "-[0-9][0-9][0-9][0-9][0-9].dcm"

struct stem {
    char text[32];
};

static struct stem stem_of(const struct pet_series *series)
{
    struct stem stem;

    snprintf(stem.text, sizeof stem.text, "petrecon-%012" PRIx64, series->key[1] >> 16);
    return stem;
}

static int name_file(const char *folder, const char *stem, int index, char path[PATH_MAX],
                     struct error *err)
{
    if (snprintf(path, PATH_MAX, "%s/%s-%05d.dcm", folder, stem, index + 1) >= PATH_MAX)
        return error_input(err, "the path of the folder %.200s... is too long", folder);
    return 0;
}

static bool is_own(const char *path)
{
    return fnmatch(OWN_NAME, path_name(path), 0) == 0;
}

static bool is_of_series(const char *path, const char *stem)
{
    return stem && is_own(path) && text_starts_with(path_name(path), stem);
}

static int list_folder(const struct settings *settings, struct text_list *paths, struct pool *pool,
                       struct error *err)
{
    const char *const *folder = &settings->output.dicom;

    if (*folder && file_exists(*folder) && dicom_list_folder(*folder, paths, NULL, pool, err))
        return settings_context(settings, folder, err);
    return 0;
}

int series_output_visit(const struct settings *settings, settings_file_visitor *visit,
                        void *context, struct error *err)
{
    struct text_list paths = {0};
    struct pool pool = {0};
    char path[PATH_MAX];

    if (!settings->output.dicom)
        return 0;

    int status = list_folder(settings, &paths, &pool, err);
    if (status == 0)
        status = name_file(settings->output.dicom, "petrecon", 0, path, err);
    if (status == 0)
        status = visit(context, "output.dicom",
                       paths.count > 0 && is_own(paths.items[0]) ? paths.items[0] : path, err);
    pool_release(&pool);
    return status;
}

static int refuse_own_input(void *series_folder, const char *key, const char *path,
                            struct error *err)
{
    char real[PATH_MAX], folder[PATH_MAX];

    if (!realpath(path, real) || !is_own(real) || path_folder(real, folder, err) ||
        !file_same(folder, series_folder))
        return 0;
    return error_input(err, "writing to %s would destroy the input %s; choose another folder",
                       (const char *)series_folder, key);
}

static int check_name(const struct settings *settings, struct error *err)
{
    const char *const *folder = &settings->output.dicom;
    char path[PATH_MAX];

    for (enum result_file file = 0; file < RESULT_FILES && *folder; file++)
        if (result_path(settings->output.image, file, path, err) == 0 && strcmp(path, *folder) == 0)
            return settings_error(settings, folder, err,
                                  "%s is a file of the result; name a folder", path);
    return 0;
}

int series_output_check(const struct settings *settings, struct error *err)
{
    const char *const *folder = &settings->output.dicom;
    struct text_list paths = {0};
    struct pool pool = {0};
    int status = check_name(settings, err) ? -1 : list_folder(settings, &paths, &pool, err);

    for (int n = 0; n < paths.count && status == 0; n++)
        if (!is_own(paths.items[n]))
            status = settings_error(settings, folder, err,
                                    "%s holds other DICOM files, such as %s; choose a folder for "
                                    "this series alone",
                                    *folder, path_name(paths.items[n]));
    if (status == 0 && paths.count > 0 &&
        provenance_visit_inputs(settings, refuse_own_input, (void *)*folder, err))
        status = settings_context(settings, folder, err);
    pool_release(&pool);
    return status;
}

int series_output_find(const struct settings *settings, const json_t *made, bool *complete,
                       struct error *err)
{
    const json_t *named = json_object_get(made, "DicomSeries");
    const char *stem = json_string_value(json_object_get(named, "Name"));
    struct text_list paths = {0};
    struct pool pool = {0};
    int status = list_folder(settings, &paths, &pool, err), found = 0;

    for (int n = 0; n < paths.count && status == 0; n++)
        if (is_of_series(paths.items[n], stem))
            found++;
        else if (is_own(paths.items[n]))
            status = settings_error(settings, &settings->output.dicom, err,
                                    "%s holds the series of another result; choose another folder, "
                                    "or add --force to replace it",
                                    settings->output.dicom);
    if (settings->output.dicom &&
        (found == 0 || found != json_integer_value(json_object_get(named, "Files"))))
        *complete = false;
    pool_release(&pool);
    return status;
}

static int count_files(const struct result *result)
{
    return result->volume.size[2] * result->volume.frames;
}

int series_output_sign(const struct result *result, json_t *made, struct error *err)
{
    if (result->series &&
        json_object_set_new(made, "DicomSeries",
                            json_pack("{s:s, s:i}", "Name", stem_of(result->series).text, "Files",
                                      count_files(result))))
        return error_failure(err, "out of memory");
    return 0;
}

/* Each is committed alone: a set keeps its files open, and a series may have thousands. */
static int write_file(const char *folder, const struct result *result, int index, struct error *err)
{
    struct outputs outputs = {0};
    struct mapped_file file;
    struct pool pool = {0};
    char path[PATH_MAX];
    const bool failed =
        name_file(folder, stem_of(result->series).text, index, path, err) ||
        pet_series_encode(result->series, &result->volume, index, &file, &pool, err) ||
        outputs_write(&outputs, path, file.bytes, (size_t)file.size, err) ||
        outputs_commit(&outputs, err);

    outputs_discard(&outputs);
    pool_release(&pool);
    return failed ? -1 : 0;
}

static int write_files(const char *folder, const struct result *result, struct error *err)
{
    const int count = count_files(result);
    int status = 0;

#pragma omp parallel for schedule(dynamic)
    for (int n = 0; n < count; n++) {
        struct error own;
        int so_far;

#pragma omp atomic read
        so_far = status;
        if (so_far != 0 || write_file(folder, result, n, &own) == 0)
            continue;
#pragma omp critical(series_output)
        *err = own;
#pragma omp atomic write
        status = -1;
    }
    return status;
}

int series_output_write(const struct settings *settings, const struct result *result,
                        struct error *err)
{
    const char *folder = settings->output.dicom;
    struct text_list old = {0};
    struct pool pool = {0};
    bool was_there = false;
    char path[PATH_MAX];

    if (!result->series)
        return 0;
    output_remove_stale(folder, time(NULL));

    const struct stem stem = stem_of(result->series);
    int status = list_folder(settings, &old, &pool, err) ? -1 : write_files(folder, result, err);
    const bool written = status == 0;
    for (int n = 0; n < old.count; n++)
        if (is_of_series(old.items[n], stem.text))
            was_there = true;
        else if (written && is_own(old.items[n]) && unlink(old.items[n]) != 0 && errno != ENOENT)
            status = error_failure(err, "cannot remove %s: %s", old.items[n], strerror(errno));
    for (int n = 0; !written && !was_there && n < count_files(result); n++)
        if (name_file(folder, stem.text, n, path, &(struct error){0}) == 0)
            unlink(path);
    pool_release(&pool);
    return status;
}
