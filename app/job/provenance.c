#include "app/job/provenance.h"

#include "app/files/file.h"
#include "app/files/path.h"
#include "app/formats/format.h"
#include "app/job/saved_terms.h"
#include "app/job/series_output.h"

#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

struct input_walk {
    settings_file_visitor *visit;
    void *context;
};

static int visit_header_and_data(void *context, const char *key, const char *path,
                                 struct error *err)
{
    const struct input_walk *walk = context;
    struct pool pool = {0};
    struct error cause = {0};
    const struct dataset *dataset = dataset_open(path, CONTENT_ANY, &pool, &cause);
    int status = 0;

    if (dataset) {
        /* A header that only describes the scanner needs no data. */
        for (const struct dataset_file *file = dataset->files; file && !status; file = file->next)
            if (file_exists(file->path))
                status = walk->visit(walk->context, key, file->path, err);
    } else if (cause.kind == ERROR_INPUT) {
        /* A table or a config is one file, and a damaged input is left to its own reader. */
        status = walk->visit(walk->context, key, path, err);
    } else {
        *err = cause;
        status = -1;
    }
    pool_release(&pool);
    return status;
}

int provenance_visit_inputs(const struct settings *settings, settings_file_visitor *visit,
                            void *context, struct error *err)
{
    return settings_visit_inputs(settings, visit_header_and_data,
                                 &(struct input_walk){visit, context}, err);
}

struct checksums {
    json_t *known, *inputs, *files;
};

