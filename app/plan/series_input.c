#include "app/plan/series_input.h"

#include "app/files/path.h"
#include "app/formats/dicom/pet_writer.h"
#include "app/formats/dicom/series.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A series that is centred this closely on its origin was made about the scanner's centre. */
#define CENTRED_MM 20
/* By how much a vendor's image may be longer than the rings, or shorter than all beds. */
#define LENGTH_RATIO 1.25

/* The lowest and the highest offset. */
static void find_bed_range(const struct settings *settings, double range_mm[2])
{
    const bool simulates = settings->command == SETTINGS_FOR_SIMULATE;
    const struct number_list *simulated = &settings->simulate.bed_offsets_mm;
    const int count = simulates ? simulated->count : settings->beds.count;

    range_mm[0] = range_mm[1] = 0;
    for (int n = 0; n < count; n++) {
        const double offset_mm =
            simulates ? simulated->values[n] : settings->beds.items[n].offset_mm;

        range_mm[0] = n > 0 ? fmin(range_mm[0], offset_mm) : offset_mm;
        range_mm[1] = n > 0 ? fmax(range_mm[1], offset_mm) : offset_mm;
    }
}

/* The slices of a PET series are numbered, so its middle is known even if its ends are missing.
 * Returns false if it is not. */
static bool find_middle_slice(const struct series_header *series, double *middle)
{
    const int slices = series->volume.size[2], stated = series->facts.stated_slices;
    const int rise = series->pet_index[1] - series->pet_index[0];

    *middle = (slices - 1) / 2.0;
    if (stated <= slices)
        return true;
    if (slices < 2 || abs(rise) != slices - 1)
        return false;
    *middle = ((stated - 1) / 2.0 - (series->pet_index[0] - 1) % stated) * (rise > 0 ? 1 : -1);
    return true;
}

/* The middle of a series is that of the scan only if both cover the same bed positions. */
static int check_length(const struct series_header *series, const struct scan *scan, double beds_mm,
                        struct error *err)
{
    const struct scanner *scanner = &scan->model.geometry;
    const bool is_vendors = scan->header.preset[0];
    const int slices =
        max_int(series->volume.size[2], is_vendors ? series->facts.stated_slices : 0);
    const double series_mm = slices * volume_voxel_mm(&series->volume, 2);
    const double scan_mm = scanner->rings * scanner->ring_pitch_mm + beds_mm;

    if (!scan_has_sinograms(scan) || (series_mm < LENGTH_RATIO * scan_mm &&
                                      (beds_mm == 0 || scan_mm < LENGTH_RATIO * series_mm)))
        return 0;
    return error_input(err,
                       "the series is %.0f mm long and the scan %.0f mm, so they show other bed "
                       "positions; name a series of the same ones, or set image.scanner_centre_mm",
                       series_mm, scan_mm);
}

static int find_centre(const struct series_header *series, const struct scan *scan, double beds_mm,
                       double centre_mm[3], struct error *err)
{
    const struct series_facts *facts = &series->facts;
    const struct volume *volume = &series->volume;
    double index[3];

    if (strcmp(facts->modality, "PT") != 0)
        return error_input(err,
                           "this series is %s; only a PET series (PT) shows where the PET "
                           "scanner was",
                           facts->modality);
    for (int axis = 0; axis < 3 && facts->has_centre; axis++)
        centre_mm[axis] = facts->centre_lps_mm[axis] * (axis < 2 ? -1 : 1);
    if (facts->has_centre)
        return 0;
    if (!find_middle_slice(series, &index[2]))
        return error_input(err, "only %d of the series' %d slices are there; name the whole folder",
                           volume->size[2], facts->stated_slices);
    for (int axis = 0; axis < 2; axis++)
        index[axis] = facts->has_axis_between ? (volume->size[axis] - 1) / 2.0
                                              : floor(volume->size[axis] / 2.0);
    for (int row = 0; row < 3; row++)
        centre_mm[row] = volume->affine[row][0] * index[0] + volume->affine[row][1] * index[1] +
                         volume->affine[row][2] * index[2] + volume->affine[row][3];
    return check_length(series, scan, beds_mm, err);
}

static int take_position(struct settings *settings, enum patient_position position,
                         struct scan *scan, struct error *err)
{
    const enum patient_position recorded = scan->header.acquisition.position;

