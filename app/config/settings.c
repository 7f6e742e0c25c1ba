/* What the program asks of settings once they are loaded. */
#include "app/config/sweep/sweep.h"
#include "app/files/text.h"

#include <assert.h>
#include <string.h>

int key_find(const char *name)
{
    for (int k = 0; k < key_count; k++)
        if (strcmp(keys[k].name, name) == 0)
            return k;
    return -1;
}

bool key_is_in(const char *name, const char *group)
{
    return text_starts_with(name, group) && strchr(".", name[strlen(group)]);
}

static int key_of_field(const struct settings *settings, const void *field)
{
    const size_t offset = (size_t)((const char *)field - (const char *)settings);
    int k = 0;

    while (offset < keys[k].offset || offset >= keys[k].offset + keys[k].size) {
        k++;
        assert(k < key_count);
    }
    return k;
}

const char *settings_key(const struct settings *settings, const void *field)
{
    return field == &settings->scanner.like ? "scanner" : keys[key_of_field(settings, field)].name;
}

enum value_origin settings_origin(const struct settings *settings, const void *field)
{
    return settings->origins[key_of_field(settings, field)];
}

void settings_resolved(struct settings *settings, const void *field)
{
    if (!settings_given(settings, field))
        settings->origins[key_of_field(settings, field)] = ORIGIN_DATA;
}

void settings_defaulted(struct settings *settings, const void *field)
{
    if (!settings_given(settings, field))
        settings->origins[key_of_field(settings, field)] = ORIGIN_DEFAULT;
}

void settings_pin(struct settings *settings)
{
    for (int k = 0; k < key_count; k++)
        if (settings->origins[k] != ORIGIN_NONE)
            settings->origins[k] = ORIGIN_USER;
    settings->loaded = NULL;
}

const char *settings_set_aside(struct settings *settings, void *field)
{
    const int k = key_of_field(settings, field);
    const bool given = settings_given(settings, field);

    memset(field, 0, keys[k].size);
    settings->origins[k] = ORIGIN_NONE;
    return given ? keys[k].name : NULL;
}

void settings_add_context(const struct settings *settings, const void *field, struct error *err)
{
    const char *name = settings_key(settings, field);

    if (settings_given(settings, field) && settings->given[key_of_field(settings, field)])
        origin_add_context(&settings->given[key_of_field(settings, field)]->origin, name, err);
    else
        error_add_context(err, "%s", name);
}

bool key_is_in_force(int k, const struct settings *settings)
{
    /* The program may have cleared a pointer, as when it replaces a simulation's inputs. */
    const struct key_type *type = keys[k].type;
    const bool is_path =
        type == &type_input || type == &type_output || type == &type_scanner || type == &type_poses;
    const bool is_pointer = is_path || type == &type_text || type == &type_number_list;

    if (is_pointer && !*(const void *const *)((const char *)settings + keys[k].offset))
        return false;
    return settings->origins[k] != ORIGIN_NONE && key_has_effect(&keys[k], settings);
}

void print_key(int k, const struct settings *settings, struct printer *printer)
{
    printer->key = &keys[k];
    printer->name = keys[k].name;
    keys[k].type->print((const char *)settings + keys[k].offset, printer);
}

/* The fingerprints that 0.1.1 stored include these keys even at their defaults. The list is final.
 * Any other key counts only away from its default, so a changed default would go unnoticed: give
 * such a key the default "auto", and resolve it. */
