#include "app/plan/scan.h"

#include "app/formats/interfile/systems.h"
#include "app/formats/sinogram_file.h"
#include "app/plan/compression.h"
#include "app/plan/contradiction.h"
#include "app/plan/crystal_table.h"
#include "app/plan/event_checks.h"
#include "app/plan/included_terms.h"
#include "app/plan/motion_input.h"
#include "app/plan/scan_mode.h"
#include "app/plan/series_input.h"

#include <string.h>

/* A header's own numbers win, as they do in STIR; the preset adds what headers leave out. */
static void take_header_scanner(const struct scanner *described, struct scanner_model *model)
{
    const struct scanner preset = model->geometry;
    struct scanner *scanner = &model->geometry;

    *scanner = *described;
    if (scanner->energy_resolution == 0)
        scanner->energy_resolution = preset.energy_resolution;
    for (int n = 0; n < 2; n++)
        if (scanner->energy_window_kev[n] == 0)
            scanner->energy_window_kev[n] = preset.energy_window_kev[n];
    if (preset.rings != scanner->rings || preset.crystals_per_ring != scanner->crystals_per_ring) {
        model->binning =
            (struct sinogram_binning){1, scanner->rings - 1, 1, scanner->crystals_per_ring - 1};
        return;
    }
    if (scanner->virtual_crystals + scanner->virtual_rings == 0 &&
        preset.virtual_crystals + preset.virtual_rings > 0) {
        scanner->block_crystals = preset.block_crystals;
        scanner->block_rings = preset.block_rings;
        scanner->virtual_crystals = preset.virtual_crystals;
        scanner->virtual_rings = preset.virtual_rings;
    }
}

/* A scan's own window wins over its scanner's usual one, and the settings win over both. */
static void add_details(const struct scanner_model *given, struct scan *scan)
{
    const double *recorded_kev = scan->header.acquisition.energy_window_kev;
    const double *window_kev =
        given->geometry.energy_window_kev[1] > 0 ? given->geometry.energy_window_kev : recorded_kev;
    struct scanner_model *model = &scan->model;

    model->manufacturer = given->manufacturer ? given->manufacturer : model->manufacturer;
    model->model = given->model ? given->model : model->model;
    if (given->geometry.energy_resolution > 0)
        model->geometry.energy_resolution = given->geometry.energy_resolution;
    for (int n = 0; n < 2 && window_kev[0] > 0 && window_kev[1] > 0; n++)
        model->geometry.energy_window_kev[n] = window_kev[n];
}

static int choose_scanner(const struct settings *settings, struct pool *pool, struct scan *scan,
                          struct error *err)
{
    const struct scan_header *header = &scan->header;

    if (settings->scanner.geometry.rings > 0) {
        scan->model = settings->scanner;
        return 0;
    }
    if (header->preset[0] && scanner_preset_load(header->preset, pool, &scan->model, err))
        return -1;
    if (header->has_scanner)
        take_header_scanner(&header->scanner, &scan->model);
    scan->model.details = header->crystals;
    if (header->lacks_scanner_file)
        return settings_error(settings, &settings->scanner.like, err,
                              "neither %s.geom nor %s.hscan lies beside %s; copy it there from "
                              "CASToR's config/scanner, or set `scanner` to its path",
                              header->system, header->system, scan->paths[ROLE_PROMPTS]);
    if (scan->model.geometry.rings == 0)
        return settings_error(
            settings, &settings->scanner.like, err,
            "%s does not describe its scanner; set `scanner` to a preset (petrecon "
            "info lists them), a file or a group",
            scan->paths[ROLE_PROMPTS]);
    add_details(&settings->scanner, scan);
    return 0;
}