    if (position == POSITION_UNKNOWN || settings_given(settings, &settings->study.position))
        return 0;
    if (recorded != POSITION_UNKNOWN && !scan->header.acquisition.position_is_partial &&
        recorded != position)
        return error_input(err,
                           "the patient lies %s in this series, and %s in the scan; name a series "
                           "of this scan, or set study.position",
                           patient_position_name(position), patient_position_name(recorded));
    scan->placement.position = settings->study.position = position;
    return 0;
}

int series_place_scanner(const struct planning *planning, struct scan *scan, struct error *err)
{
    struct settings *settings = planning->settings;
    const char *const *path = &settings->image.scanner_centre_from;
    const double *centre_mm = scan->placement.scanner_centre_mm;
    struct series_header series;
    double beds_mm[2];

    if (!*path)
        return 0;
    if (!dicom_is_series(*path))
        return settings_error(settings, path, err, "%s is not a DICOM series", *path);
    find_bed_range(settings, beds_mm);
    if (dicom_series_probe(*path, &series, err) ||
        find_centre(&series, scan, beds_mm[1] - beds_mm[0], scan->placement.scanner_centre_mm,
                    err) ||
        take_position(settings, series.facts.position, scan, err))
        return settings_context(settings, path, err);
    placement_move_origin(&scan->placement, -(beds_mm[0] + beds_mm[1]) / 2);
    if (scan->bed == 0)
        diagnostics_note(planning->diagnostics, "scanner-centre", "image.scanner_centre_from",
                         "%s gives image.scanner_centre_mm = (%.2f, %.2f, %.2f)", *path,
                         centre_mm[0], centre_mm[1], centre_mm[2]);
    return 0;
}

/* The coordinates of a series. */
struct reference {
    struct dicom_text frame, study;
    bool is_siemens_mr;
    const char *key;
};

static int compare_reference(const struct planning *planning, const void *field, const char *path,
                             struct reference *first, struct error *err)
{
    struct dicom_file file = {0};

    if (dicom_series_open_one(path, &file, err)) {
        dicom_close(&file);
        return settings_context(planning->settings, field, err);
    }

    const struct reference own = {
        dicom_text(file.set, TAG_FRAME_OF_REFERENCE), dicom_text(file.set, TAG_STUDY_UID),
        strcmp(dicom_text(file.set, TAG_MODALITY).text, "MR") == 0 &&
            strcasestr(dicom_text(file.set, TAG_MANUFACTURER).text, "siemens"),
        settings_key(planning->settings, field)};
    dicom_close(&file);
    if (!first->frame.text[0])
        *first = own;
    if (!own.frame.text[0] || strcmp(own.frame.text, first->frame.text) == 0)
        return 0;
    /* A Siemens MR starts another frame whenever its table moves, but keeps the coordinates. */
    if (!(own.is_siemens_mr || first->is_siemens_mr) ||
        strcmp(own.study.text, first->study.text) != 0)
        diagnostics_doubt(planning->diagnostics, "frames-of-reference", own.key,
                          "%s and %s have different frames of reference, so their coordinates do "
                          "not agree; name series of one session, or register a copy in NIfTI",
                          own.key, first->key);
    return 0;
}

static bool scanner_is_placed(const struct settings *settings)
{
    return settings->image.scanner_centre_from ||
           settings_given(settings, settings->image.scanner_centre_mm);
}

/* A scanner chooses the origin of a series without regard to the PET rings. */
static int check_placed(const struct planning *planning, const struct volume_setting *map,
                        const struct volume *volume, const struct placement *placement,
                        struct error *err)
{
    const struct grid grid = placement_locate(placement, volume, map->align).grid;

    for (int axis = 0; axis < 3 && !scanner_is_placed(planning->settings); axis++)
        if (fabs(grid.origin_mm[axis] + grid.voxel_mm[axis] * (grid.size[axis] - 1) / 2.0) >
            CENTRED_MM)
            return error_input(err,
                               "%s is in patient coordinates, and nothing says where the scanner "
                               "was; set image.scanner_centre_from to the vendor's PET series of "
                               "this scan, or set image.scanner_centre_mm",
                               map->file);
    return 0;
}

static int check_whole(const char *path, const struct volume *volume, struct error *err)
{
    struct series_header whole;
    char folder[PATH_MAX];

    if (volume->size[2] > 1 || path_folder(path, folder, err) ||
        dicom_series_probe(folder, &whole, &(struct error){0}) || whole.volume.size[2] == 1)
        return 0;
    return error_input(err, "%s is one of %d slices; name their folder", path,
                       whole.volume.size[2]);
}

