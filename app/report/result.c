#include "app/report/result.h"

#include "app/files/path.h"
#include "app/formats/nifti/nifti.h"
#include "app/report/bids.h"
#include "app/report/preview/preview.h"
#include "core/clock.h"

#include <inttypes.h>
#include <string.h>

bool result_is_record(const char *path)
{
    return file_contains(path, RECORD_HEADING, sizeof RECORD_HEADING - 1);
}

/* The user's own config may have the image's name. */
static int record_path(const char *image_path, char path[PATH_MAX], struct error *err)
{
    char place[PATH_MAX];

    if (bids_private_path(image_path, place, err) || path_with_suffix(place, ".cfg", path, err))
        return -1;
    return file_exists(path) && !result_is_record(path)
               ? path_with_suffix(place, ".record.cfg", path, err)
               : 0;
}

bool result_has_file(const struct settings *settings, enum result_file file)
{
    if (file == RESULT_MOTION)
        return settings->motion.rigid && !settings->ct.projections;
    return file != RESULT_CURVES || (settings->metrics.regions.file && !settings->ct.projections);
}

int result_path(const char *image_path, enum result_file file, char path[PATH_MAX],
                struct error *err)
{
    static const char *const suffixes[] = {[RESULT_TABLE] = ".csv",
                                           [RESULT_PREVIEW] = ".png",
                                           [RESULT_CURVES] = "_tacs.tsv",
                                           [RESULT_MOTION] = "_motion.tsv",
                                           [RESULT_SIDECAR] = ".json"};

    if (file == RESULT_RECORD)
        return record_path(image_path, path, err);
    if (file != RESULT_IMAGE)
        return path_with_suffix(image_path, suffixes[file], path, err);
    snprintf(path, PATH_MAX, "%s", image_path);
    return 0;
}

json_t *result_hash(uint64_t hash)
{
    return json_sprintf("%016" PRIx64, hash);
}

json_t *result_number(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

double result_number_at(const json_t *object, const char *name)
{
    const json_t *number = json_object_get(object, name);

    return json_is_number(number) ? json_number_value(number) : NAN;
}

static int write_table(struct outputs *outputs, const char *path, const struct result *result,
                       struct error *err)
{
    FILE *stream = outputs_stream(outputs, path, err);

    if (!stream)
        return -1;
    fprintf(stream, "%s\n", result->columns);
    for (size_t n = 0; n < json_array_size(result->rows); n++) {
        const json_t *row = json_array_get(result->rows, n);

        for (size_t k = 0; k < json_array_size(row); k++) {
            if (json_is_number(json_array_get(row, k)))
                fprintf(stream, "%.12g", json_number_value(json_array_get(row, k)));
            fputc(k + 1 < json_array_size(row) ? ',' : '\n', stream);
        }
    }
    return 0;
}

static int write_preview(struct outputs *outputs, const char *path, const struct result *result,
                         struct error *err)
{
    struct pool pool = {0};
    struct picture picture;
    int plane = 0, rc = preview_draw(result, &pool, &picture, &plane, err);

    if (rc == 0)
        rc = picture_write(outputs, path, &picture, err);
    /* A sweep's page then need not read the whole image to find its middle. */
    json_object_set_new(json_object_get(result->sidecar, "petrecon"), "PreviewPlane",
                        json_integer(plane));
    pool_release(&pool);
    return rc;
}

json_t *result_checksums(const struct outputs *outputs, const struct text_list *paths,
                         struct error *err)
{
    json_t *sums = json_array();

    for (int n = 0; n < paths->count; n++) {
        uint64_t sum = 0;

        if (outputs_checksum(outputs, paths->items[n], &sum, err)) {
            json_decref(sums);
            return NULL;
        }
        json_array_append_new(sums, result_hash(sum));
    }
    return sums;
}

static int add_checksums(struct result *result, struct error *err)
{
    json_t *sums = result_checksums(&result->outputs, &result->checked, err);

    if (!sums)
        return -1;
    if (json_object_set_new(json_object_get(result->sidecar, "petrecon"), "OutputChecksums", sums))
        return error_failure(err, "out of memory");
    return 0;
}

/* `start_s` is when the writing of the files began. */
static int write_sidecar(struct outputs *outputs, const char *path, struct result *result,
                         double start_s, struct error *err)
{
    FILE *stream = outputs_stream(outputs, path, err);

    if (!stream || add_checksums(result, err))
        return -1;
    json_object_set_new(json_object_get(json_object_get(result->sidecar, "petrecon"), "Seconds"),
                        "writing", json_real(round((clock_now_s() - start_s) * 1e4) / 1e4));
    if (json_dumpf(result->sidecar, stream, JSON_INDENT(2) | JSON_REAL_PRECISION(12)) != 0)
        return error_failure(err, "cannot write %s", path);
    fputc('\n', stream);
    return 0;
}

int result_write(struct result *result, struct error *err)
{
    char paths[RESULT_FILES][PATH_MAX];
    struct outputs *outputs = &result->outputs;
    const double start_s = clock_now_s();
    int rc = 0;

    for (enum result_file file = 0; file < RESULT_FILES; file++)
        if (result_path(result->image_path, file, paths[file], err))
            return -1;
    if ((result->stream ? nifti_stream_finish(result->stream, err)
                        : nifti_write(outputs, paths[RESULT_IMAGE], &result->volume, err)) ||
        outputs_write(outputs, paths[RESULT_RECORD], result->record, strlen(result->record), err) ||
        write_table(outputs, paths[RESULT_TABLE], result, err) ||
        write_preview(outputs, paths[RESULT_PREVIEW], result, err) ||
        write_sidecar(outputs, paths[RESULT_SIDECAR], result, start_s, err) ||
        outputs_commit(outputs, err))
        rc = -1;
    outputs_discard(outputs);
    return rc;
}

void result_release(struct result *result)
{
    nifti_stream_destroy(result->stream);
    outputs_discard(&result->outputs);
    volume_release(&result->volume);
    json_decref(result->rows);
    json_decref(result->frames);
    json_decref(result->diagnostics);
    json_decref(result->sidecar);
    pool_release(&result->pool);
    *result = (struct result){0};
}
