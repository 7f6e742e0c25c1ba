#include "app/formats/interfile/scan.h"

#include "app/files/path.h"
#include "app/files/text.h"
#include "app/files/time_of_day.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Siemens' keys for this need a date, which would help to identify the patient. */
#define INJECTION_KEY "%tracer injection since study time (sec)"

#define DOSE_KEY "tracer activity at time of injection (Bq)"

/* In STIR's words. */
static const struct {
    const char *name, *spellings;
    enum patient_position head_in, feet_in;
} rotations[] = {
    {"supine", "supine", POSITION_HFS, POSITION_FFS},
    {"prone", "prone", POSITION_HFP, POSITION_FFP},
    {"right", "right|decubitus right", POSITION_HFDR, POSITION_FFDR},
    {"left", "left|decubitus left", POSITION_HFDL, POSITION_FFDL},
};

/* Siemens writes DICOM's letters as the orientation. */
static void read_position(const struct interfile *header, struct acquisition *a)
{
    const char *orientation = interfile_text(header, "patient orientation");
    const char *rotation = interfile_text(header, "patient rotation");
    const bool no_orientation = interfile_matches(orientation, "|unknown");
    const bool no_rotation = interfile_matches(rotation, "|unknown");
    const bool feet_in = interfile_matches(orientation, "feet in|feet first");
    const bool is_read =
        no_orientation || feet_in || interfile_matches(orientation, "head in|head first");

    a->position = patient_position_of_name(orientation);
    if (a->position != POSITION_UNKNOWN || (no_orientation && no_rotation))
        return;
    for (int n = 0; n < COUNT_OF(rotations) && is_read; n++)
        if (interfile_matches(no_rotation ? "supine" : rotation, rotations[n].spellings))
            a->position = feet_in ? rotations[n].feet_in : rotations[n].head_in;
    a->position_is_partial = no_orientation || no_rotation;
    a->position_is_unreadable = a->position == POSITION_UNKNOWN;
}

enum patient_position interfile_read_position(const struct interfile *header)
{
    struct acquisition acquisition = {0};

    read_position(header, &acquisition);
    return acquisition.position;
}

/* STIR writes DICOM's "^18^Fluorine". */
static void read_isotope(const struct interfile *header, char *isotope, size_t size)
{
    static const char *const elements[][2] = {
        {"C", "carbon"},    {"N", "nitrogen"}, {"O", "oxygen"},     {"F", "fluorine"},
        {"Na", "sodium"},   {"Cu", "copper"},  {"Ga", "gallium"},   {"Ge", "germanium"},
        {"Rb", "rubidium"}, {"Y", "yttrium"},  {"Zr", "zirconium"}, {"I", "iodine"},
    };
    const char *name = interfile_text(header, "isotope name|radionuclide name [1]");
    char *element = NULL;
    const long mass = name[0] == '^' ? strtol(name + 1, &element, 10) : 0;

    text_copy_printable(isotope, size, interfile_matches(name, "unknown") ? "" : name);
    for (int n = 0; n < COUNT_OF(elements) && element && *element == '^'; n++)
        if (interfile_matches(element + 1, elements[n][1]))
            snprintf(isotope, size, "%s-%ld", elements[n][0], mass);
}

/* Siemens has the zone in the key: "%study time (hh:mm:ss GMT+02:00)". */
static bool read_clock(const struct interfile *header, const char *key, struct time_of_day *time)
{
    const char *name = interfile_key(header, key);
    const char *zone = strstr(name, "GMT") ? strstr(name, "GMT") : strstr(name, "UTC");

    if (!time_of_day_read(interfile_text(header, key), time))
        return false;
    if (zone && !time->has_zone)
        time->has_zone = time_zone_read(zone, &time->zone_s) != NULL;
    return true;
}

/* Scanners write 1970:01:01 for a date that nobody entered. */
static bool read_date(const struct interfile *header, const char *key, double *midnight_s)
{
    struct tm date = {0};

    if (!strptime(interfile_text(header, key), "%Y:%m:%d", &date))
        return false;
    *midnight_s = (double)timegm(&date);
    return *midnight_s > 0;
}

static void read_times(struct interfile *header, struct acquisition *a)
{
    /* Where nobody entered the injection, it is a dose of 0 at local midnight. */
    const bool is_unfilled = interfile_has(header, DOSE_KEY) && a->injected_bq == 0;
    struct time_of_day study = {0}, injection = {0};
    double injection_date_s = 0;

    a->has_scan_clock = read_clock(header, "study time*", &study);
    if (a->has_scan_clock) {
        a->scan_clock_s = study.clock_s;
        a->scan_zone_s = study.zone_s;
    }
    a->has_injection = interfile_has(header, INJECTION_KEY);
    a->injection_s = interfile_number(header, INJECTION_KEY, 0);
    if (a->has_scan_clock && read_date(header, "study date*", &a->scan_date_s) && !is_unfilled &&
        read_date(header, "tracer injection date*", &injection_date_s) &&
        read_clock(header, "tracer injection time*", &injection)) {
        a->has_injection = true;
        a->injection_s =
            injection_date_s + injection.clock_s - a->scan_date_s - study.clock_s -
            (injection.has_zone && study.has_zone ? injection.zone_s - study.zone_s : 0);
    }
    a->start_s = interfile_number(
        header, "image relative start time (sec)|image relative start time (sec) [1]", 0);
    a->duration_s = interfile_number(header, "image duration from timing tags (msec)", 0) / 1000;
    if (a->duration_s <= 0)
        a->duration_s =
            fmax(0, interfile_number(header, "image duration (sec)|image duration (sec) [1]", 0));
}