static const char hashed_at_default[] =
    " tof.fwhm_ps tof.bin_ps tof.bins tof.mashing tof.sigmas data.mode data.span"
    " data.max_ring_difference data.view_mashing data.tangential_bins data.ct_kvp"
    " data.spread_background data.holdout.fraction data.holdout.seed ct.beam ct.angle_unit"
    " ct.pixel_mm ct.axis_column ct.central_row ct.image_centre_mm image.size image.voxel_mm"
    " image.fov_radius_mm image.scanner_centre_mm projector.psf_fwhm_mm projector.convention"
    " recon.algorithm recon.iterations recon.subsets recon.tolerance recon.seed recon.filter"
    " recon.cutoff recon.precision recon.supersampling recon.nonnegative recon.checkpoint_s"
    " prior.gamma prior.epsilon prior.scalar prior.delta prior.only_2d prior.bowsher.neighbours"
    " corrections.randoms corrections.scatter corrections.decay corrections.cylinder.diameter_mm"
    " study.position metrics.background output.filter_fwhm_mm simulate.phantom"
    " simulate.randoms_fraction simulate.singles_variation simulate.scatter simulate.seed"
    " simulate.format simulate.ct ";

static uint64_t hash_of_value(const struct key *key, const struct settings *settings)
{
    struct printer printer = {.key = key};

    key->type->print((const char *)settings + key->offset, &printer);
    return printer.hash;
}

bool key_is_in_fingerprint(const struct key *key, enum value_origin origin,
                           const struct settings *settings)
{
    char word[96];

    snprintf(word, sizeof word, " %s ", key->name);
    if (strstr(hashed_at_default, word))
        return true;
    if (key->fallback)
        return hash_of_value(key, settings) != hash_of_value(key, settings->defaults);
    return origin != ORIGIN_DEFAULT;
}

static uint64_t fingerprint_from(const char *folder, const struct settings *settings,
                                 enum stage last)
{
    struct printer printer = {.folder = folder};

    for (int k = 0; k < key_count; k++) {
        if (keys[k].stage <= last && key_is_in_force(k, settings) &&
            key_is_in_fingerprint(&keys[k], settings->origins[k], settings)) {
            print_text(&printer, keys[k].name);
            print_key(k, settings, &printer);
        }
    }
    /* Unlike a method that is asked for, an automatic one may find that there is no scatter. */
    if (last >= STAGE_CORRECTIONS && settings->corrections.scatter_is_auto &&
        settings->corrections.scatter != SCATTER_NONE)
        print_text(&printer, "auto");
    return printer.hash;
}

uint64_t settings_fingerprint(const struct settings *settings, enum stage last)
{
    return fingerprint_from(NULL, settings, last);
}

uint64_t settings_data_fingerprint(const struct settings *settings, enum stage last)
{
    return fingerprint_from(settings->beds.count > 0 ? settings->beds.items->prompts
                                                     : settings->data.prompts,
                            settings, last);
}

uint64_t settings_result_fingerprint(const struct settings *settings)
{
    const bool simulates = settings->command == SETTINGS_FOR_SIMULATE;
    /* Up to 0.1.1 the solver itself worked in SUV, so those checkpoints must not match. */
    const bool is_scaled = settings->output.suv && !simulates;

    /* Nor did it cover more than the image. */
    return is_scaled + 2U * settings->image.has_margins +
           fingerprint_from(simulates ? settings->simulate.folder : settings->output.image,
                            settings, STAGE_OUTPUT);
}

int settings_visit_inputs(const struct settings *settings, settings_file_visitor *visit,
                          void *context, struct error *err)
{
    struct printer printer = {.visit = visit, .context = context, .err = err};

    for (int k = 0; k < key_count; k++)
        if (key_is_in_force(k, settings))
            print_key(k, settings, &printer);
    return printer.status;
}

struct path_search {
    const char *name;
    bool found;
};

static int match_key(void *context, const char *key, const char *path, struct error *err)
{
    struct path_search *search = context;

    (void)path, (void)err;
    search->found |= key_is_in(key, search->name);
    return 0;
}

bool settings_value_is_path(const struct settings *settings, const char *name)
{
    const int k = key_find(name);
    struct path_search search = {
        name, k >= 0 && (keys[k].type == &type_output || keys[k].type == &type_input)};

    if (!assignments_know_name(name))
        return !placeholder_is_in(settings->image_as_given, name);
    settings_visit_inputs(settings, match_key, &search, &(struct error){0});
    return search.found;
}
