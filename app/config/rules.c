/* The rules that concern several keys at once. */
#include "app/config/loader.h"
#include "app/files/file.h"
#include "app/files/path.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int check_complete(const struct settings *s, const char *path, struct error *err)
{
    for (int k = 0; k < key_count; k++)
        if (keys[k].required && key_has_effect(&keys[k], s) && s->origins[k] == ORIGIN_NONE)
            return error_input(err, "%s: %s is missing; it is needed with %s", path, keys[k].name,
                               key_condition(&keys[k]).text);
    if (s->command == SETTINGS_FOR_SIMULATE && !s->scanner.geometry.rings)
        return error_input(err, "%s: scanner is missing; try scanner = \"demo\";", path);
    if (s->simulate.ct && s->simulate.phantom.file && !s->simulate.mu_map.file)
        return settings_error(s, &s->simulate.ct, err, "a CT scan needs simulate.mu_map");
    if (s->command == SETTINGS_FOR_SIMULATE)
        return 0;
    if (condition_holds(&with_one_bed, s) && !s->data.prompts)
        return error_input(err,
                           "%s: data.prompts is missing; name the measured counts there, or make "
                           "some with petrecon simulate",
                           path);
    if (!s->output.image)
        return error_input(err, "%s: output.image is missing", path);
    return 0;
}

static int check_output(const struct settings *s, struct error *err)
{
    const char *image = s->output.image;

    if (image && (*path_name(image) == '.' ||
                  (!path_ends_with(image, ".nii") && !path_ends_with(image, ".nii.gz"))))
        return settings_error(s, &s->output.image, err,
                              "the name must be like NAME.nii or NAME.nii.gz, but is \"%s\"",
                              path_name(image));
    return 0;
}

static int check_corrections(const struct settings *s, struct error *err)
{
    const int beds = max_int(s->beds.count, s->simulate.bed_offsets_mm.count);
    const int parts = max_int(beds, 1) * max_int(s->frames.durations_s.count, 1);

    if (s->corrections.dead_time.count > 1 && s->corrections.dead_time.count != parts)
        return settings_error(s, &s->corrections.dead_time, err,
                              "there are %d factors for %d frames or beds",
                              s->corrections.dead_time.count, parts);
    return 0;
}

static int choose_ct_method(struct settings *s, struct error *err)
{
    const bool cone = condition_holds(&with_cone_beam, s);

    if (!s->ct.projections)
        return 0;
    if (settings_given(s, &s->recon.algorithm) &&
        !method_is(settings_method(s), cone ? METHOD_FOR_CONE_BEAM : METHOD_FOR_PARALLEL_BEAM))
        return settings_error(s, &s->recon.algorithm, err, "CT data of a %s or \"sirt\"",
                              cone ? "cone beam need \"fdk\"" : "parallel beam need \"fbp\"");
    s->recon.algorithm = intended_algorithm(s);
    s->ct.beam = cone ? BEAM_CONE : BEAM_PARALLEL;
    settings_defaulted(s, &s->ct.beam);
    return 0;
}

static int complete_prior(struct settings *s, const char *path, struct error *err)
{
    struct prior_settings *prior = &s->prior;
    double *const edges[] = {&prior->scalar, &prior->delta};
    const bool has_beta = settings_given(s, &prior->beta);

    if (!prior->potential)
        return 0;
    if (has_beta && settings_given(s, &prior->strength))
        return settings_error(s, &prior->beta, err, "prior.strength sets beta too; remove one");
    if (!has_beta && !settings_given(s, &prior->strength))
        return error_input(err,
                           "%s: prior.strength or prior.beta is missing; prior.strength = 1 is a "
                           "sound start",
                           path);
    for (int n = 0; n < COUNT_OF(edges) && has_beta; n++)
        if (!settings_given(s, edges[n])) {
            *edges[n] = 1;
            settings_defaulted(s, edges[n]);
        }
    return 0;
}

int rules_apply(struct settings *s, const char *path, struct error *err)
{
    if (choose_ct_method(s, err))
        return -1;
    if (!settings_has(s, &s->recon.iterations)) {
        s->recon.iterations = settings_method(s)->default_iterations;
        settings_defaulted(s, &s->recon.iterations);
    }
    if (s->scanner.geometry.shape == SCANNER_TABLE && s->data.mode == MODE_AUTO)
        s->data.mode = MODE_LISTMODE;
    if (s->data.mode == MODE_LISTMODE && !condition_holds(&with_events, s))
        return settings_error(s, &s->data.mode, err,
                              "list mode needs prompts that are events, not a sinogram");
    if (check_complete(s, path, err) || complete_prior(s, path, err) || check_output(s, err))
        return -1;
    if (s->frames.durations_s.count > SETTINGS_MAX_FRAMES)
        return settings_error(s, &s->frames.durations_s, err,
                              "there are %d frames; the limit is %d", s->frames.durations_s.count,
                              SETTINGS_MAX_FRAMES);
    return check_corrections(s, err);
}

int rules_check_thinning(const struct settings *s, struct error *err)
{
    if (settings_thinning_exists(s))
        return 0;
    return settings_error(s, &s->data.thin.replicate, err,
                          "a fraction of %g has no replicate %d; set data.thin.fraction to at most "
                          "1 / %d, or use another data.thin.seed",
                          s->data.thin.fraction, s->data.thin.replicate, s->data.thin.replicate);
}

static bool takes_series(const char *key)
{
    const struct key_type *type = keys[key_find(key)].type;

    return type == &type_volume || type == &type_volume_list || type == &type_series;
}

static int check_input(void *context, const char *key, const char *path, struct error *err)
{
    const struct settings *s = context;
    const void *field = (const char *)s + keys[key_find(key)].offset;
    struct stat status;

    /* The same config may name, for `run`, the files that the simulation is about to make. */
    if (s->command == SETTINGS_FOR_SIMULATE && !key_is_in(key, "simulate") &&
        strcmp(key, "image.like") != 0)
        return 0;
    if (stat(path, &status) != 0 || access(path, R_OK) != 0)
        return settings_error(s, field, err, "cannot read %s: %s%s", path, strerror(errno),
                              strchr(path, '\\') ? " (write paths with /)" : "");
    if (!S_ISREG(status.st_mode) && !(S_ISDIR(status.st_mode) && takes_series(key)))
        return settings_error(s, field, err, "%s is not a file%s", path,
                              S_ISDIR(status.st_mode) ? " but a folder" : "");
    if (s->output.image && file_same(path, s->output.image))
        return settings_error(s, &s->output.image, err, "%s is an input, as %s", path, key);
    return 0;
}

int rules_check_inputs(const struct settings *settings, struct error *err)
{
    return settings_visit_inputs(settings, check_input, (void *)settings, err);
}