/* STIR writes -1 for what it does not know. */
static double positive(struct interfile *header, const char *key)
{
    return fmax(0, interfile_number(header, key, 0));
}

static void read_losses(struct interfile *header, struct acquisition *a)
{
    const bool has_singles = interfile_has(header, "bucket singles rate*");
    const double gim = positive(header, "GIM loss fraction");
    const double pdr = positive(header, "PDR loss fraction");
    char key[48];

    for (int n = 0; n < MMR_BUCKETS && has_singles; n++) {
        snprintf(key, sizeof key, "bucket singles rate [%d]", n + 1);
        a->singles_per_s[n] = (float)fmin(positive(header, key), 1e30);
    }
    if (gim > 0 || pdr > 0)
        a->loss_factor = (gim > 0 ? gim : 1) * (pdr > 0 ? pdr : 1);
}

void interfile_read_acquisition(struct interfile *header, struct acquisition *a)
{
    *a = (struct acquisition){0};
    read_position(header, a);
    read_isotope(header, a->isotope, sizeof a->isotope);
    text_copy_printable(a->tracer, sizeof a->tracer, interfile_text(header, "radiopharmaceutical"));
    a->half_life_s =
        positive(header, "isotope gamma halflife (sec)|radionuclide halflife (sec) [1]");
    a->branching_ratio =
        positive(header, "isotope branching factor|radionuclide branching factor [1]");
    a->injected_bq = positive(header, DOSE_KEY);
    read_times(header, a);
    read_losses(header, a);
    a->bed_position_mm = interfile_number(header, "start horizontal bed position (mm)", 0);
    a->energy_window_kev[0] =
        positive(header, "energy window lower level [1]|energy window lower level (keV) [1]");
    a->energy_window_kev[1] =
        positive(header, "energy window upper level [1]|energy window upper level (keV) [1]");
}

void interfile_print_preamble(FILE *stream, const char *data_path, enum patient_position position)
{
    fprintf(stream,
            "!INTERFILE :=\n" INTERFILE_SIGNATURE "!imaging modality := PT\n"
            "!version of keys := STIR6.0\n"
            "name of data file := %s\n"
            "!GENERAL DATA :=\n"
            "!GENERAL IMAGE DATA :=\n"
            "!type of data := PET\n"
            "imagedata byte order := LITTLEENDIAN\n",
            path_name(data_path));
    for (int n = 0; n < COUNT_OF(rotations); n++)
        if (position == rotations[n].head_in || position == rotations[n].feet_in)
            fprintf(stream, "patient orientation := %s\npatient rotation := %s\n",
                    position == rotations[n].feet_in ? "feet_in" : "head_in", rotations[n].name);
    fputs("!PET STUDY (General) :=\n", stream);
}

static void print_name(FILE *stream, const char *key, const char *name)
{
    char printable[64];

    text_copy_printable(printable, sizeof printable, name);
    if (printable[0])
        fprintf(stream, "%s := %s\n", key, printable);
}

static void print_positive(FILE *stream, const char *key, double value)
{
    if (value > 0)
        fprintf(stream, "%s := %.15g\n", key, value);
}

void interfile_print_acquisition(FILE *stream, const struct acquisition *a)
{
    fputs("number of radionuclides := 1\n", stream);
    print_name(stream, "radionuclide name [1]", a->isotope);
    print_positive(stream, "radionuclide halflife (sec) [1]", a->half_life_s);
    print_positive(stream, "radionuclide branching factor [1]", a->branching_ratio);
    print_name(stream, "radiopharmaceutical", a->tracer);
    print_positive(stream, DOSE_KEY, a->injected_bq);
    if (a->has_scan_clock)
        fprintf(stream, "%%study time (hh:mm:ss GMT+00:00) := %s\n",
                time_of_day_text(a->scan_clock_s - a->scan_zone_s).text);
    if (a->has_injection)
        fprintf(stream, "%s := %.15g\n", INJECTION_KEY, a->injection_s);
    fputs("number of time frames := 1\n", stream);
    print_positive(stream, "image duration (sec) [1]", a->duration_s);
    if (a->duration_s > 0 || a->start_s != 0)
        fprintf(stream, "image relative start time (sec) [1] := %.15g\n", a->start_s);
    fprintf(stream, "start horizontal bed position (mm) := %.15g\n", a->bed_position_mm);
    fprintf(stream, "%%end horizontal bed position (mm) := %.15g\n", a->bed_position_mm);
    for (int n = 0; n < MMR_BUCKETS; n++)
        if (a->singles_per_s[n] > 0)
            fprintf(stream, "%%bucket singles rate [%d] := %.0f\n", n + 1, a->singles_per_s[n]);
    if (a->energy_window_kev[1] > 0)
        fprintf(stream,
                "number of energy windows := 1\n"
                "energy window lower level [1] := %.15g\n"
                "energy window upper level [1] := %.15g\n",
                a->energy_window_kev[0], a->energy_window_kev[1]);
}
