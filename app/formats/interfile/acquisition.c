#include "app/formats/interfile/scan.h"

#include "app/files/path.h"
#include "app/files/text.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Siemens' keys for this need a date, which would help to identify the patient. */
#define INJECTION_KEY "%tracer injection since study time (sec)"

enum patient_position interfile_read_position(const struct interfile *header)
{
    const bool head_in = interfile_is(header, "patient orientation", "head in");
    const bool feet_in = interfile_is(header, "patient orientation", "feet in");

    if ((head_in || feet_in) && interfile_is(header, "patient rotation", "supine"))
        return head_in ? POSITION_HFS : POSITION_FFS;
    if ((head_in || feet_in) && interfile_is(header, "patient rotation", "prone"))
        return head_in ? POSITION_HFP : POSITION_FFP;
    return patient_position_of_name(interfile_text(header, "patient orientation"));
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

static bool read_clock(const struct interfile *header, const char *key, double *clock_s)
{
    struct tm clock = {0};

    if (!strptime(interfile_text(header, key), "%H:%M:%S", &clock))
        return false;
    *clock_s = clock.tm_hour * 3600 + clock.tm_min * 60 + clock.tm_sec;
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
    double study_day_s = 0, injection_day_s = 0, injection_clock_s = 0;

    a->has_scan_clock = read_clock(header, "study time*", &a->scan_clock_s);
    a->has_injection = interfile_has(header, INJECTION_KEY);
    a->injection_s = interfile_number(header, INJECTION_KEY, 0);
    if (a->has_scan_clock && read_date(header, "study date*", &study_day_s) &&
        read_date(header, "tracer injection date*", &injection_day_s) &&
        read_clock(header, "tracer injection time*", &injection_clock_s)) {
        a->has_injection = true;
        a->injection_s = injection_day_s + injection_clock_s - study_day_s - a->scan_clock_s;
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

void interfile_read_acquisition(struct interfile *header, struct acquisition *a)
{
    *a = (struct acquisition){.position = interfile_read_position(header)};
    read_isotope(header, a->isotope, sizeof a->isotope);
    text_copy_printable(a->tracer, sizeof a->tracer, interfile_text(header, "radiopharmaceutical"));
    a->half_life_s =
        positive(header, "isotope gamma halflife (sec)|radionuclide halflife (sec) [1]");
    a->branching_ratio =
        positive(header, "isotope branching factor|radionuclide branching factor [1]");
    a->injected_bq = positive(header, "tracer activity at time of injection (Bq)");
    read_times(header, a);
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
    if (position != POSITION_UNKNOWN)
        fprintf(stream, "patient orientation := %s\npatient rotation := %s\n",
                patient_is_feet_first(position) ? "feet_in" : "head_in",
                patient_is_prone(position) ? "prone" : "supine");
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
    const int clock_s = (int)a->scan_clock_s;

    fputs("number of radionuclides := 1\n", stream);
    print_name(stream, "radionuclide name [1]", a->isotope);
    print_positive(stream, "radionuclide halflife (sec) [1]", a->half_life_s);
    print_positive(stream, "radionuclide branching factor [1]", a->branching_ratio);
    print_name(stream, "radiopharmaceutical", a->tracer);
    print_positive(stream, "tracer activity at time of injection (Bq)", a->injected_bq);
    if (a->has_scan_clock)
        fprintf(stream, "%%study time (hh:mm:ss GMT+00:00) := %02d:%02d:%02d\n", clock_s / 3600,
                clock_s / 60 % 60, clock_s % 60);
    if (a->has_injection)
        fprintf(stream, "%s := %.15g\n", INJECTION_KEY, a->injection_s);
    fputs("number of time frames := 1\n", stream);
    print_positive(stream, "image duration (sec) [1]", a->duration_s);
    if (a->duration_s > 0 || a->start_s != 0)
        fprintf(stream, "image relative start time (sec) [1] := %.15g\n", a->start_s);
    fprintf(stream, "start horizontal bed position (mm) := %.15g\n", a->bed_position_mm);
    if (a->energy_window_kev[1] > 0)
        fprintf(stream,
                "number of energy windows := 1\n"
                "energy window lower level [1] := %.15g\n"
                "energy window upper level [1] := %.15g\n",
                a->energy_window_kev[0], a->energy_window_kev[1]);
}
