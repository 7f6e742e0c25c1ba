#include "app/study/checkpoint.h"

#include "app/io/path.h"
#include "app/report/log.h"
#include "app/study/stop.h"
#include "core/clock.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

static int checkpoint_path(const char *image_path, int frame, int frames, char path[PATH_MAX],
                           struct error *err)
{
    char suffix[48] = ".checkpoint";

    if (frames > 1)
        snprintf(suffix, sizeof suffix, ".frame-%d.checkpoint", frame + 1);
    return path_with_suffix(image_path, suffix, path, err);
}

void checkpoints_remove(const char *image_path, int frames)
{
    char path[PATH_MAX];

    for (int n = 0; n < frames; n++)
        if (checkpoint_path(image_path, n, frames, path, &(struct error){0}) == 0)
            unlink(path);
}

/* Ranks that split a reconstruction hold the same state, so the first saves it. */
static bool saves(const struct workspace *workspace)
{
    return workspace->origin && workspace->ranks.index == 0;
}

/* Takes over `content`. */
static int save(const struct workspace *workspace, const struct plan *plan, int frame,
                const char *kind, json_t *content, const float *values, int64_t count,
                struct error *err)
{
    json_t *header = json_pack("{s:O, s:i, s:o}", "Origin", workspace->origin, "Frame", frame + 1,
                               kind, content);
    char path[PATH_MAX];
    int rc = checkpoint_path(plan->settings->output.image, frame, plan->frames.count, path, err);

    if (rc == 0)
        rc = header ? checkpoint_file_write(path, header, values, count, err)
                    : error_failure(err, "out of memory");
    json_decref(header);
    return rc;
}

static int check_origin(const struct workspace *workspace, const char *path, int frame,
                        const json_t *header, struct error *err)
{
    if (json_equal(json_object_get(header, "Origin"), workspace->origin) &&
        json_integer_value(json_object_get(header, "Frame")) == frame + 1)
        return 0;
    return error_input(err, "%s is of other settings, inputs or version", path);
}

/* The header's member `kind`, or NULL. To be trusted, the file must have `count` sound values; with
 * a count of 0 they are not looked at. Close the file in any case. */
static const json_t *open_content(const struct workspace *workspace, const struct plan *plan,
                                  int frame, const char *kind, int64_t count,
                                  struct checkpoint_file *file)
{
    struct error why = {0};
    char path[PATH_MAX];

    *file = (struct checkpoint_file){0};
    if (!workspace->origin ||
        checkpoint_path(plan->settings->output.image, frame, plan->frames.count, path, &why) ||
        !file_exists(path))
        return NULL;
    if (checkpoint_file_open(path, file, &why) == 0 &&
        check_origin(workspace, path, frame, file->header, &why) == 0) {
        const json_t *content = json_object_get(file->header, kind);

        if (!content || count == 0)
            return content;
        if (checkpoint_file_verify(path, file, &why) == 0)
            return file->count == count ? content : NULL;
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
    return saves(workspace) && (stop_requested() || clock_now_s() - workspace->checkpoint_s >=
                                                        plan->settings->recon.checkpoint_s);
}

/* Tells apart the solves of one frame, such as those of its beds. */
static json_t *name_solve(const struct plan *plan)
{
    return json_sprintf("%016" PRIx64, plan->fingerprints[STAGE_SOLVER]);
}

int checkpoint_save_solver(struct workspace *workspace, const struct plan *plan, json_t *state,
                           const float *values, int64_t count, struct error *err)
{
    if (json_object_set_new(state, "Solve", name_solve(plan))) {
        json_decref(state);
        return error_failure(err, "out of memory");
    }
    if (save(workspace, plan, workspace->frame.index, "Solver", state, values, count, err))
        return -1;
    workspace->checkpoint_s = clock_now_s();
    return stop_check(0, err);
}

int checkpoint_open_solver(struct workspace *workspace, const struct plan *plan, int done,
                           int64_t count, struct checkpoint_file *file, const json_t **state,
                           struct error *err)
{
    const json_t *found =
        open_content(workspace, plan, workspace->frame.index, "Solver", count, file);
    json_t *name = name_solve(plan);
    const int reached = json_equal(json_object_get(found, "Solve"), name)
                            ? (int)json_array_size(json_object_get(found, "Iterations"))
                            : 0;
    bool usable = false;

    json_decref(name);
    workspace->checkpoint_s = clock_now_s();
    *state = NULL;
    if (seen_by_all(&workspace->ranks, reached, &usable, err))
        return -1;
    if (usable && reached > done) {
        log_note("going on from the checkpoint after iteration %d", reached);
        *state = found;
    }
    return 0;
}

int checkpoint_save_frame(const struct workspace *workspace, const struct plan *plan, int frame,
                          struct result *result, const json_t *frames, struct error *err)
{
    const struct timings *timings = &workspace->timings;

    if (!saves(workspace))
        return 0;
    if (outputs_commit(&result->outputs, err))
        return -1;

    json_t *seconds = json_object();
    for (int n = 0; n < timings->count; n++)
        json_object_set_new(seconds, timings->names[n], json_real(timings->seconds[n]));
    return save(
        workspace, plan, frame, "Finished",
        json_pack("{s:O, s:O, s:o}", "Frames", frames, "Rows", result->rows, "Seconds", seconds),
        result->volume.values, volume_voxels(&result->volume), err);
}

bool checkpoint_has_frame(const struct workspace *workspace, const struct plan *plan, int frame)
{
    struct checkpoint_file file;
    const bool found = open_content(workspace, plan, frame, "Finished", 0, &file) != NULL;

    checkpoint_file_close(&file);
    return found;
}

int checkpoint_restore_frame(struct workspace *workspace, const struct plan *plan, int frame,
                             struct result *result, json_t *frames, bool *found, struct error *err)
{
    const int64_t count = volume_voxels(&result->volume);
    struct checkpoint_file file = {0};
    const json_t *finished = plan->frames.count > 1
                                 ? open_content(workspace, plan, frame, "Finished", count, &file)
                                 : NULL;
    int rc = seen_by_all(&workspace->ranks, finished != NULL, found, err);

    if (rc == 0 && *found && finished) {
        const char *name = NULL;
        json_t *seconds = NULL;

        memcpy(result->volume.values + frame * count, file.values, (size_t)count * sizeof(float));
        json_object_foreach(json_object_get(finished, "Seconds"), name, seconds)
            timings_add(&workspace->timings, name, json_number_value(seconds));
        if (json_array_extend(frames, json_object_get(finished, "Frames")) ||
            json_array_extend(result->rows, json_object_get(finished, "Rows")))
            rc = error_failure(err, "out of memory");
    }
    checkpoint_file_close(&file);
    return rc;
}