static int take_ct_facts(const struct planning *planning, const struct series_header *series,
                         struct plan *plan, struct error *err)
{
    struct settings *settings = planning->settings;
    struct data_settings *data = &settings->data;
    const struct series_facts *facts = &series->facts;
    const double width_mm = series->volume.size[0] * volume_voxel_mm(&series->volume, 0);

    if (strcmp(facts->modality, "CT") != 0)
        return error_input(err, "%s is %s, not CT%s", data->ct.file, facts->modality,
                           facts->is_mu_map ? "; name it as data.mu_map" : "");
    plan->ct_is_zoomed = width_mm < 0.7 * facts->scanned_mm;
    if (!(facts->kvp > 0))
        return 0;
    if (!settings_given(settings, &data->ct_kvp)) {
        data->ct_kvp = facts->kvp;
        settings_resolved(settings, &data->ct_kvp);
    } else if (data->ct_kvp != facts->kvp) {
        diagnostics_warn(planning->diagnostics, "ct-kvp", "data.ct_kvp",
                         "data.ct_kvp is %g, but %s was taken at %g kVp", data->ct_kvp,
                         data->ct.file, facts->kvp);
    }
    return 0;
}

static int check_map(const struct planning *planning, const struct volume_setting *map,
                     struct plan *plan, struct reference *reference, struct error *err)
{
    const struct data_settings *data = &planning->settings->data;
    const void *field = map == &data->ct ? (const void *)map : &data->mu_map;
    struct series_header series;

    if (!map->file || !dicom_is_series(map->file))
        return 0;
    if (dicom_series_probe(map->file, &series, err) ||
        check_whole(map->file, &series.volume, err) ||
        (map == &data->ct && take_ct_facts(planning, &series, plan, err)) ||
        check_placed(planning, map, &series.volume, &plan->scans->placement, err))
        return settings_context(planning->settings, field, err);
    return compare_reference(planning, field, map->file, reference, err);
}

static int check_loan(const struct planning *planning, const char *const *path,
                      struct reference *reference, struct error *err)
{
    struct dicom_loan loan;

    if (!*path)
        return 0;
    if (dicom_loan_read(*path, &loan, err))
        return settings_context(planning->settings, path, err);
    return compare_reference(planning, path, *path, reference, err);
}

/* A series that serves as a map where it lies has shown where the scanner was. */
static bool has_series_in_place(const struct data_settings *data)
{
    const struct volume_setting *map = data->ct.file            ? &data->ct
                                       : data->mu_map.count > 0 ? data->mu_map.items
                                                                : NULL;

    return map && map->align == ALIGN_AFFINE && dicom_is_series(map->file);
}

int series_check_inputs(const struct planning *planning, struct plan *plan, struct error *err)
{
    const struct settings *settings = planning->settings;
    struct reference reference = {0};

    if (check_loan(planning, &settings->image.scanner_centre_from, &reference, err) ||
        check_map(planning, &settings->data.ct, plan, &reference, err))
        return -1;
    for (int n = 0; n < settings->data.mu_map.count; n++)
        if (check_map(planning, &settings->data.mu_map.items[n], plan, &reference, err))
            return -1;
    if (check_loan(planning, &settings->output.dicom_like, &reference, err))
        return -1;
    if (!settings->output.dicom_like || scanner_is_placed(settings) ||
        has_series_in_place(&settings->data))
        return 0;
    return settings_error(settings, &settings->output.dicom_like, err,
                          "a viewer will fuse the image with this series, but nothing says where "
                          "the scanner was in its coordinates; set image.scanner_centre_from to "
                          "the vendor's PET series of this scan, or set image.scanner_centre_mm");
}

int series_check_output(const struct plan *plan, struct error *err)
{
    const struct settings *settings = plan->settings;
    const int *size = plan->system.grid.size;
    const int64_t files = (int64_t)size[2] * plan->frames.count;

    if (settings->output.dicom &&
        (files > PET_SERIES_MAX_FILES || max_int(size[0], size[1]) > 4096))
        return settings_error(settings, &settings->output.dicom, err,
                              "the series would have %lld slices of %d x %d pixels; the limits are "
                              "%d and 4096 x 4096. Write fewer frames in one run",
                              (long long)files, size[0], size[1], PET_SERIES_MAX_FILES);
    return 0;
}
