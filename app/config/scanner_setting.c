/* From the keys of the `scanner` group to a scanner. */
#include "app/config/embedded.h"
#include "app/config/loader.h"
#include "app/files/path.h"
#include "app/formats/format.h"
#include "app/formats/table.h"

#include <string.h>

_Static_assert(offsetof(struct settings, scanner) == 0, "key_is_of_scanner relies on this");

static const struct value *given(const struct assignments *assignments, const char *name)
{
    return assignments->given[key_find(name)];
}

/* A scanner's file holds the group `scanner`, or just its members. */
static int assign_file(const struct value *root, struct assignments *assignments,
                       struct loader *loader)
{
    const struct value *group = value_member(root, "scanner");

    if (group && assignments_set(assignments, "scanner", group, loader))
        return -1;
    for (const struct value *member = root->items; member < root->items + root->count; member++) {
        const char *name = text_format(loader->pool, loader->err, "scanner.%s",
                                       strcmp(member->name, "extends") ? member->name : "like");

        if (!name || (member != group && assignments_set(assignments, name, member, loader)))
            return -1;
    }
    return 0;
}

int scanner_setting_expand(struct assignments *assignments, struct loader *loader)
{
    const int like = key_find("scanner.like");

    for (int depth = 0;; depth++) {
        const struct value *value = assignments->given[like];
        struct assignments file = {0};
        const char *path = NULL;

        if (!value || !value_is_text(value) || !path_ends_with(value->text, ".cfg"))
            return 0;
        if (depth == SETTINGS_MAX_EXTENDS)
            return origin_error(&value->origin, "scanner", loader->err,
                                "more than %d scanner files name each other: is there a cycle?",
                                SETTINGS_MAX_EXTENDS);
        const struct value *root = value_to_path(value, loader->pool, &path, loader->err)
                                       ? NULL
                                       : loader_read_config(loader, path, LAYER_INHERITED);
        if (!root)
            return origin_context(&value->origin, "scanner", loader->err);
        if (root->count == 0)
            return origin_error(&value->origin, "scanner", loader->err, "%s is empty", path);
        if (assign_file(root, &file, loader))
            return -1;
        for (int k = 0; k < key_count; k++)
            if (k == like || !assignments->given[k])
                assignments->given[k] = file.given[k];
    }
}

static int read_members(const struct assignments *assignments, struct settings *settings,
                        struct loader *loader)
{
    for (int k = 0; k < key_count; k++)
        if (key_is_of_scanner(k) && assignments->given[k] &&
            key_read(k, assignments->given[k], settings, loader))
            return -1;
    return 0;
}

const char *scanner_preset_name(int index)
{
    for (int n = 0; n < index; n++)
        if (!embedded_scanners[n].name)
            return NULL;
    return embedded_scanners[index].name;
}

int scanner_preset_load(const char *name, struct pool *pool, struct scanner_model *model,
                        struct error *err)
{
    const struct embedded_file *preset = embedded_scanners;
    struct loader loader = {.pool = pool, .err = err};
    struct assignments assignments = {0};
    struct settings settings = {0};
    struct value root;

    while (preset->name && strcmp(preset->name, name) != 0)
        preset++;
    if (!preset->name)
        return error_input(err, "there is no scanner preset \"%s\"", name);

    const struct origin origin = {.file = preset->name, .folder = "/"};
    if (value_parse_config(preset->text, &origin, pool, &root, err) ||
        assign_file(&root, &assignments, &loader) ||
        scanner_setting_read(&assignments, &settings, &loader))
        return -1;
    *model = settings.scanner;
    model->like = preset->name;
    return 0;
}

static struct sinogram_binning binning_of(const struct sinogram_shape *shape)
{
    const struct segment *middle = &shape->segments[shape->segment_count / 2];
    const int width = middle->max_difference - middle->min_difference + 1;
    const bool even = shape->segment_count > 1 && width > 1 &&
                      middle[1].max_difference - middle[1].min_difference + 2 == width;

    return (struct sinogram_binning){
        .span = width - even,
        .max_ring_difference = shape->segments[shape->segment_count - 1].max_difference,
        .view_mashing = sinogram_shape_excess_views(shape) > 0 ? 1 : shape->view_mashing,
        .tangential_bins = min_int(shape->tangential_bins, shape->crystals_per_ring - 1),
    };
}

/* What the header says counts; the preset for its system supplies the rest. */
static int load_header(const char *path, struct scanner_model *model, struct loader *loader)
{
    const struct dataset *dataset =
        dataset_open(path, CONTENT_SCAN | CONTENT_SCANNER, loader->pool, loader->err);
    struct sinogram_shape shape;

    if (!dataset)
        return -1;
    const struct scan_header header = dataset->header;
    if (*header.preset && scanner_preset_load(header.preset, loader->pool, model, loader->err))
        return -1;
    if (!header.has_scanner && !*header.preset)
        return error_input(loader->err, "%s does not describe a scanner", path);
    if (header.has_scanner) {
        const struct scanner known = model->geometry;

        model->geometry = header.scanner;
        model->details = header.crystals;
        if (header.scanner.energy_resolution == 0)
            model->geometry.energy_resolution = known.energy_resolution;
        if (header.scanner.energy_window_kev[1] == 0)
            memcpy(model->geometry.energy_window_kev, known.energy_window_kev,
                   sizeof known.energy_window_kev);
    }
    if (!header.has_binning)
        return 0;
    if (dataset->format->shape) {
        if (dataset->format->shape(dataset, &model->geometry, &shape, loader->err))
            return -1;
        model->binning = binning_of(&shape);
    }
    /* Unless the header gives their width, its bins share the preset's window. */
    if (header.tof.bins > 0 && model->tof.bins > 0)
        model->tof.bin_ps *= (double)model->tof.bins / header.tof.bins;
    model->tof.bins = header.tof.bins;
    if (header.tof.bin_mm > 0)
        model->tof.bin_ps = header.tof.bin_mm / TOF_MM_PER_PS;
    if (header.tof.sigma_mm > 0)
        model->tof.fwhm_ps = header.tof.sigma_mm * FWHM_PER_SIGMA / TOF_MM_PER_PS;
    return 0;
}