static int choose_position(struct settings *settings, struct scan *scan, struct error *err)
{
    const struct acquisition *header = &scan->header.acquisition;
    enum patient_position *position = &settings->study.position;
    const bool is_recorded = header->position != POSITION_UNKNOWN;

    if (!settings_given(settings, position)) {
        if (header->position_is_unreadable)
            return settings_error(settings, position, err,
                                  "%s does not say which of the eight positions the patient lies "
                                  "in; set it here",
                                  scan->paths[ROLE_PROMPTS]);
        *position = is_recorded ? header->position : POSITION_HFS;
        (is_recorded ? settings_resolved : settings_defaulted)(settings, position);
    }
    scan->placement.position = *position;
    if (!is_recorded || header->position_is_partial || *position == header->position)
        return 0;
    return contradiction(settings, position, FACT_POSITION, err,
                         "this is %s, but %s has %s; remove this, or set it to \"\"",
                         patient_position_name(*position), scan->paths[ROLE_PROMPTS],
                         patient_position_name(header->position));
}

/* STIR knows as even cylinders the scanners whose presets have flat sides. */
static void take_stirs_cylinder(const struct settings *settings, struct scan *scan)
{
    const struct scanner *given = &settings->scanner.geometry;
    const struct known_system system = known_system_find(scan->model.like ? scan->model.like : "");
    struct scanner *s = &scan->model.geometry;

    if (!system.preset || s->shape != SCANNER_POLYGON || settings_given(settings, &given->shape) ||
        (scan->header.has_scanner && given->rings == 0))
        return;
    s->shape = SCANNER_CYLINDER;
    if (!settings_given(settings, &given->radius_mm))
        s->radius_mm = system.radius_mm;
    if (!settings_given(settings, &given->ring_pitch_mm))
        s->ring_pitch_mm = system.ring_pitch_mm;
    if (!settings_given(settings, &given->view_offset_deg))
        s->view_offset_deg = system.view_offset_deg;
    if (!settings_given(settings, &given->block_gap_mm))
        s->block_gap_mm = 0;
}

static int choose_conventions(struct settings *settings, struct scan *scan, struct error *err)
{
    const bool stir = settings->projector.convention == CONVENTION_STIR;

    if (stir && (scan->listmode || !scan_has_sinograms(scan)))
        return settings_error(settings, &settings->projector.convention, err,
                              "\"stir\" is defined for sinograms only; use \"physical\"");
    if (stir)
        take_stirs_cylinder(settings, scan);
    scan->convention = convention_of(stir ? LINES_STIR : LINES_PHYSICAL);

    if (choose_position(settings, scan, err))
        return -1;
    for (int axis = 0; axis < 3; axis++)
        scan->placement.scanner_centre_mm[axis] = settings->image.scanner_centre_mm[axis];
    return 0;
}

static int describe_sinogram(const struct planning *planning, struct scan *scan, struct error *err)
{
    const struct settings *settings = planning->settings;
    const struct dataset *prompts = scan->datasets[ROLE_PROMPTS];
    struct sinogram_file *file = NULL;

    if (prompts->format->open_sinogram(prompts, &scan->model.geometry, SINOGRAM_PROMPTS, &file,
                                       err))
        return settings_context(settings, &settings->data.prompts, err);
    scan->shape = *file->shape;

    const int rc = compression_choose(planning, file, scan, err);
    file->close(file);
    if (scan->header.arc_is_assumed)
        diagnostics_add(planning->diagnostics,
                        settings->projector.convention == CONVENTION_STIR ? DIAGNOSTIC_NOTE
                                                                          : DIAGNOSTIC_DOUBT,
                        "arc-assumed", "data.prompts",
                        "%s does not show whether it is arc-corrected; add \"applied corrections "
                        ":= {None}\" or \"{arc correction}\" to it. STIR assumes the latter, as "
                        "projector.convention = \"stir\" does",
                        prompts->path);
    return rc != 0 ? -1 : scan_choose_tof(planning, scan, scan->header.tof.bins, err);
}

