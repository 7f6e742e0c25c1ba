#include "app/job/point.h"

#include "app/checks/checks.h"
#include "app/files/file.h"
#include "app/files/output.h"
#include "app/files/path.h"
#include "app/files/text.h"
#include "app/job/checkpoint.h"
#include "app/job/provenance.h"
#include "app/job/series_output.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

static int find_alike(struct point *point, json_t *firsts, struct error *err)
{
    for (enum stage stage = 0; stage < STAGE_NONE; stage++) {
        char key[32];

        snprintf(key, sizeof key, "%d %" PRIx64, stage,
                 settings_fingerprint(point->settings, stage));
        if (!json_object_get(firsts, key) &&
            json_object_set_new(firsts, key, json_integer(point->index)))
            return error_failure(err, "out of memory");
        point->first_alike[stage] = (int)json_integer_value(json_object_get(firsts, key));
    }
    return 0;
}

struct point *points_create(const struct config *config, struct pool *pool, struct error *err)
{
    struct point *points = pool_host(pool, config->point_count, sizeof *points, err);
    json_t *firsts = json_object();

    for (int n = 0; points && n < config->point_count; n++) {
        const struct settings *settings = &config->points[n].settings;

        points[n] = (struct point){.config = config,
                                   .settings = settings,
                                   .index = n,
                                   .parts = settings_parts(settings),
                                   .request = settings_result_fingerprint(settings)};
        if (find_alike(&points[n], firsts, err))
            points = NULL;
    }
    json_decref(firsts);
    return points;
}

/* Up to 0.1.1, events were histogrammed by default, the solver kept to the image, and SVRG made 50
 * passes at most. NULL if no plan has these defaults. */
static struct plan *plan_with_old_defaults(const struct point *point, struct event_cache *events)
{
    const struct settings *planned = point->plan->settings;
    struct settings settings = *point->settings;
    struct plan *plan = NULL;

    if (settings.data.mode == MODE_AUTO && planned->data.mode == MODE_LISTMODE) {
        settings.data.mode = MODE_SINOGRAM;
        settings_resolved(&settings, &settings.data.mode);
    }
    settings.image.keeps_to_grid = true;
    if (settings_method(planned) == &method_svrg &&
        !settings_given(planned, &planned->recon.iterations))
        settings.recon.iterations = 50;
    return plan_create(&settings, events, &plan, &(struct error){0}) ? NULL : plan;
}

static bool has_checkpoints_of(const struct point *point, const struct plan *plan)
{
    return checkpoints_have_settings(point->settings->output.image, point->parts,
                                     settings_result_fingerprint(plan->settings));
}

/* A job goes on as it was begun. Once the point has its provenance, that is settled. */
static void keep_begun_defaults(struct point *point, struct event_cache *events)
{
    const bool has_other_checkpoints =
        !point->provenance && checkpoints_exist(point->settings->output.image, point->parts) &&
        !has_checkpoints_of(point, point->plan);

    if (!point->has_old_defaults && !has_other_checkpoints)
        return;

    struct plan *old = plan_with_old_defaults(point, events);
    if (old && (point->has_old_defaults || has_checkpoints_of(point, old))) {
        plan_destroy(point->plan);
        point->plan = old;
        point->has_old_defaults = true;
    } else {
        plan_destroy(old);
    }
}

int point_plan(struct point *point, struct event_cache *events, struct error *err)
{
    if (plan_create(point->settings, events, &point->plan, err))
        return -1;
    keep_begun_defaults(point, events);
    checks_run_on_plan(point->plan);
    return 0;
}

void point_drop_plan(struct point *point)
{
    plan_destroy(point->plan);
    point->plan = NULL;
}

void point_release(struct point *point)
{
    point_drop_plan(point);
    json_decref(point->provenance);
    json_decref(point->input_files);
}

static int note_path(const struct point *point, char path[PATH_MAX], struct error *err)
{
    const char *image = point->settings->output.image;
    char name[PATH_MAX];

    snprintf(name, sizeof name, ".%.240s.unfinished", path_name(image));
    return path_beside(image, name, path, err);
}

static json_t *read_note(const struct point *point)
{
    char path[PATH_MAX];

    return note_path(point, path, &(struct error){0}) ? NULL : json_load_file(path, 0, NULL);
}

/* Takes over the note. */
static int write_note(const struct point *point, json_t *note, struct error *err)
{
    struct outputs outputs = {0};
    char path[PATH_MAX];
    FILE *stream = note_path(point, path, err) ? NULL : outputs_stream(&outputs, path, err);
    int rc = -1;

    if (stream)
        rc = json_dumpf(note, stream, 0) ? error_failure(err, "cannot write %s", path)
                                         : outputs_commit(&outputs, err);
    outputs_discard(&outputs);
    json_decref(note);
    return rc;
}

static void tidy_up(const struct point *point)
{
    char path[PATH_MAX];

    if (note_path(point, path, &(struct error){0}) == 0)
        unlink(path);
    checkpoints_remove(point->settings->output.image, point->parts);
}

