#include "app/job/checkpoint.h"

#include "app/files/path.h"
#include "app/job/stop.h"
#include "app/report/log.h"
#include "core/clock.h"

#include <string.h>
#include <unistd.h>

static int checkpoint_path(const struct checkpoint_target *target, char path[PATH_MAX],
                           struct error *err)
{
    char suffix[48] = ".checkpoint";

    if (target->parts > 1)
        snprintf(suffix, sizeof suffix, ".part-%d.checkpoint", target->part + 1);
    return path_with_suffix(target->image_path, suffix, path, err);
}

bool checkpoint_find(const char *image_path, int part, int parts, char path[PATH_MAX])
{
    const struct checkpoint_target target = {
        .image_path = image_path, .part = part, .parts = parts};

    return checkpoint_path(&target, path, &(struct error){0}) == 0 && file_exists(path);
}

bool checkpoints_exist(const char *image_path, int parts)
{
    char path[PATH_MAX];

    for (int part = 0; part < parts; part++)
        if (checkpoint_find(image_path, part, parts, path))
            return true;
    return false;
}

void checkpoints_remove(const char *image_path, int parts)
{
    char path[PATH_MAX];

    for (int part = 0; part < parts; part++)
        if (checkpoint_find(image_path, part, parts, path))
            unlink(path);
}

/* Ranks that split a reconstruction hold the same state, so the first saves it. */
static bool saves(const struct workspace *workspace)
{
    return workspace->checkpoint.origin && workspace->ranks.index == 0;
}

/* Takes over `content`. */
static int save(const struct checkpoint_target *target, const char *kind, json_t *content,
                const float *values, int64_t count, struct error *err)
{
    json_t *header = json_pack("{s:O, s:i, s:o}", "Origin", target->origin, "Part",
                               target->part + 1, kind, content);
    char path[PATH_MAX];
    int rc = checkpoint_path(target, path, err);

    if (rc == 0)
        rc = header ? checkpoint_file_write(path, header, values, count, err)
                    : error_failure(err, "out of memory");
    json_decref(header);
    return rc;
}

static bool origins_agree(const json_t *saved, const json_t *wanted, const char *member)
{
    return json_equal(json_object_get(saved, member), json_object_get(wanted, member));
}

static int check_origin(const struct checkpoint_target *target, const char *path,
                        const json_t *header, struct error *err)
{
    const json_t *saved = json_object_get(header, "Origin");

    if (origins_agree(saved, target->origin, "Settings") &&
        origins_agree(saved, target->origin, "InputChecksums") &&
        json_integer_value(json_object_get(header, "Part")) == target->part + 1)
        return 0;
    return error_input(err, "%s is of other settings or inputs", path);
}

/* An upgrade must not cost a long job its work, but it may have corrected what the file holds. */
static void warn_of_other_version(const char *path, const json_t *header)
{
    const char *version =
        json_string_value(json_object_get(json_object_get(header, "Origin"), "Version"));

    if (version && strcmp(version, PETRECON_VERSION) != 0)
        log_warning("%s is the work of petrecon %s; to have this version do it all, delete the "
                    "checkpoints and add --force",
                    path, version);
}

/* The header's member `kind`, or NULL. To be trusted, the file must have `count` sound values; with
 * a count of 0 they are not looked at. Close the file in any case. */
static const json_t *open_content(const struct checkpoint_target *target, const char *kind,
                                  int64_t count, struct checkpoint_file *file)
{
    struct error why = {0};
    char path[PATH_MAX];

    *file = (struct checkpoint_file){0};
    if (!target->origin || checkpoint_path(target, path, &why) || !file_exists(path))
        return NULL;
    if (checkpoint_file_open(path, file, &why) == 0 &&
        check_origin(target, path, file->header, &why) == 0) {
        const json_t *content = json_object_get(file->header, kind);

        if (!content || count == 0)
            return content;
        if (checkpoint_file_verify(path, file, &why) == 0) {
            warn_of_other_version(path, file->header);
            return file->count == count ? content : NULL;
        }
    }
    if (count > 0)
        log_note("%s; it is not used", why.message);
    return NULL;
}