/* It changes when the file is replaced or written to. */
static json_t *identify(const char *path)
{
    struct stat status = {0};

    stat(path, &status);
    return json_sprintf("%jx %jx %jd.%ld", (uintmax_t)status.st_ino, (uintmax_t)status.st_size,
                        (intmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

/* File names often hold a patient's name, so the sidecar has only the keys that they belong to. */
static int add_checksum(void *context, const char *key, const char *path, struct error *err)
{
    const struct checksums *checksums = context;
    uint64_t sum = 0;

    if (!json_object_get(checksums->known, path)) {
        json_t *identity = identify(path);
        const int rc = file_checksum(path, &sum, err);

        json_object_set_new_nocheck(checksums->known, path,
                                    json_pack("[oo]", result_hash(sum), identity));
        if (rc != 0)
            return -1;
    }

    const json_t *known = json_object_get(checksums->known, path);
    if (!json_object_get(checksums->inputs, key))
        json_object_set_new(checksums->inputs, key, json_array());
    if (json_array_append_new(json_object_get(checksums->inputs, key),
                              json_copy(json_array_get(known, 0))) ||
        json_object_set_nocheck(checksums->files, path, json_array_get(known, 1)))
        return error_failure(err, "out of memory");
    return 0;
}

int provenance_check_unchanged(const json_t *files, struct error *err)
{
    const char *path = NULL;
    json_t *before = NULL;

    json_object_foreach((json_t *)files, path, before)
    {
        json_t *now = identify(path);
        const bool same = json_equal(before, now);

        json_decref(now);
        if (!same)
            return error_input(
                err, "%s has changed since this run began; run the same command again", path);
    }
    return 0;
}

json_t *provenance_create(const struct settings *settings, json_t *known, json_t *files,
                          struct error *err)
{
    struct checksums checksums = {known, json_object(), files};
    json_t *provenance = json_pack("{s:s, s:[o], s:o}", "Version", PETRECON_VERSION, "Settings",
                                   result_hash(settings_result_fingerprint(settings)),
                                   "InputChecksums", checksums.inputs);

    if (!provenance)
        error_failure(err, "out of memory");
    else if (provenance_visit_inputs(settings, add_checksum, &checksums, err) == 0)
        return provenance;
    json_decref(provenance);
    return NULL;
}

/* A result answers to its settings as they were given, and as its record resolves them. */
static bool same_origin(const json_t *old, const json_t *provenance)
{
    const json_t *wanted = json_array_get(json_object_get(provenance, "Settings"), 0);
    const json_t *fingerprints = json_object_get(old, "Settings");

    return json_equal(json_object_get(old, "Version"), json_object_get(provenance, "Version")) &&
           json_equal(json_object_get(old, "InputChecksums"),
                      json_object_get(provenance, "InputChecksums")) &&
           (json_equal(json_array_get(fingerprints, 0), wanted) ||
            json_equal(json_array_get(fingerprints, 1), wanted));
}

static bool is_compressed(const struct settings *settings)
{
    return path_ends_with(settings->output.image, ".gz");
}

struct checked_files {
    struct text_list *paths;
    struct pool *pool;
};

static int add_checked(void *context, const char *key, const char *path, struct error *err)
{
    const struct checked_files *files = context;

    (void)key;
    return text_list_add(files->paths, text_format(files->pool, err, "%s", path), files->pool, err);
}

/* The image and the saved corrections. */
static int list_checked(const struct settings *settings, struct checked_files files,
                        struct error *err)
{
    if (add_checked(&files, NULL, settings->output.image, err))
        return -1;
    return saved_terms_visit(settings, add_checked, &files, err);
}

/* A file that differs is damaged, or the user's own work. So it is neither kept nor replaced. */
static int check_content(const struct settings *settings, const json_t *stored, struct error *err)
{
    struct text_list paths = {0};
    struct pool pool = {0};
    json_t *sums = list_checked(settings, (struct checked_files){&paths, &pool}, err)
                       ? NULL
                       : result_checksums(&(struct outputs){0}, &paths, err);
    int rc = sums ? 0 : -1;

    for (size_t n = 0; n < json_array_size(sums) && rc == 0; n++)
        if (!json_equal(json_array_get(sums, n), json_array_get(stored, n)))
            rc = settings_error(settings, &settings->output.image, err,
                                "%s does not match its checksum, so it is damaged or was edited; "
                                "delete or move it to have it made again, or add --force",
                                paths.items[n]);
    json_decref(sums);
    pool_release(&pool);
    return rc;
}

int provenance_find_result(const struct settings *settings, const json_t *provenance, bool force,
                           bool *finished, struct error *err)
{
    const char *image = settings->output.image;
    char path[PATH_MAX], first[PATH_MAX] = "";
    bool saved = false;

    if (force)
        return 0;
    if (saved_terms_find(settings, &saved, err))
        return -1;
    for (enum result_file file = 0; file < RESULT_FILES; file++) {
        if (result_path(image, file, path, err))
            return -1;
        if (!first[0] && result_has_file(settings, file) && file_exists(path))
            memcpy(first, path, sizeof first);
    }
    if (!first[0])
        return series_output_find(settings, NULL, &saved, err);
    if (result_path(image, RESULT_SIDECAR, path, err))
        return -1;

    json_t *sidecar = json_load_file(path, 0, NULL);
    const json_t *made = json_object_get(sidecar, "petrecon");
    /* NAME.nii and NAME.nii.gz share a sidecar, which speaks only for the one written last. */
    const bool of_twin =
        json_is_true(json_object_get(made, "Compressed")) != is_compressed(settings);
    const bool same = same_origin(made, provenance) && !(of_twin && file_exists(image));
    int rc = same ? series_output_find(settings, made, &saved, err) : 0;
    /* The user may have tidied the other files away, and added to the sidecar. */
    if (rc == 0 && same && finished) {
        *finished = saved && volume_probe(image, &(struct volume){0}, &(struct error){0}) == 0;
        if (*finished)
            rc = check_content(settings, json_object_get(made, "OutputChecksums"), err);
    }
    json_decref(sidecar);
    if (!same)
        return settings_error(settings, &settings->output.image, err,
                              "%s exists, from other settings, inputs or version; choose another "
                              "name, or add --force to replace it",
                              first);
    return rc;
}

const char *provenance_record(const struct settings *settings, const char *path, struct pool *pool,
                              struct error *err)
{
    char folder[PATH_MAX];
    const char *text =
        path_folder(path, folder, err) ? NULL : settings_record(settings, folder, pool, err);
    const size_t size = text ? sizeof RECORD_HEADING + 1 + strlen(text) : 0;
    char *record = text ? pool_host(pool, (int64_t)size, 1, err) : NULL;

    if (record)
        snprintf(record, size, RECORD_HEADING "\n%s", text);
    return record;
}

int provenance_sign(const struct settings *settings, const json_t *provenance,
                    const struct stopwatch *stopwatch, json_t *details, struct result *result,
                    struct error *err)
{
    const struct backend *backend = stopwatch->backend;
    const struct timings *timings = &stopwatch->timings;
    json_t *own = json_deep_copy(provenance), *times = json_object();
    struct rusage usage = {0};
    int status = 0;

    for (int n = 0; n < timings->count; n++)
        status |= json_object_set_new(times, timings->names[n],
                                      json_real(round(timings->seconds[n] * 1e4) / 1e4));
    status |= json_array_append_new(json_object_get(own, "Settings"),
                                    result_hash(settings_result_fingerprint(settings)));
    status |= json_object_set_new(own, "Compressed", json_boolean(is_compressed(settings)));
    status |= json_object_set_new(own, "Device", json_string(backend_info(backend)->name));
    status |= json_object_set_new(own, "PeakMemoryMB",
                                  json_real((double)backend_peak_bytes(backend) / 1e6));
    status |= getrusage(RUSAGE_SELF, &usage);
    status |= json_object_set_new(own, "PeakHostMemoryMB",
                                  json_real((double)usage.ru_maxrss * 1024 / 1e6));
    status |= json_object_set_new(own, "Seconds", times);
    status |= json_object_update(own, details);
    status |= json_object_set_new(result->sidecar, "petrecon", own);
    if (status != 0)
        return error_failure(err, "out of memory");
    result->image_path = settings->output.image;
    char path[PATH_MAX];
    if (list_checked(settings, (struct checked_files){&result->checked, &result->pool}, err) ||
        result_path(result->image_path, RESULT_RECORD, path, err))
        return -1;
    result->record = provenance_record(settings, path, &result->pool, err);
    return result->record ? 0 : -1;
}