static int complete_table(struct scanner_model *model, struct loader *loader)
{
    struct scanner *geometry = &model->geometry;
    struct table table;

    if (!model->crystals)
        return geometry->table_mm ? 0 : error_input(loader->err, "a table needs scanner.crystals");
    model->details = NULL;
    if (table_read(model->crystals, 3, loader->pool, &table, loader->err))
        return -1;
    if (table.rows > SCANNER_MAX_TABLE_CRYSTALS)
        return error_input(loader->err, "%s has %lld crystals; the limit is %d", model->crystals,
                           (long long)table.rows, SCANNER_MAX_TABLE_CRYSTALS);

    float(*positions_mm)[3] =
        pool_host(loader->pool, table.rows, sizeof *positions_mm, loader->err);
    if (!positions_mm)
        return -1;
    for (int64_t i = 0; i < 3 * table.rows; i++)
        positions_mm[i / 3][i % 3] = (float)table.values[i];
    geometry->table_mm = (const float(*)[3])positions_mm;
    geometry->rings = 1;
    geometry->crystals_per_ring = (int)table.rows;
    geometry->virtual_crystals = geometry->virtual_rings = 0;
    model->binning = (struct sinogram_binning){0};
    return scanner_check(geometry, loader->err);
}

static int complete_rings(const struct assignments *assignments, struct scanner_model *model,
                          struct error *err)
{
    const struct scanner *geometry = &model->geometry;
    struct sinogram_binning *binning = &model->binning;
    struct sinogram_shape shape;

    if (!geometry->rings || !geometry->crystals_per_ring || geometry->radius_mm == 0 ||
        geometry->ring_pitch_mm == 0)
        return error_input(err, "give rings, crystals_per_ring, radius_mm and ring_pitch_mm; or "
                                "start from a preset with like = \"NAME\"");
    if (!given(assignments, "scanner.sinogram.max_ring_difference") &&
        given(assignments, "scanner.rings"))
        binning->max_ring_difference = geometry->rings - 1;
    if (!given(assignments, "scanner.sinogram.tangential_bins") &&
        given(assignments, "scanner.crystals_per_ring"))
        binning->tangential_bins = 2 * geometry->crystals_per_ring / 3;
    binning->span = max_int(binning->span, 1);
    binning->view_mashing = max_int(binning->view_mashing, 1);
    if (scanner_check(geometry, err))
        return -1;
    return sinogram_shape_from_binning(geometry, binning, &shape, err);
}

static int complete(const struct assignments *assignments, struct scanner_model *model,
                    struct loader *loader)
{
    struct scanner *geometry = &model->geometry;

    if (!*geometry->name)
        snprintf(geometry->name, sizeof geometry->name, "userdefined");
    if (geometry->energy_window_kev[0] >= geometry->energy_window_kev[1] &&
        geometry->energy_window_kev[0] > 0)
        return error_input(loader->err, "energy_window_kev must be (lower, upper)");
    if (given(assignments, "scanner.tof.bins") && model->tof.bins > 0 &&
        (model->tof.bin_ps == 0 || model->tof.fwhm_ps == 0))
        return error_input(loader->err, "tof.bins needs tof.bin_ps and tof.fwhm_ps");
    if (model->crystals && !given(assignments, "scanner.shape"))
        geometry->shape = SCANNER_TABLE;
    return geometry->shape == SCANNER_TABLE ? complete_table(model, loader)
                                            : complete_rings(assignments, model, loader->err);
}

int scanner_setting_read(const struct assignments *assignments, struct settings *settings,
                         struct loader *loader)
{
    struct scanner_model *model = &settings->scanner;
    const struct value *first = NULL;

    *model = (struct scanner_model){0};
    for (int k = key_count - 1; k >= 0; k--)
        if (key_is_of_scanner(k) && assignments->given[k] && keys[k].stage == STAGE_GEOMETRY &&
            !strstr(keys[k].name, ".energy_"))
            first = assignments->given[k];
    /* The maker, the model and the energies can also be added to a scanner that the data give. */
    if (!first)
        return read_members(assignments, settings, loader);

    const int k = key_find("scanner.like");
    if (assignments->given[k] && key_read(k, assignments->given[k], settings, loader))
        return -1;
    const char *like = model->like;
    if (like && (*like == '/' ? load_header(like, model, loader)
                              : scanner_preset_load(like, loader->pool, model, loader->err)))
        return origin_context(&first->origin, "scanner", loader->err);
    if (read_members(assignments, settings, loader))
        return -1;
    if (complete(assignments, model, loader))
        return origin_context(&first->origin, "scanner", loader->err);
    return 0;
}