/* Ranks may not all see one file, and must take the same path. */
static int seen_by_all(const struct ranks *ranks, int seen, bool *by_all, struct error *err)
{
    double sums[] = {seen, (double)seen * seen};

    if (ranks_sum_numbers(ranks, sums, COUNT_OF(sums), err))
        return -1;
    *by_all = sums[0] > 0 && sums[0] * sums[0] == sums[1] * ranks_count(ranks);
    return 0;
}

/* With ranks, the first saves for all, and its stop then reaches the others. */
bool checkpoint_due(const struct workspace *workspace, const struct plan *plan)
{
    const double unsaved_s = clock_now_s() - workspace->checkpoint.saved_s;

    return saves(workspace) &&
           (stop_requested() || unsaved_s >= plan->settings->recon.checkpoint_s);
}

int checkpoint_save_solver(struct workspace *workspace, json_t *state, const float *values,
                           int64_t count, struct error *err)
{
    if (save(&workspace->checkpoint, "Solver", state, values, count, err))
        return -1;
    workspace->checkpoint.saved_s = clock_now_s();
    return stop_check(0, err);
}

int checkpoint_open_solver(struct workspace *workspace, int done, int64_t count,
                           struct checkpoint_file *file, const json_t **state, struct error *err)
{
    const json_t *found = open_content(&workspace->checkpoint, "Solver", count, file);
    const int reached = (int)json_array_size(json_object_get(found, "Iterations"));
    bool usable = false;

    workspace->checkpoint.saved_s = clock_now_s();
    *state = NULL;
    if (seen_by_all(&workspace->ranks, reached, &usable, err))
        return -1;
    if (usable && reached > done) {
        log_info("going on from the checkpoint after iteration %d", reached);
        *state = found;
    }
    return 0;
}

int checkpoint_save_part(const struct workspace *workspace, const struct finished_part *part,
                         struct error *err)
{
    const struct timings *timings = &workspace->timings;

    if (!saves(workspace))
        return 0;
    if (outputs_commit(&part->result->outputs, err))
        return -1;

    json_t *seconds = json_object();
    for (int n = 0; n < timings->count; n++)
        json_object_set_new(seconds, timings->names[n], json_real(timings->seconds[n]));
    return save(&workspace->checkpoint, "Finished",
                json_pack("{s:O, s:O, s:o}", "Frames", part->frames, "Rows", part->result->rows,
                          "Seconds", seconds),
                part->values, part->count, err);
}

bool checkpoint_has_part(const struct workspace *workspace)
{
    struct checkpoint_file file;
    const bool found = open_content(&workspace->checkpoint, "Finished", 0, &file) != NULL;

    checkpoint_file_close(&file);
    return found;
}

int checkpoint_restore_part(struct workspace *workspace, const struct finished_part *part,
                            bool *found, struct error *err)
{
    struct checkpoint_file file = {0};
    const json_t *finished =
        workspace->checkpoint.parts > 1
            ? open_content(&workspace->checkpoint, "Finished", part->count, &file)
            : NULL;
    int rc = seen_by_all(&workspace->ranks, finished != NULL, found, err);

    if (rc == 0 && *found && finished) {
        const char *name = NULL;
        json_t *seconds = NULL;

        memcpy(part->values, file.values, (size_t)part->count * sizeof *file.values);
        json_object_foreach(json_object_get(finished, "Seconds"), name, seconds)
            timings_add(&workspace->timings, name, json_number_value(seconds));
        if (json_array_extend(part->frames, json_object_get(finished, "Frames")) ||
            json_array_extend(part->result->rows, json_object_get(finished, "Rows")))
            rc = error_failure(err, "out of memory");
    }
    checkpoint_file_close(&file);
    return rc;
}
