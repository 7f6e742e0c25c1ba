#include "app/job/saved_terms.h"

#include "app/files/file.h"
#include "app/files/path.h"
#include "app/files/text.h"
#include "app/formats/interfile/scan.h"
#include "app/job/term_output.h"

#include <string.h>

enum saved_term {
    SAVED_RANDOMS,
    SAVED_SCATTER,
    SAVED_ACF,
    SAVED_TERMS,
};

static const char *const keys[SAVED_TERMS] = {"output.save.randoms", "output.save.scatter",
                                              "output.save.acf"};

/* The frames of a bed share their attenuation factors. */
static int files_for_each_bed(const struct settings *settings, enum saved_term term)
{
    const bool wanted[SAVED_TERMS] = {settings->output.save.randoms, settings->output.save.scatter,
                                      settings->output.save.acf};

    return !wanted[term]       ? 0
           : term == SAVED_ACF ? 1
                               : max_int(1, settings->frames.durations_s.count);
}

static int count_files(const struct settings *settings, enum saved_term term)
{
    return max_int(1, settings->beds.count) * files_for_each_bed(settings, term);
}

static int name_file(const struct settings *settings, enum saved_term term, int index,
                     const char *extension, char path[PATH_MAX], struct error *err)
{
    const int frames = files_for_each_bed(settings, term);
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

    for (enum saved_term term = 0; term < SAVED_TERMS; term++)
        for (int n = 0; n < 2 * count_files(settings, term); n++)
            if (name_file(settings, term, n / 2, n % 2 == 0 ? ".hs" : ".s", path, err) ||
                visit(context, keys[term], path, err))
                return -1;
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
    if (file_contains(header, INTERFILE_SIGNATURE, 256))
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

int saved_terms_write(const struct plan *plan, const struct part *part,
                      struct computed_terms computed, const struct steps *steps,
                      struct outputs *outputs, struct error *err)
{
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
        if (name_file(plan->settings, term, part->scan->bed * frames + part->volume, ".hs", path,
                      err))
            return -1;
        if ((term == SAVED_ACF ? term_write_inverse : term_write)(outputs, path, terms[term],
                                                                  &acquisition, err) ||
            steps_end(steps, err))
            return -1;
    }
    return 0;
}