static int describe_events(const struct planning *planning, struct scan *scan, struct error *err)
{
    struct settings *settings = planning->settings;
    const bool stated = scan->header.has_binning;
    const bool given = settings_given(settings, &settings->tof.bins);
    const int usual_bins = stated ? scan->header.tof.bins : scan->model.tof.bins;

    if (!scan_has_sinograms(scan) && settings->data.mode == MODE_SINOGRAM)
        return settings_error(settings, &settings->data.mode, err,
                              "a scanner that is a table of "
                              "crystals has no sinograms; set data.mode = \"listmode\"");
    if (event_cache_borrow(planning->events, scan->datasets[ROLE_PROMPTS], &scan->model.geometry,
                           given ? settings->tof.bins : usual_bins,
                           settings_fingerprint(settings, STAGE_GEOMETRY), &scan->events, err))
        return settings_context(settings, &settings->data.prompts, err);

    const struct listmode_summary *summary = listmode_summary(scan->events);
    if (summary->max_tof_bin > 0 && !given && usual_bins == 0)
        return settings_error(settings, &settings->tof.bins, err,
                              "%s has TOF bins, but the scanner "
                              "has no time of flight; set tof.bins, tof.bin_ps and tof.fwhm_ps, or "
                              "tof.bins = 0 to leave them out",
                              scan->paths[ROLE_PROMPTS]);
    const int data_bins = stated ? usual_bins : summary->has_tof ? -1 : 0;
    if (scan_choose_tof(planning, scan, data_bins, err) || event_checks_run(planning, scan, err))
        return -1;

    const double *held = &settings->data.holdout.fraction, *kept = &settings->data.thin.fraction;
    if (summary->has_weights && (*held > 0 || *kept < 1))
        return settings_error(settings, *held > 0 ? held : kept, err,
                              "%s has counts that are not whole, or too many to be split one by "
                              "one; remove this",
                              scan->paths[ROLE_PROMPTS]);
    if (!summary->has_times && scan->stated_duration_s == 0)
        scan->stated_duration_s = scan->header.pairs ? scan->header.acquisition.duration_s : 0;
    if (settings->data.mode == MODE_AUTO)
        scan->listmode = scan_prefers_list_mode(settings, scan);
    return scan_has_sinograms(scan) ? scan_choose_binning(settings, scan, err) : 0;
}

const char *const *role_field(const struct settings *settings, enum term_role role)
{
    const struct data_settings *data = &settings->data;
    const char *const *const fields[ROLE_COUNT] = {
        &data->prompts,    &data->prompts, &data->normalisation, &data->multiplicative, &data->acf,
        &data->background, &data->randoms, &data->scatter,       &data->additive};

    return fields[role];
}

/* A bed's own files take the place of those in `data`. */
static void name_files(const struct settings *settings, struct scan *scan)
{
    const struct bed_settings bed =
        settings->beds.count > 0 ? settings->beds.items[scan->bed] : (struct bed_settings){0};
    const char *const own[ROLE_COUNT] = {
        [ROLE_PROMPTS] = bed.prompts,  [ROLE_DELAYEDS] = bed.prompts,
        [ROLE_ACF] = bed.acf,          [ROLE_BACKGROUND] = bed.background,
        [ROLE_RANDOMS] = bed.randoms,  [ROLE_SCATTER] = bed.scatter,
        [ROLE_ADDITIVE] = bed.additive};

    for (enum term_role role = 0; role < ROLE_COUNT; role++)
        scan->paths[role] = own[role] ? own[role] : *role_field(settings, role);
    scan->stated_duration_s = bed.prompts ? bed.duration_s : settings->data.duration_s;
}

static int open_files(const struct planning *planning, struct scan *scan, struct error *err)
{
    for (enum term_role role = 0; role < ROLE_COUNT; role++) {
        const unsigned wanted = role == ROLE_PROMPTS
                                    ? CONTENT_SCAN
                                    : CONTENT_SINOGRAM | CONTENT_VECTOR |
                                          (role <= ROLE_ACF ? CONTENT_PAIRS : 0) |
                                          (role == ROLE_NORMALISATION ? CONTENT_NORMALISATION : 0);

        if (!scan->paths[role])
            continue;
        scan->datasets[role] = role == ROLE_DELAYEDS
                                   ? scan->datasets[ROLE_PROMPTS]
                                   : dataset_open(scan->paths[role], wanted, planning->pool, err);
        if (!scan->datasets[role])
            return settings_context(planning->settings, role_field(planning->settings, role), err);
    }
    return 0;
}

