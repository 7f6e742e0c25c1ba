#include "app/plan/scan.h"

#include "app/formats/sinogram_file.h"
#include "app/plan/scan_binning.h"
#include "app/report/log.h"

void event_cache_release(struct event_cache *cache)
{
    listmode_close(cache->file);
    *cache = (struct event_cache){0};
}

/* A header's own numbers win, as they do in STIR; the preset adds what headers leave out. */
static void take_header_scanner(const struct scanner *described, struct scanner_model *model)
{
    const struct scanner preset = model->geometry;
    struct scanner *scanner = &model->geometry;

    *scanner = *described;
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
    if (scanner->energy_resolution == 0)
        scanner->energy_resolution = preset.energy_resolution;
    for (int n = 0; n < 2; n++)
        if (scanner->energy_window_kev[n] == 0)
            scanner->energy_window_kev[n] = preset.energy_window_kev[n];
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
    if (scan->model.geometry.rings == 0)
        return settings_error(
            settings, &settings->scanner.like, err,
            "%s does not describe its scanner; set `scanner` to a preset (petrecon "
            "info lists them), a file or a group",
            settings->data.prompts);
    add_details(&settings->scanner, scan);
    return 0;
}

static int choose_conventions(struct settings *settings, struct scan *scan, struct error *err)
{
    const struct scanner *scanner = &scan->model.geometry;
    const bool stir = settings->projector.convention == CONVENTION_STIR;

    if (stir && (scan->listmode || scanner->shape != SCANNER_CYLINDER || scanner->block_gap_mm > 0))
        return settings_error(settings, &settings->projector.convention, err,
                              "\"stir\" is defined for sinograms of a cylinder with evenly spaced "
                              "rings; use \"physical\"");
    scan->convention = stir ? LINES_STIR : LINES_PHYSICAL;

    if (!settings_given(settings, &settings->study.position)) {
        const enum patient_position position = scan->header.acquisition.position;

        settings->study.position = position == POSITION_UNKNOWN ? POSITION_HFS : position;
        settings_resolved(settings, &settings->study.position);
    }
    scan->placement.position = settings->study.position;
    for (int axis = 0; axis < 3; axis++)
        scan->placement.scanner_centre_mm[axis] = settings->image.scanner_centre_mm[axis];
    return 0;
}

static int describe_sinogram(struct settings *settings, struct scan *scan, struct error *err)
{
    struct sinogram_file *file = NULL;

    if (scan->prompts->format->open_sinogram(scan->prompts, &scan->model.geometry, SINOGRAM_PROMPTS,
                                             &file, err))
        return settings_context(settings, &settings->data.prompts, err);
    scan->shape = *file->shape;
    file->close(file);
    return scan_choose_tof(settings, scan, scan->header.tof.bins, err);
}

static int open_events(const struct settings *settings, struct event_cache *cache,
                       struct scan *scan, int tof_bins, struct error *err)
{
    /* The file's name belongs to a later stage than the scanner, whose crystals it is checked
     * against. */
    const uint64_t fingerprint = settings_fingerprint(settings, STAGE_DATA);

    if (!cache->file || cache->fingerprint != fingerprint) {
        event_cache_release(cache);
        if (listmode_open(scan->prompts, &scan->model.geometry, tof_bins, &cache->file, err))
            return settings_context(settings, &settings->data.prompts, err);
    }
    scan->events = cache->file;
    return 0;
}

/* Not refused, so that one config can be run in both modes and with either kind of scanner. */
static void report_unused_binning(const struct settings *settings, const struct scan *scan)
{
    const struct data_settings *data = &settings->data;

    if (scan->listmode &&
        ((settings_given(settings, &data->span) && data->span > 1) ||
         (settings_given(settings, &data->view_mashing) && data->view_mashing > 1)))
        log_note("data.span and data.view_mashing have no effect in list mode");
    if (!scan_has_sinograms(scan) && (settings_given(settings, &data->max_ring_difference) ||
                                      settings_given(settings, &data->tangential_bins)))
        log_warning("data.max_ring_difference and data.tangential_bins have no effect on a table "
                    "of crystals: the sensitivity covers all pairs; if the events do not, give "
                    "data.sensitivity");
}

/* A scan lasts from its least time tag to its greatest, so either fault gives a wrong activity. */
static void check_time_tags(const char *path, const struct listmode_summary *summary)
{
    const int64_t noticeable_ms = max_int64(1000, (summary->end_ms - summary->start_ms) / 200);

    if (-summary->steps.least_ms > noticeable_ms)
        log_warning(
            "the time tags of %s run back by %g s, as in files that were joined, so the "
            "duration is too short and the activity too high; reconstruct each part on its own",
            path, (double)-summary->steps.least_ms / 1e3);
    if (summary->steps.most_ms > noticeable_ms)
        log_warning("the time tags of %s skip %g s; if the events of that time are lost too, the "
                    "activity is too low. Choose frames that leave the gap out",
                    path, (double)summary->steps.most_ms / 1e3);
}

