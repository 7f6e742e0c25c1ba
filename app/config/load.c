/* From a config file to the settings of each of its points. */
#include "app/config/sweep/sweep.h"
#include "app/formats/format.h"

#include <stdlib.h>
#include <string.h>

/* Whether a key that the user gave has an effect, over all points. */
struct key_use {
    const struct value *unused; /* its value at some point where it had no effect */
    bool used;                  /* at some point */
    bool used_without_overrides;
};

struct load {
    struct loader loader;
    struct assignments from_files, with_overrides;
    struct assignments of_base; /* the latter without the paths that each point fills in */
    struct text_list overridden;
    struct settings *defaults, base;
    struct sweep sweep;
    struct key_use uses[KEYS_MAX];
};

static void restore_default(const struct load *load, int k, struct settings *settings)
{
    memcpy((char *)settings + keys[k].offset, (const char *)load->defaults + keys[k].offset,
           keys[k].size);
}

static int read_defaults(struct load *load)
{
    const struct origin origin = {.file = "the default", .folder = "/"};

    load->defaults = pool_host(load->loader.pool, 1, sizeof *load->defaults, load->loader.err);
    if (!load->defaults)
        return -1;
    for (int k = 0; k < key_count; k++) {
        const struct value word = {.kind = VALUE_WORD, .text = keys[k].fallback, .origin = origin};

        if (word.text && key_read(k, &word, load->defaults, &load->loader))
            return -1;
    }
    return 0;
}

/* Brings settings that were read from `old` up to date with `now`. */
static int read_changes(struct load *load, const struct assignments *old, struct assignments *now,
                        struct settings *settings)
{
    bool new_scanner = false;

    if (scanner_setting_expand(now, &load->loader))
        return -1;
    for (int k = 0; k < key_count; k++) {
        if (now->given[k] == old->given[k])
            continue;
        if (key_is_of_scanner(k))
            new_scanner = true;
        else if (!now->given[k])
            restore_default(load, k, settings);
        else if (key_read(k, now->given[k], settings, &load->loader))
            return -1;
    }
    return new_scanner ? scanner_setting_read(now, settings, &load->loader) : 0;
}

/* The settings as they would be without --set, as far as they can be read. */
static struct settings without_overrides(struct load *load, const struct assignments *point,
                                         const struct settings *settings)
{
    struct settings before = *settings;
    struct error ignored;
    struct loader loader = {.pool = load->loader.pool, .err = &ignored};

    for (int k = 0; k < key_count; k++) {
        const struct value *now = load->with_overrides.given[k], *old = load->from_files.given[k];

        if (now != old && point->given[k] == now && (!old || key_read(k, old, &before, &loader)))
            restore_default(load, k, &before);
    }
    return before;
}

static struct settings probe_prompts(struct settings s)
{
    const char *prompts = s.beds.count > 0 ? s.beds.items[0].prompts : s.data.prompts;

    s.prompts_are_sinogram =
        s.command == SETTINGS_FOR_RUN && prompts && path_holds(prompts, CONTENT_SINOGRAM);
    return s;
}

/* Records where each value came from, and resets the keys that have no effect. */
static int set_origins(struct load *load, const struct assignments *point,
                       struct settings *settings)
{
    *settings = probe_prompts(*settings);

    const struct settings as_given = *settings;
    const struct settings before = probe_prompts(without_overrides(load, point, settings));

    struct assignments *kept = pool_host(load->loader.pool, 1, sizeof *kept, load->loader.err);
    if (!kept)
        return -1;
    *kept = *point;
    settings->given = kept->given;
    for (int k = 0; k < key_count; k++) {
        const struct value *given = point->given[k];
        struct key_use *use = &load->uses[k];

        if (given && !key_has_effect(&keys[k], &as_given)) {
            use->unused = given;
            use->used_without_overrides |= key_has_effect(&keys[k], &before);
            if (!key_is_of_scanner(k))
                restore_default(load, k, settings);
            given = NULL;
        }
        use->used |= given != NULL;
        settings->origins[k] = given              ? ORIGIN_USER
                               : keys[k].fallback ? ORIGIN_DEFAULT
                                                  : ORIGIN_NONE;
    }
    return 0;
}