static int check_files_differ(const struct settings *settings, const struct scan *scan,
                              struct error *err)
{
    static const enum term_role pairs[][2] = {{ROLE_SCATTER, ROLE_RANDOMS},
                                              {ROLE_NORMALISATION, ROLE_PROMPTS},
                                              {ROLE_MULTIPLICATIVE, ROLE_PROMPTS},
                                              {ROLE_ACF, ROLE_PROMPTS}};

    for (int n = 0; n < COUNT_OF(pairs); n++) {
        const struct dataset *a = scan->datasets[pairs[n][0]], *b = scan->datasets[pairs[n][1]];

        if (a && b && a->content != CONTENT_PAIRS && strcmp(a->path, b->path) == 0)
            return settings_error(settings, role_field(settings, pairs[n][0]), err,
                                  "%s is %s already; name another file", a->path,
                                  settings_key(settings, role_field(settings, pairs[n][1])));
    }
    return 0;
}

int scan_open(const struct planning *planning, int bed, struct scan *scan, struct error *err)
{
    struct settings *settings = planning->settings;

    *scan = (struct scan){.bed = bed, .listmode = settings->data.mode == MODE_LISTMODE};
    name_files(settings, scan);
    if (open_files(planning, scan, err) || check_files_differ(settings, scan, err))
        return -1;
    if (!scan->datasets[ROLE_PROMPTS])
        return settings_error(settings, &settings->data.prompts, err,
                              "name the measured counts here");
    scan->header = scan->datasets[ROLE_PROMPTS]->header;
    if (motion_check_data(settings, scan, err) ||
        choose_scanner(settings, planning->pool, scan, err) ||
        crystal_table_place(planning, scan, err))
        return -1;
    if (included_terms_assign(settings, scan, err) || choose_conventions(settings, scan, err))
        return -1;
    if (series_place_scanner(planning, scan, err))
        return -1;
    if (scan->header.has_events ? describe_events(planning, scan, err)
                                : describe_sinogram(planning, scan, err))
        return -1;
    if (settings->data.mode == MODE_AUTO) {
        settings->data.mode = scan->listmode ? MODE_LISTMODE : MODE_SINOGRAM;
        settings_resolved(settings, &settings->data.mode);
    }
    return crystal_table_choose_pairs(planning, scan, err);
}

int scan_to_simulate(const struct planning *planning, struct scan *scan, struct error *err)
{
    struct settings *settings = planning->settings;
    const bool events = settings->simulate.format != SIMULATE_SINOGRAM;

    *scan = (struct scan){.header.has_events = events,
                          .model = settings->scanner,
                          .listmode = events,
                          .stated_duration_s = settings->data.duration_s};
    if (scan->model.geometry.rings == 0)
        return settings_error(settings, &settings->scanner.like, err,
                              "a simulation needs a "
                              "scanner: a preset (petrecon info lists them), a file or a group");
    if (!scan_has_sinograms(scan) && settings->simulate.format != SIMULATE_EVENTS)
        return settings_error(settings, &settings->simulate.format, err,
                              "a scanner that is a table "
                              "of crystals has no sinograms; set simulate.format = \"events\"");
    if (crystal_table_place(planning, scan, err) || choose_conventions(settings, scan, err))
        return -1;
    if (series_place_scanner(planning, scan, err) || scan_choose_tof(planning, scan, -1, err))
        return -1;
    if (crystal_table_choose_pairs(planning, scan, err))
        return -1;
    return scan_has_sinograms(scan) ? scan_choose_binning(settings, scan, err) : 0;
}

int scan_create_layout(const struct scan *scan, struct backend *backend, struct layout **out,
                       struct error *err)
{
    return layout_create(backend, &scan->model.geometry, &scan->shape, &scan->tof, scan->convention,
                         out, err);
}
