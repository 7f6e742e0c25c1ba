#include "app/plan/crystal_table.h"

#include "app/formats/table.h"
#include "app/plan/given_sensitivity.h"
#include "recon/corrections/crystal_faces.h"
#include "recon/corrections/solid_angle.h"

static int refuse_table_keys(const struct settings *settings, struct error *err)
{
    const struct scanner_model *given = &settings->scanner;
    const void *fields[] = {&given->frame, &given->efficiencies,
                            &given->coincidence.min_distance_mm, &given->coincidence.max_axial_mm,
                            &given->coincidence.min_angle_deg};

    for (int n = 0; n < COUNT_OF(fields); n++)
        if (settings_given(settings, fields[n]))
            return settings_error(settings, fields[n], err,
                                  "this is for a table of crystals, and the scanner has rings; "
                                  "remove it");
    return 0;
}

int crystal_table_place(const struct planning *planning, struct scan *scan, struct error *err)
{
    struct settings *settings = planning->settings;
    struct scanner_model *model = &scan->model;

    if (scan_has_sinograms(scan))
        return refuse_table_keys(settings, err);
    if (settings->data.mode == MODE_AUTO) {
        settings->data.mode = MODE_LISTMODE;
        settings_resolved(settings, &settings->data.mode);
        scan->listmode = true;
    }

    const enum table_frame frame =
        model->details && !settings_given(settings, &settings->scanner.frame)
            ? model->details->frame
            : settings->scanner.frame;
    const float signs[3] = {1, frame == FRAME_CASTOR ? -1 : 1, frame == FRAME_PETRECON ? 1 : -1};
    const int count = scanner_crystals(&model->geometry);
    float(*table_mm)[3] = pool_host(planning->pool, count, sizeof *table_mm, err);
    if (!table_mm)
        return -1;
    for (int n = 0; n < 3 * count; n++)
        table_mm[n / 3][n % 3] = signs[n % 3] * model->geometry.table_mm[n / 3][n % 3];
    model->geometry.table_mm = (const float(*)[3])table_mm;
    return 0;
}

/* A file that lists the pairs says which are in coincidence. The settings win over both. */
static int choose_rule(const struct planning *planning, struct scan *scan, struct error *err)
{
    const struct settings *settings = planning->settings;
    const struct coincidence_rule *given = &settings->scanner.coincidence;
    const struct crystal_details *details = scan->model.details;
    const struct dataset *factors = scan->datasets[ROLE_NORMALISATION];
    struct coincidence_rule *rule = &scan->pairs.rule;
    struct crystal_faces faces;

    rule->min_angle_deg = details ? details->min_angle_deg : 0;
    if (factors && factors->content == CONTENT_PAIRS)
        *rule = (struct coincidence_rule){0};
    if (settings_given(settings, &given->min_angle_deg))
        rule->min_angle_deg = given->min_angle_deg;
    if (settings_given(settings, &given->max_axial_mm))
        rule->max_axial_mm = given->max_axial_mm;
    rule->min_distance_mm = given->min_distance_mm;
    scan->pairs.normal = details ? details->normal : NULL;
    if (scan->pairs.normal || rule->min_angle_deg == 0)
        return 0;
    if (crystal_faces_find(&scan->model.geometry, planning->pool, &faces, err))
        return -1;
    scan->pairs.normal = faces.face_mm2;
    return 0;
}

static int read_efficiencies(const char *path, struct scan *scan, struct pool *pool,
                             struct error *err)
{
    const int count = scanner_crystals(&scan->model.geometry);
    struct table table;

    if (table_read(path, 1, pool, &table, err))
        return -1;
    if (table.rows != count)
        return error_input(err, "%s has %lld numbers, but the scanner has %d crystals", path,
                           (long long)table.rows, count);

    float *crystal = pool_host(pool, count, sizeof *crystal, err);
    for (int n = 0; crystal && n < count; n++) {
        if (table.values[n] < 0 || table.values[n] > 1e15)
            return error_input(err,
                               "%s: crystal %d has %g; it must be positive, or 0 if it is dead",
                               path, n, table.values[n]);
        crystal[n] = (float)table.values[n];
    }
    scan->pairs.crystal = crystal;
    return crystal ? 0 : -1;
}

/* A given sensitivity stands for a normalisation that we do not see. */
static bool is_normalised(const struct settings *settings, const struct scan *scan)
{
    const struct data_settings *data = &settings->data;

    if (data->normalisation || data->multiplicative || sensitivity_is_foreign(settings))
        return true;
    return scan->pairs.is_normalisation || scan->header.applied[CORRECTION_NORMALISATION];
}

/* Events come from photons. A sinogram without a normalisation usually comes from a projector, or
 * has been normalised. */
static void choose_solid_angle(struct settings *settings, struct scan *scan)
{
    bool *field = &settings->corrections.solid_angle;
    const bool has_events = settings->command == SETTINGS_FOR_SIMULATE
                                ? settings->simulate.format != SIMULATE_SINOGRAM
                                : scan->header.has_events;
    const bool is_wanted = has_events && !is_normalised(settings, scan) &&
                           settings->projector.convention != CONVENTION_STIR;

    if (!settings_given(settings, field) && is_wanted &&
        solid_angle_matters(&scan->model.geometry)) {
        *field = true;
        settings_resolved(settings, field);
    }
    scan->solid_angle = *field;
}

int crystal_table_choose_pairs(const struct planning *planning, struct scan *scan,
                               struct error *err)
{
    struct settings *settings = planning->settings;
    const char *const *efficiencies = &settings->scanner.efficiencies;
    const struct live_time *live = scan_live_time(settings, scan);

    if (scan->header.pairs)
        scan->pairs = *scan->header.pairs;
    choose_solid_angle(settings, scan);
    if (scan_has_sinograms(scan))
        return 0;
    if (scan->pairs.modules.places && scan->pairs.is_normalisation && settings->data.normalisation)
        return settings_error(settings, &settings->data.normalisation, err,
                              "%s has its own efficiencies, which would count twice; remove this, "
                              "or name further factors as data.multiplicative",
                              scan->paths[ROLE_PROMPTS]);
    if (live) {
        scan->pairs.modules.live_bin = live->bin;
        scan->pairs.modules.live_pair = live->module_pair;
    }
    if (*efficiencies && read_efficiencies(*efficiencies, scan, planning->pool, err))
        return settings_context(settings, efficiencies, err);
    return choose_rule(planning, scan, err);
}