int point_look_up(struct point *point, json_t *checksums, bool force, struct error *err)
{
    bool finished = false;

    point->input_files = json_object();
    point->provenance =
        provenance_create(point->plan->settings, checksums, point->input_files, err);
    if (!point->provenance)
        return -1;
    if (json_object_set_new(point->provenance, "Request", result_hash(point->request)))
        return error_failure(err, "out of memory");

    json_t *note = read_note(point);
    const json_t *writer = json_object_get(note, "Writing");
    const bool torn = writer != NULL, own = json_equal(writer, point->provenance);
    json_decref(note);
    point->may_replace = force || own;
    point->was_begun = own;

    /* The sidecar may be ours while another run's image has already taken its place. A checkpoint
     * shows that another run was here since, and may have replaced the saved terms. */
    const struct output_settings *output = &point->settings->output;
    const bool saves = output->save.randoms || output->save.scatter || output->save.acf ||
                       output->save.sensitivity;
    const bool mixed = torn || (saves && checkpoints_exist(output->image, point->parts));
    if (provenance_find_result(point->settings, point->provenance, point->may_replace,
                               mixed ? NULL : &finished, err))
        return -1;
    point->status = finished ? POINT_DONE : POINT_MISSING;
    if (point->status == POINT_DONE)
        tidy_up(point);
    return 0;
}

struct claim {
    const struct point *point;
    const struct result *result;
};

/* Another job may have written a result here while this one computed. */
static int claim_names(const void *context, struct error *err)
{
    const struct claim *claim = context;
    const struct point *point = claim->point;

    if (provenance_find_result(point->settings, point->provenance, point->may_replace, NULL, err))
        return -1;
    if (write_note(point, json_pack("{s:O}", "Writing", point->provenance), err))
        return -1;
    return series_output_write(point->settings, claim->result, err);
}

int point_write(const struct point *point, struct result *result, struct error *err)
{
    result->outputs.approve = claim_names;
    result->outputs.context = &(struct claim){point, result};
    if (result_write(result, err))
        return -1;
    tidy_up(point);
    return 0;
}

void point_note_failure(const struct point *point, const struct error *failure)
{
    json_t *old = read_note(point);
    json_t *message = json_string(failure->message);

    /* If even this cannot be written, the table shows the point as missing. */
    write_note(point,
               json_pack("{s:O*, s:o, s:o}", "Writing", json_object_get(old, "Writing"), "Request",
                         result_hash(point->request), "Failure",
                         message ? message : json_string("see the log")),
               &(struct error){0});
    json_decref(old);
}

static bool answers_request(const struct point *point, const json_t *made)
{
    json_t *request = result_hash(point->request);
    const bool same = json_equal(json_object_get(made, "Request"), request);

    json_decref(request);
    return same;
}

/* Other shards' inputs are theirs to check: it would take every shard through a whole cohort. */
static bool is_own_sidecar(const struct point *point, const json_t *sidecar)
{
    const json_t *made = json_object_get(sidecar, "petrecon");
    const char *version = json_string_value(json_object_get(made, "Version"));

    if (!version || strcmp(version, PETRECON_VERSION) != 0)
        return false;
    if (point->status == POINT_DONE)
        return true;
    return answers_request(point, made) &&
           (!point->provenance || json_equal(json_object_get(made, "InputChecksums"),
                                             json_object_get(point->provenance, "InputChecksums")));
}

enum point_status point_read_status(const struct point *point, json_t **found)
{
    const char *image = point->settings->output.image;
    json_t *note = read_note(point);
    const bool torn = json_object_get(note, "Writing") != NULL;
    char path[PATH_MAX];

    *found = answers_request(point, note) && json_is_string(json_object_get(note, "Failure"))
                 ? json_incref(json_object_get(note, "Failure"))
                 : NULL;
    json_decref(note);
    if (*found && point->status != POINT_DONE)
        return POINT_FAILED;
    json_decref(*found);
    *found = NULL;
    if (torn || !file_exists(image) || result_path(image, RESULT_SIDECAR, path, &(struct error){0}))
        return POINT_MISSING;

    json_t *sidecar = json_load_file(path, 0, NULL);
    if (is_own_sidecar(point, sidecar))
        *found = sidecar;
    else
        json_decref(sidecar);
    return *found ? POINT_DONE : POINT_MISSING;
}

struct point_name point_name(const struct point *point)
{
    const struct config *config = point->config;
    struct point_name name = {""};

    text_append(name.text, sizeof name.text, "point %d of %d (", point->index + 1,
                config->point_count);
    if (point->settings->output.label)
        text_append(name.text, sizeof name.text, "%s", path_name(point->settings->output.image));
    for (int k = 0; k < config->swept_key_count && !point->settings->output.label; k++)
        text_append(name.text, sizeof name.text, "%s%s = %s", k > 0 ? ", " : "",
                    config->swept_keys[k], config->points[point->index].values[k]);
    text_append(name.text, sizeof name.text, ")");
    return name;
}
