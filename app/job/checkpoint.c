#include "app/job/checkpoint.h"

#include "app/files/path.h"
#include "app/job/checkpoint_file.h"
#include "app/job/provenance.h"
#include "app/job/stop.h"
#include "app/report/part_report.h"
#include "core/clock.h"

#include <string.h>
#include <unistd.h>

static int checkpoint_path(const struct checkpoints *target, char path[PATH_MAX], struct error *err)
{
    char suffix[48] = ".checkpoint";

    if (target->parts > 1)
        snprintf(suffix, sizeof suffix, ".part-%d.checkpoint", target->part + 1);
    return path_with_suffix(target->image_path, suffix, path, err);
}

bool checkpoint_find(const char *image_path, int part, int parts, char path[PATH_MAX])
{
    const struct checkpoints target = {.image_path = image_path, .part = part, .parts = parts};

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

bool checkpoints_have_settings(const char *image_path, int parts, uint64_t fingerprint)
{
    json_t *wanted = result_hash(fingerprint);
    char path[PATH_MAX];
    bool found = false;

    for (int part = 0; part < parts && !found; part++) {
        struct checkpoint_file file = {0};

        if (checkpoint_find(image_path, part, parts, path) &&
            checkpoint_file_open(path, &file, &(struct error){0}) == 0) {
            const json_t *origin = json_object_get(file.header, "Origin");

            found = json_equal(json_array_get(json_object_get(origin, "Settings"), 0), wanted);
        }
        checkpoint_file_close(&file);
    }
    json_decref(wanted);
    return found;
}

void checkpoints_remove(const char *image_path, int parts)
{
    char path[PATH_MAX];

    for (int part = 0; part < parts; part++)
        if (checkpoint_find(image_path, part, parts, path))
            unlink(path);
}

/* Ranks that split a reconstruction hold the same state, so the first saves it. */
static bool saves(const struct checkpoints *target)
{
    return target->origin && target->ranks.index == 0;
}

/* Takes over `content`. */
static int save(const struct checkpoints *target, const char *kind, json_t *content,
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

static int check_origin(const struct checkpoints *target, const char *path, const json_t *header,
                        struct error *err)
{
    const json_t *saved = json_object_get(header, "Origin");

    if (origins_agree(saved, target->origin, "Settings") &&
        origins_agree(saved, target->origin, "InputChecksums") &&
        json_integer_value(json_object_get(header, "Part")) == target->part + 1)
        return 0;
    return error_input(err, "%s is of other settings or inputs", path);
}

/* An upgrade must not cost a long job its work, but it may have corrected what the file holds. */
static void warn_of_other_version(const char *path, const json_t *header, struct diagnostics *out)
{
    const char *version =
        json_string_value(json_object_get(json_object_get(header, "Origin"), "Version"));

    if (version && strcmp(version, PETRECON_VERSION) != 0)
        diagnostics_warn(
            out, "checkpoint-version", "output.image",
            "%s is the work of petrecon %s; to have this version do it all, delete the "
            "checkpoints and add --force",
            path, version);
}

/* The header's member `kind`, or NULL. To be trusted, the file must have `count` sound values; with
 * a count of 0 they are not looked at. Close the file in any case. */
static json_t *open_content(const struct checkpoints *target, const char *kind, int64_t count,
                            struct checkpoint_file *file)
{
    struct error why = {0};
    char path[PATH_MAX];

    *file = (struct checkpoint_file){0};
    if (!target->origin || checkpoint_path(target, path, &why) || !file_exists(path))
        return NULL;
    if (checkpoint_file_open(path, file, &why) == 0 &&
        check_origin(target, path, file->header, &why) == 0) {
        json_t *content = json_object_get(file->header, kind);

        if (!content || count == 0)
            return content;
        if (checkpoint_file_verify(path, file, &why) == 0) {
            warn_of_other_version(path, file->header, target->diagnostics);
            return file->count == count ? content : NULL;
        }
    }
    if (count > 0)
        diagnostics_note(target->diagnostics, "checkpoint-unused", "output.image",
                         "%s; it is not used", why.message);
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

static json_t *reports_to_json(const struct solver *solver)
{
    json_t *reports = json_array();

    for (const struct iteration_report *report = solver->reports;
         report < solver->reports + solver->iterations; report++)
        if (json_array_append_new(
                reports, json_pack("{s:o, s:o, s:I, s:o, s:o, s:f}", "LogLikelihood",
                                   result_number(report->log_likelihood), "Penalty",
                                   result_number(report->penalty), "HeldVoxels",
                                   (json_int_t)report->held_voxels, "Change",
                                   result_number(report->change), "Residual",
                                   result_number(report->residual), "Seconds", report->time_s))) {
            json_decref(reports);
            return NULL;
        }
    return reports;
}

static struct iteration_report report_of_json(const json_t *stored, int iteration)
{
    /* Up to 0.1.1, SIRT stored the rows of its table. */
    if (json_is_array(stored))
        return (struct iteration_report){.iteration = iteration,
                                         .residual = json_number_value(json_array_get(stored, 2)),
                                         .time_s = json_number_value(json_array_get(stored, 3))};
    return (struct iteration_report){.iteration = iteration,
                                     .log_likelihood = result_number_at(stored, "LogLikelihood"),
                                     .penalty = result_number_at(stored, "Penalty"),
                                     .held_voxels =
                                         json_integer_value(json_object_get(stored, "HeldVoxels")),
                                     .change = result_number_at(stored, "Change"),
                                     .residual = result_number_at(stored, "Residual"),
                                     .time_s = result_number_at(stored, "Seconds")};
}

static int restore_solver(json_t *stored, const float *images, struct solver *solver,
                          struct error *err)
{
    const char *member = solver->method->state_name, *name = NULL;
    const json_t *reports = json_object_get(stored, "Iterations");
    json_t *figures = member ? json_object_get(stored, member) : stored, *value = NULL;
    struct solver_state state = {.images = images};
    int count = 0;

    solver->iterations = (int)json_array_size(reports);
    for (int n = 0; n < solver->iterations; n++)
        solver->reports[n] = report_of_json(json_array_get(reports, (size_t)n), n + 1);
    json_object_foreach(figures, name, value)
    {
        if (count < FIGURES_MAX - 1 && (json_is_number(value) || json_is_boolean(value)))
            state.figures[count++] =
                (struct figure){name, json_is_true(value) + json_number_value(value), false};
    }
    return solver->method->restore(solver, &state, err);
}

int checkpoint_resume_solver(struct checkpoints *target, struct solver *solver, int iterations,
                             struct error *err)
{
    struct checkpoint_file file;
    json_t *stored =
        open_content(target, "Solver", solver->method->state_images * solver->voxels, &file);
    const int reached = (int)json_array_size(json_object_get(stored, "Iterations"));
    bool usable = false;
    int rc = seen_by_all(&target->ranks, reached, &usable, err);

    target->saved_s = clock_now_s();
    if (rc == 0 && usable && reached > solver->iterations && reached <= iterations) {
        log_info(target->stopwatch->log, "going on from the checkpoint after iteration %d",
                 reached);
        rc = restore_solver(stored, file.values, solver, err);
    }
    checkpoint_file_close(&file);
    return rc;
}

static json_t *solver_to_json(const struct solver *solver, const struct solver_state *state)
{
    const char *member = solver->method->state_name;
    json_t *stored = json_pack("{s:o}", "Iterations", reports_to_json(solver));

    if (member)
        json_object_set_new(stored, member, json_object());
    if (figures_to_json(state->figures, member ? json_object_get(stored, member) : stored) == 0)
        return stored;
    json_decref(stored);
    return NULL;
}

/* With ranks, the first saves for all, and its stop then reaches the others. */
int checkpoint_save_solver(void *checkpoints, struct solver *solver, struct error *err)
{
    struct checkpoints *target = checkpoints;
    const bool is_due = stop_requested() || clock_now_s() - target->saved_s >= target->interval_s;
    struct solver_state state = {0};
    struct pool pool = {0};

    if (!saves(target) || !is_due || solver->in_mid_cycle)
        return 0;

    int rc = provenance_check_unchanged(target->input_files, err);
    if (rc == 0)
        rc = solver->method->save(solver, &pool, &state, err);
    if (rc == 0)
        rc = save(target, "Solver", solver_to_json(solver, &state), state.images,
                  solver->method->state_images * solver->voxels, err);
    pool_release(&pool);
    target->saved_s = clock_now_s();
    return rc == 0 ? stop_check(0, err) : -1;
}

int checkpoint_save_kept(const struct checkpoints *target, struct error *err)
{
    struct kept_parts *kept = target->kept;
    struct checkpoints each = *target;

    if (kept->count == 0 || !saves(target))
        return 0;
    if (provenance_check_unchanged(target->input_files, err))
        return -1;
    for (each.part = 0; each.part < kept->count; each.part++) {
        struct kept_part *part = &kept->items[each.part];

        if (!part->finished || part->is_saved)
            continue;
        if (save(&each, "Finished", json_incref(part->finished), part->values, part->count, err))
            return -1;
        part->is_saved = true;
    }
    kept->saved_s = clock_now_s();
    return 0;
}

static json_t *finished_to_json(const struct timings *timings, const struct result *result)
{
    json_t *seconds = json_object();

    for (int n = 0; n < timings->count; n++)
        json_object_set_new(seconds, timings->names[n], json_real(timings->seconds[n]));
    return json_pack("{s:O, s:O, s:O, s:o}", "Frames", result->frames, "Rows", result->rows,
                     "Diagnostics", result->diagnostics, "Seconds", seconds);
}

int checkpoint_save_part(const struct checkpoints *target, const float *values, int64_t count,
                         struct result *result, struct error *err)
{
    struct kept_parts *kept = target->kept;
    /* A checkpoint tells a later run that such files have been replaced. */
    const bool has_files = result->outputs.files != NULL;

    if (saves(target) && (has_files || kept->count == 0) &&
        (provenance_check_unchanged(target->input_files, err) ||
         outputs_commit(&result->outputs, err)))
        return -1;
    if (kept->count == 0 && !saves(target))
        return 0;

    json_t *finished = finished_to_json(&target->stopwatch->timings, result);
    if (!finished)
        return error_failure(err, "out of memory");
    if (kept->count == 0)
        return save(target, "Finished", finished, values, count, err);
    kept_parts_add(kept, target->part, finished);

    const bool is_large = kept_parts_are_large(kept);
    if ((has_files || is_large || clock_now_s() - kept->saved_s >= target->interval_s) &&
        checkpoint_save_kept(target, err))
        return -1;
    if (is_large)
        kept_parts_drop_beds(kept);
    return 0;
}

static const struct kept_part *find_kept(const struct checkpoints *target)
{
    const struct kept_parts *kept = target->kept;

    return kept->count > 0 && kept->items[target->part].finished ? &kept->items[target->part]
                                                                 : NULL;
}

bool checkpoint_has_part(const struct checkpoints *target)
{
    struct checkpoint_file file = {0};
    const bool found = find_kept(target) || open_content(target, "Finished", 0, &file);

    checkpoint_file_close(&file);
    return found;
}

static int add_finished(const json_t *finished, struct timings *timings, struct result *result,
                        struct error *err)
{
    const char *name = NULL;
    json_t *seconds = NULL;

    json_object_foreach(json_object_get(finished, "Seconds"), name, seconds)
        timings_add(timings, name, json_number_value(seconds));
    json_array_extend(result->diagnostics, json_object_get(finished, "Diagnostics"));
    if (json_array_extend(result->frames, json_object_get(finished, "Frames")) ||
        json_array_extend(result->rows, json_object_get(finished, "Rows")))
        return error_failure(err, "out of memory");
    return 0;
}

int checkpoint_restore_part(const struct checkpoints *target, float *values, int64_t count,
                            struct result *result, bool *found, struct error *err)
{
    const struct kept_part *kept = find_kept(target);
    struct checkpoint_file file = {0};
    const json_t *finished = kept                ? kept->finished
                             : target->parts > 1 ? open_content(target, "Finished", count, &file)
                                                 : NULL;
    int rc = seen_by_all(&target->ranks, finished != NULL, found, err);

    if (rc == 0 && *found && finished) {
        const float *stored = kept ? kept->values : file.values;

        if (stored != values)
            memcpy(values, stored, (size_t)count * sizeof *stored);
        rc = add_finished(finished, &target->stopwatch->timings, result, err);
    }
    checkpoint_file_close(&file);
    return rc;
}