static bool is_of_cohort(const struct sweep *sweep, int axis)
{
    static const char *const marks[] = {"output.label", "data.prompts", "beds", "ct.projections"};

    for (int c = 0; c < sweep->column_count; c++)
        for (int n = 0; n < COUNT_OF(marks); n++)
            if (sweep->columns[c].axis == axis && (strcmp(sweep->columns[c].key, marks[n]) == 0 ||
                                                   !assignments_know_name(sweep->columns[c].key)))
                return true;
    return false;
}

/* How an image is made may serve all subjects. A file or a fact of the study is of one alone. */
static int check_empty_cell(struct load *load, const struct sweep_column *column,
                            const struct value *cell)
{
    static const char *const methods_of_all[] = {"recon", "prior", "projector", "output"};
    bool is_given = false, is_personal = true;

    for (int k = 0; k < key_count; k++) {
        if (!key_is_in(keys[k].name, column->key) || !load->with_overrides.given[k])
            continue;
        is_given = true;
        for (int n = 0; n < COUNT_OF(methods_of_all) && keys[k].type != &type_volume; n++)
            is_personal &= !key_is_in(keys[k].name, methods_of_all[n]);
    }
    if (!is_given || !is_personal || !is_of_cohort(&load->sweep, column->axis))
        return 0;
    return origin_error(
        &cell->origin, column->key, load->loader.err,
        "the cell is empty, and the config's own value may be another subject's; fill it in, or "
        "leave the key out of the config (\"\" removes an inherited value)");
}

/* In a sweep over keys of `simulate`, each scan has a folder of its own. */
static int find_scan(struct load *load, int index, struct assignments *given,
                     struct config_point *point)
{
    struct loader *loader = &load->loader;
    struct settings *settings = &point->settings;
    const struct assignments before = *given;
    const struct value *prompts = given->given[key_find("data.prompts")];

    if (settings->command == SETTINGS_FOR_RUN && prompts) {
        if (prompts == load->with_overrides.given[key_find("data.prompts")])
            return origin_error(&prompts->origin, "data.prompts", loader->err,
                                "the sweep has keys of `simulate`, so each point has a scan of its "
                                "own; remove this key");
        return 0;
    }
    if (!settings->simulate.folder)
        return error_input(loader->err, "%s: simulate.folder is missing", loader->files.items[0]);
    point->repeats_scan = sweep_first_of_scan(&load->sweep, index) != index;
    point->scan_folder = sweep_scan_folder(&load->sweep, index, settings->simulate.folder,
                                           loader->pool, loader->err);
    if (!point->scan_folder)
        return -1;
    if (settings->command == SETTINGS_FOR_SIMULATE) {
        settings->simulate.folder = point->scan_folder;
        return 0;
    }
    return sweep_inherit_scan(point->scan_folder, given, loader)
               ? -1
               : read_changes(load, &before, given, settings);
}

static int read_point(struct load *load, int index, struct config_point *point)
{
    struct assignments given = load->with_overrides;

    for (int c = 0; c < load->sweep.column_count; c++) {
        const struct sweep_column *column = &load->sweep.columns[c];
        const struct value *cell = &column->cells[sweep_row(column, index)];

        if (!assignments_know_name(column->key))
            continue;
        if (cell->kind == VALUE_WORD && !*cell->text
                ? check_empty_cell(load, column, cell)
                : assignments_set(&given, column->key, cell, &load->loader))
            return -1;
    }
    point->settings = load->base;
    point->settings.loaded = &point->settings;
    if (placeholders_fill(&load->sweep, index, &given, &load->loader) ||
        read_changes(load, &load->of_base, &given, &point->settings))
        return -1;
    if (sweep_simulates(&load->sweep) && find_scan(load, index, &given, point))
        return -1;
    return set_origins(load, &given, &point->settings);
}