static int describe_events(struct settings *settings, struct event_cache *cache, struct scan *scan,
                           struct error *err)
{
    const bool stated = scan->header.has_binning;
    const bool given = settings_given(settings, &settings->tof.bins);
    const int usual_bins = stated ? scan->header.tof.bins : scan->model.tof.bins;

    if (!scan_has_sinograms(scan) && !scan->listmode)
        return settings_error(settings, &settings->data.mode, err,
                              "a scanner that is a table of "
                              "crystals has no sinograms; set data.mode = \"listmode\"");
    if (open_events(settings, cache, scan, given ? settings->tof.bins : usual_bins, err))
        return -1;

    const struct listmode_summary *summary = listmode_summary(scan->events);
    if (summary->max_tof_bin > 0 && !given && usual_bins == 0)
        return settings_error(settings, &settings->tof.bins, err,
                              "%s has TOF bins, but the scanner "
                              "has no time of flight; set tof.bins, tof.bin_ps and tof.fwhm_ps, or "
                              "tof.bins = 0 to leave them out",
                              settings->data.prompts);
    const int data_bins = stated ? usual_bins : summary->has_tof ? -1 : 0;
    if (scan_choose_tof(settings, scan, data_bins, err))
        return -1;
    if (scan_has_sinograms(scan) && scan_choose_binning(settings, scan, err))
        return -1;
    report_unused_binning(settings, scan);
    check_time_tags(settings->data.prompts, summary);
    if (!stated && scan->tof.bins > 1 && summary->max_tof_bin == 0 &&
        summary->events[EVENT_PROMPT] > 0)
        log_warning("every event in %s is in TOF bin 0, which draws the activity to the middle; "
                    "if that column is only a filler, set tof.bins = 0",
                    settings->data.prompts);
    cache->fingerprint = settings_fingerprint(settings, STAGE_DATA);
    return 0;
}

int scan_of_prompts(struct settings *settings, struct event_cache *cache, struct pool *pool,
                    struct scan *scan, struct error *err)
{
    *scan = (struct scan){.listmode = settings->data.mode == MODE_LISTMODE};
    if (!settings->data.prompts)
        return settings_error(settings, &settings->data.prompts, err,
                              "name the measured counts here");
    scan->prompts = dataset_open(settings->data.prompts, CONTENT_SCAN, pool, err);
    if (!scan->prompts)
        return settings_context(settings, &settings->data.prompts, err);
    scan->header = scan->prompts->header;
    if (choose_scanner(settings, pool, scan, err) || choose_conventions(settings, scan, err))
        return -1;
    return scan->header.has_events ? describe_events(settings, cache, scan, err)
                                   : describe_sinogram(settings, scan, err);
}

int scan_to_simulate(struct settings *settings, struct scan *scan, struct error *err)
{
    const bool events = settings->simulate.format != SIMULATE_SINOGRAM;

    *scan =
        (struct scan){.header.has_events = events, .model = settings->scanner, .listmode = events};
    if (scan->model.geometry.rings == 0)
        return settings_error(settings, &settings->scanner.like, err,
                              "a simulation needs a "
                              "scanner: a preset (petrecon info lists them), a file or a group");
    if (!scan_has_sinograms(scan) && settings->simulate.format != SIMULATE_EVENTS)
        return settings_error(settings, &settings->simulate.format, err,
                              "a scanner that is a table "
                              "of crystals has no sinograms; set simulate.format = \"events\"");
    if (choose_conventions(settings, scan, err) || scan_choose_tof(settings, scan, -1, err))
        return -1;
    return scan_has_sinograms(scan) ? scan_choose_binning(settings, scan, err) : 0;
}

int scan_create_layout(const struct scan *scan, struct backend *backend, struct layout **out,
                       struct error *err)
{
    return layout_create(backend, &scan->model.geometry, &scan->shape, &scan->tof, scan->convention,
                         out, err);
}

void scan_read_events(const struct scan *scan, const struct listmode_selection *selection,
                      int64_t first, int64_t count, struct event *events)
{
    const int mashing = scan->tof_mashing;

    listmode_read(selection, first, count, events, NULL);
    if (mashing == 1)
        return;
#pragma omp parallel for
    for (int64_t i = 0; i < count; i++) {
        const int bin = events[i].tof_bin;
        events[i].tof_bin = (bin + (bin < 0 ? -(mashing / 2) : mashing / 2)) / mashing;
    }
}
