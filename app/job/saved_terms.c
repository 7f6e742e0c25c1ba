#include "app/job/saved_terms.h"

#include "app/files/file.h"
#include "app/files/path.h"
#include "app/formats/interfile/acquisition.h"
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

/* The frames share their attenuation factors. */
static int count_parts(const struct settings *settings, enum saved_term term)
{
    const bool wanted[SAVED_TERMS] = {settings->output.save.randoms, settings->output.save.scatter,
                                      settings->output.save.acf};
    const int frames = term == SAVED_ACF ? 1 : settings->frames.durations_s.count;

    return wanted[term] ? max_int(1, max_int(settings->beds.count, frames)) : 0;
}

static int name_file(const struct settings *settings, enum saved_term term, int part,
                     const char *extension, char path[PATH_MAX], struct error *err)
{
    const char *name = strrchr(keys[term], '.') + 1;
    char suffix[64];

    if (count_parts(settings, term) > 1)
        snprintf(suffix, sizeof suffix, "_%s_%s%d%s", name,
                 settings->beds.count > 0 ? "bed" : "frame", part + 1, extension);
    else
        snprintf(suffix, sizeof suffix, "_%s%s", name, extension);
    return path_with_suffix(settings->output.image, suffix, path, err);
}

int saved_terms_check(const struct settings *settings, struct error *err)
{
    const struct output_settings *output = &settings->output;
    const struct data_settings *data = &settings->data;

    if (output->save.randoms && settings->corrections.randoms == RANDOMS_NONE)
        return settings_error(settings, &output->save.randoms, err,
                              "none are estimated; set corrections.randoms = \"delayeds\"");
    if (output->save.scatter && settings->corrections.scatter == SCATTER_NONE)
        return settings_error(settings, &output->save.scatter, err,
                              "none is estimated; set corrections.scatter = \"sss\"");
    if (output->save.acf && data->mu_map.count == 0 && !data->ct.file)
        return settings_error(settings, &output->save.acf, err,
                              "none are computed; set data.mu_map or data.ct");
    return 0;
}

int saved_terms_visit(const struct settings *settings, settings_file_visitor *visit, void *context,
                      struct error *err)
{
    char path[PATH_MAX];

    for (enum saved_term term = 0; term < SAVED_TERMS; term++)
        for (int n = 0; n < 2 * count_parts(settings, term); n++)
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

int saved_terms_write(const struct settings *settings, int part, const struct plan *plan,
                      struct workspace *workspace, struct outputs *outputs, struct error *err)
{
    const struct frame *frame = &plan->frames.items[workspace->frame.index];
    const struct acquisition acquisition = {.position = plan->scan.placement.position,
                                            .start_s = frame->start_s,
                                            .duration_s = frame->duration_s};
    struct term *const terms[SAVED_TERMS] = {workspace->backgrounds.randoms,
                                             workspace->backgrounds.scatter,
                                             workspace->inputs.map_attenuation};

    for (enum saved_term term = 0; term < SAVED_TERMS; term++) {
        char path[PATH_MAX];
        struct step step;

        if (part >= count_parts(settings, term))
            continue;
        step_begin(&step, &workspace->timings, "saving");
        if (name_file(settings, term, part, ".hs", path, err) ||
            (term == SAVED_ACF ? term_write_inverse : term_write)(outputs, path, terms[term],
                                                                  &acquisition, err) ||
            step_end(&step, NULL, err))
            return -1;
    }
    return 0;
}