static int read_points(struct load *load, struct config *config, struct error *err)
{
    int64_t reconstructions = 0;

    for (int n = 0; n < config->point_count; n++) {
        if (read_point(load, n, &config->points[n]))
            return -1;
        reconstructions += settings_parts(&config->points[n].settings);
        if (reconstructions > SWEEP_MAX_RECONSTRUCTIONS)
            return error_input(
                err, "%s: sweep: its points have over %d frames or beds in all, which is the limit",
                config->path, SWEEP_MAX_RECONSTRUCTIONS);
    }
    return 0;
}

/* Whether a key without effect draws a note rather than an error. */
static bool is_only_noted(const struct key *key, const struct key_use *use)
{
    const enum layer layer = use->unused->origin.layer;

    if (use->used || layer == LAYER_INHERITED)
        return true;
    if (key->when && key->when->harmless)
        return true;
    return layer == LAYER_FILE && use->used_without_overrides;
}

/* One note serves all the keys that share a condition. */
static int report_unused_keys(struct load *load)
{
    struct loader *loader = &load->loader;

    /* These had their effect when the scans were made. */
    for (int k = 0; k < key_count && sweep_simulates(&load->sweep); k++)
        if (sweep_key_describes_scan(keys[k].name) && load->base.command == SETTINGS_FOR_RUN)
            load->uses[k].unused = NULL;
    for (int k = 0; k < key_count; k++)
        if (load->uses[k].unused && !is_only_noted(&keys[k], &load->uses[k]))
            return origin_error(&load->uses[k].unused->origin, keys[k].name, loader->err,
                                "this has no effect: it is used only with %s",
                                key_condition(&keys[k]).text);
    for (int k = 0; k < key_count; k++) {
        char names[1024] = "";

        if (!load->uses[k].unused)
            continue;
        for (int other = k; other < key_count; other++) {
            if (!load->uses[other].unused ||
                strcmp(key_condition(&keys[other]).text, key_condition(&keys[k]).text) != 0)
                continue;
            text_append(names, sizeof names, "%s%s", other > k ? ", " : "", keys[other].name);
            load->uses[other].unused = NULL;
        }
        const char *note =
            text_format(loader->pool, loader->err, "%s: no effect %s; used only with %s", names,
                        load->uses[k].used ? "at some points of the sweep" : "here",
                        key_condition(&keys[k]).text);
        if (text_list_add(&loader->notes, note, loader->pool, loader->err))
            return -1;
    }
    return 0;
}

/* Reads all that does not wait for a point's values. A scanner's keys are read together. */
static int read_common(struct load *load)
{
    struct assignments *base = &load->of_base;
    bool scanner_waits = false;

    for (int k = 0; k < key_count; k++)
        scanner_waits |= key_is_of_scanner(k) && placeholder_is_any(load->with_overrides.given[k]);
    if (!scanner_waits && scanner_setting_expand(&load->with_overrides, &load->loader))
        return -1;
    *base = load->with_overrides;
    for (int k = 0; k < key_count; k++)
        if (key_is_of_scanner(k) ? scanner_waits : placeholder_is_any(base->given[k]))
            base->given[k] = NULL;
    return read_changes(load, &(struct assignments){0}, base, &load->base);
}

static int add_fallback_image(struct load *load, const char *path)
{
    const struct value **image = &load->with_overrides.given[key_find("output.image")];

    if (*image || !path)
        return 0;

    struct value *value = pool_host(load->loader.pool, 1, sizeof *value, load->loader.err);
    if (!value)
        return -1;
    *value = (struct value){.kind = VALUE_STRING,
                            .text = text_format(load->loader.pool, load->loader.err, "%s", path),
                            .origin = {.file = "the default", .folder = "/"}};
    *image = value;
    return value->text ? 0 : -1;
}

