#include "app/job/saved_terms.h"

#include "app/files/file.h"
#include "app/files/path.h"
#include "app/files/text.h"
#include "app/formats/interfile/scan.h"
#include "app/formats/nifti/nifti.h"
#include "app/job/term_output.h"

#include <string.h>

enum saved_term {
    SAVED_RANDOMS,
    SAVED_SCATTER,
    SAVED_ACF,
    SAVED_SENSITIVITY, /* a volume; the others are sinograms */
    SAVED_TERMS,
};

static const char *const keys[SAVED_TERMS] = {"output.save.randoms", "output.save.scatter",
                                              "output.save.acf", "output.save.sensitivity"};

/* The frames of a bed share their attenuation factors and sensitivity. */
static int files_for_each_bed(const struct settings *settings, enum saved_term term)
{
    const bool wanted[SAVED_TERMS] = {settings->output.save.randoms, settings->output.save.scatter,
                                      settings->output.save.acf, settings->output.save.sensitivity};

    return !wanted[term]       ? 0
           : term >= SAVED_ACF ? 1
                               : max_int(1, settings->frames.durations_s.count);
}

static int count_files(const struct settings *settings, enum saved_term term)
{
    return max_int(1, settings->beds.count) * files_for_each_bed(settings, term);
}

static int name_file(const struct settings *settings, enum saved_term term, int index,
                     const char *extension, char path[PATH_MAX], struct error *err)
{
    const int frames = max_int(1, files_for_each_bed(settings, term));
    char suffix[64] = "";

    text_append(suffix, sizeof suffix, "_%s", strrchr(keys[term], '.') + 1);
    if (settings->beds.count > 1)
        text_append(suffix, sizeof suffix, "_bed%d", index / frames + 1);
    if (frames > 1)
        text_append(suffix, sizeof suffix, "_frame%d", index % frames + 1);
    text_append(suffix, sizeof suffix, "%s", extension);
    return path_with_suffix(settings->output.image, suffix, path, err);
}

int saved_terms_visit(const struct settings *settings, settings_file_visitor *visit, void *context,
                      struct error *err)
{
    char path[PATH_MAX];

    for (enum saved_term term = 0; term < SAVED_TERMS; term++) {
        const int files = term == SAVED_SENSITIVITY ? 1 : 2;

        for (int n = 0; n < files * count_files(settings, term); n++) {
            const char *extension = files == 1 ? ".nii" : n % 2 == 0 ? ".hs" : ".s";

            if (name_file(settings, term, n / files, extension, path, err) ||
                visit(context, keys[term], path, err))
                return -1;
        }
    }
    return 0;
}

static int find_file(void *complete, const char *key, const char *path, struct error *err)
{
    char header[PATH_MAX];

    if (!file_exists(path)) {
        *(bool *)complete = false;
        return 0;
    }
    snprintf(header, sizeof header, "%.*s.hs", (int)(strrchr(path, '.') - path), path);
    if (key == keys[SAVED_SENSITIVITY] ? nifti_is_own(path)
                                       : file_contains(header, INTERFILE_SIGNATURE, 256))
        return 0;
    return error_input(err,
                       "%s: %s exists, and petrecon did not write it; choose another name for the "
                       "image, or add --force to replace it",
                       key, path);
}

int saved_terms_find(const struct settings *settings, bool *complete, struct error *err)
{
    *complete = true;
    return saved_terms_visit(settings, find_file, complete, err);
}

/* It covers the support, and lies where the bed's voxels do in the result. */
static int write_sensitivity(const struct plan *plan, const struct scan *scan,
                             struct workspace *workspace, struct outputs *outputs, const char *path,
                             struct error *err)
{
    struct grid grid = scan->system.grid;

    grid.origin_mm[2] += (float)scan->placement.bed_shift_mm;

    struct volume volume = placement_describe(&plan->placement, &grid, 1);
    struct pool pool = {0};
    float *image = pool_host(&pool, grid_voxels(&grid), sizeof *image, err);

    volume.values = pool_host(&pool, grid_voxels(&grid), sizeof *image, err);

    int rc = pool.failed ? -1 : workspace_sensitivity(workspace, image, err);
    if (rc == 0) {
        placement_from_image(image, &volume, 0);
        rc = nifti_write(outputs, path, &volume, err);
    }
    pool_release(&pool);
    return rc;
}

int saved_terms_write(const struct plan *plan, const struct part *part, struct workspace *workspace,
                      const struct steps *steps, struct outputs *outputs, struct error *err)
{
    const struct computed_terms computed = workspace_terms(workspace);
    const struct acquisition acquisition = {.position = plan->placement.position,
                                            .start_s = part->frame->start_s,
                                            .duration_s = part->frame->duration_s};
    struct term *const terms[SAVED_TERMS] = {computed.randoms, computed.scatter,
                                             computed.attenuation};

    for (enum saved_term term = 0; term < SAVED_TERMS; term++) {
        const int frames = files_for_each_bed(plan->settings, term);
        char path[PATH_MAX];

        if (part->volume >= frames)
            continue;
        steps_begin(steps, "saving");
        if (name_file(plan->settings, term, part->scan->bed * frames + part->volume,
                      term == SAVED_SENSITIVITY ? ".nii" : ".hs", path, err))
            return -1;

        const int rc = term == SAVED_SENSITIVITY
                           ? write_sensitivity(plan, part->scan, workspace, outputs, path, err)
                           : (term == SAVED_ACF ? term_write_inverse : term_write)(
                                 outputs, path, terms[term], &acquisition, err);
        if (rc != 0 || steps_end(steps, err))
            return -1;
    }
    return 0;
}