static int read_base(struct load *load, const struct settings_request *request)
{
    struct loader *loader = &load->loader;

    if (read_defaults(load) || assignments_add_file(&load->from_files, request->path, loader))
        return -1;
    load->with_overrides = load->from_files;
    for (int n = 0; n < request->override_count; n++) {
        const char *name = NULL;

        if (assignments_add_override(&load->with_overrides, request->overrides[n], &name, loader) ||
            text_list_add(&load->overridden, name, loader->pool, loader->err))
            return -1;
    }
    if (add_fallback_image(load, request->fallback_image))
        return -1;
    load->base = *load->defaults;
    load->base.is_for_model = request->is_for_model;
    load->base.defaults = load->defaults;
    load->base.image_as_given = load->with_overrides.given[key_find("output.image")];
    load->base.command = request->command;
    if (read_common(load))
        return -1;

    /* A sweep that is only for `run` may name files which the simulation has yet to make. */
    const int rc = sweep_read(&load->with_overrides, &load->overridden, &load->sweep, loader);
    if (request->command != SETTINGS_FOR_SIMULATE || !load->with_overrides.sweep ||
        sweep_simulates(&load->sweep))
        return rc;
    *loader->err = (struct error){0};
    load->sweep = (struct sweep){.given = &load->with_overrides, .point_count = 1};
    return text_list_add(&loader->notes,
                         "sweep: no effect here; `simulate` runs one that has a key of its own",
                         loader->pool, loader->err);
}

static int name_results(struct load *load, struct config *config, struct error *err)
{
    const struct value *image = load->with_overrides.given[key_find("output.image")];

    config->output_image =
        load->base.output.image ? load->base.output.image : config->points[0].settings.output.image;
    if (config->points[0].scan_folder && sweep_check_scans(config, err))
        return -1;
    if (load->sweep.column_count == 0 || load->base.command == SETTINGS_FOR_SIMULATE)
        return 0;
    if (placeholder_is_any(image) && value_is_text(image))
        config->output_image = placeholders_for_all(image, &config->pool, err);
    if (!config->output_image || sweep_name_points(&load->sweep, config, err))
        return -1;
    return sweep_group_replicates(config, &load->loader);
}

static int read_config(struct load *load, const struct settings_request *request,
                       struct config *config, struct error *err)
{
    if (read_base(load, request))
        return -1;
    config->path = load->loader.files.items[0];
    config->point_count = load->sweep.point_count;
    config->points = pool_host(&config->pool, config->point_count, sizeof *config->points, err);
    if (!config->points)
        return -1;
    if (read_points(load, config, err) || report_unused_keys(load))
        return -1;
    for (int n = 0; n < config->point_count; n++)
        if (rules_apply(&config->points[n].settings, request->path, err))
            return -1;

    if (name_results(load, config, err))
        return -1;
    for (int n = 0; n < config->point_count; n++)
        if (rules_check_thinning(&config->points[n].settings, err) ||
            rules_check_inputs(&config->points[n].settings, err))
            return -1;
    config->files = load->loader.files.items;
    config->file_count = load->loader.files.count;
    config->notes = load->loader.notes.items;
    config->note_count = load->loader.notes.count;
    return 0;
}

int config_load(const struct settings_request *request, struct config **out, struct error *err)
{
    struct config *config = calloc(1, sizeof *config);

    *out = NULL;
    if (!config)
        return error_failure(err, "out of memory for the settings");

    struct load load = {.loader = {.pool = &config->pool, .err = err, .first_text = request->text}};
    if (read_config(&load, request, config, err)) {
        config_unload(config);
        return -1;
    }
    *out = config;
    return 0;
}

void config_unload(struct config *config)
{
    if (config)
        pool_release(&config->pool);
    free(config);
}
