#include "app/plan/clock.h"

#include "app/files/time_of_day.h"
#include "app/plan/contradiction.h"
#include "app/plan/scan.h"

/* A header's injection that is older was not entered for this scan. */
static const double most_half_lives = 8;

/* Until place_time_zero has run, the scans' starts count from the header's study time. */
struct study {
    struct settings *settings;
    struct scan *scans;
    int count;
    struct acquisition header; /* that of the first bed, which speaks for all */
    struct tracer tracer;
    double tolerance_s;
    bool has_zero_clock;
    double zero_clock_s;
};

static int bed_context(const struct study *study, const struct scan *scan, struct error *err)
{
    return study->settings->beds.count > 0 ? error_context(err, "bed %d", scan->bed + 1) : -1;
}

static double start_of_data_s(const struct study *study)
{
    double start_s = INFINITY;

    for (int n = 0; n < study->count; n++)
        start_s = fmin(start_s, study->scans[n].clock.start_s);
    return start_s;
}

/* Infinite if it is not known. */
static double end_of_data_s(const struct study *study)
{
    double end_s = -INFINITY;

    for (const struct scan *scan = study->scans; scan < study->scans + study->count; scan++)
        end_s =
            fmax(end_s, scan->clock.duration_s > 0 && study->settings->command == SETTINGS_FOR_RUN
                            ? scan->clock.start_s + scan->clock.duration_s
                            : INFINITY);
    return end_s;
}

/* Without dates, the two are taken to be less than half a day apart. */
static double study_time_after(const struct acquisition *own, const struct acquisition *other)
{
    const double clocks_s =
        (own->scan_clock_s - own->scan_zone_s) - (other->scan_clock_s - other->scan_zone_s);

    if (!own->has_scan_clock || !other->has_scan_clock)
        return 0;
    return own->scan_date_s > 0 && other->scan_date_s > 0
               ? own->scan_date_s - other->scan_date_s + clocks_s
               : remainder(clocks_s, DAY_S);
}

/* One scanner cannot record two beds at once. Half a bed allows for starts that were rounded. */
static bool find_simultaneous(const struct study *study, int pair[2])
{
    for (pair[1] = 1; pair[1] < study->count; pair[1]++)
        for (pair[0] = 0; pair[0] < pair[1]; pair[0]++) {
            const struct scan_clock *a = &study->scans[pair[0]].clock;
            const struct scan_clock *b = &study->scans[pair[1]].clock;

            if (fabs(a->start_s - b->start_s) <= fmin(a->duration_s, b->duration_s) / 2)
                return true;
        }
    return false;
}

static int check_bed_injections(const struct study *study, struct error *err)
{
    const struct settings *settings = study->settings;

    if (!study->header.has_injection || settings->study.injection_time ||
        settings_given(settings, &settings->study.injection_start_s))
        return 0;
    for (const struct scan *scan = study->scans; scan < study->scans + study->count; scan++) {
        const struct acquisition *own = &scan->header.acquisition;
        const double apart_s =
            study_time_after(own, &study->header) + own->injection_s - study->header.injection_s;

        if (own->has_injection && fabs(apart_s) > study->tolerance_s)
            return settings_error(settings, &settings->beds, err,
                                  "the injection in the header of bed %d is %g s from that of the "
                                  "first; check that the beds are of one study, or set "
                                  "study.injection_time",
                                  scan->bed + 1, fabs(apart_s));
    }
    return 0;
}

/* Given starts move the header's study time, but leave the earliest bed as long after the injection
 * as it was. */
static int take_given_starts(struct study *study, int earliest, bool headers_tell,
                             struct error *err)
{
    const struct settings *settings = study->settings;
    const struct bed_settings *beds = settings->beds.items;
    const double moved_s = study->header.start_s - beds[earliest].start_s;

    study->header.injection_s -= moved_s;
    study->header.scan_clock_s += moved_s;
    for (int n = 0; n < study->count; n++) {
        const double recorded_s = study->scans[n].clock.start_s - moved_s;

        if (headers_tell && fabs(beds[n].start_s - recorded_s) > study->tolerance_s &&
            contradiction(settings, &settings->beds, FACT_CLOCK, err,
                          "bed %d has start_s = %g, but the headers put it at %g; remove each "
                          "start_s",
                          n + 1, beds[n].start_s, recorded_s))
            return -1;
        study->scans[n].clock.start_s = beds[n].start_s;
    }
    return 0;
}

static int place_scans(struct study *study, struct error *err)
{
    const struct settings *settings = study->settings;
    const struct bed_list *beds = &settings->beds;
    bool starts_are_given = false;
    int earliest = 0, pair[2];

    for (int n = 0; n < beds->count; n++) {
        starts_are_given |= beds->items[n].start_s != 0;
        if (beds->items[n].start_s < beds->items[earliest].start_s)
            earliest = n;
    }
    study->header = study->scans[earliest].header.acquisition;
    for (struct scan *scan = study->scans; scan < study->scans + study->count; scan++)
        scan->clock.start_s = study_time_after(&scan->header.acquisition, &study->header) +
                              scan->header.acquisition.start_s;

    const bool headers_tell = !find_simultaneous(study, pair) &&
                              !(starts_are_given && header_is_overruled(settings, FACT_CLOCK));
    if (headers_tell && check_bed_injections(study, err))
        return -1;
    if (starts_are_given && take_given_starts(study, earliest, headers_tell, err))
        return -1;

    const bool decays = settings_given(settings, &settings->corrections.decay)
                            ? settings->corrections.decay
                            : !study->scans->convention.ignores_time;
    if (decays && study->tracer.half_life_s > 0 && find_simultaneous(study, pair))
        return settings_error(settings, beds, err,
                              "beds %d and %d start at about the same time, so the decay between "
                              "them is not known; give each its start_s",
                              pair[0] + 1, pair[1] + 1);
    return 0;
}

/* Scanners fill in some time where nobody entered one. */
static void drop_impossible_injection(struct study *study)
{
    const double half_life_s = study->tracer.half_life_s > 0 ? study->tracer.half_life_s : INFINITY;
    const double injection_s = study->header.injection_s;

    if (injection_s > end_of_data_s(study) ||
        injection_s < start_of_data_s(study) - most_half_lives * half_life_s)
        study->header.has_injection = false;
}

/* Gives the time on the header's clock. */
static int read_clock(const struct study *study, const char *const *field, double *clock_s,
                      struct error *err)
{
    struct time_of_day time;

    if (!time_of_day_read(*field, &time))
        return settings_error(study->settings, field, err,
                              "write a time of day as \"hh:mm:ss\", such as \"13:05:00\" or, with "
                              "its zone, \"13:05:00+02:00\"");
    *clock_s = time.clock_s;
    if (time.has_zone && study->header.has_scan_clock)
        *clock_s += study->header.scan_zone_s - time.zone_s;
    return 0;
}

static bool clocks_agree(const struct study *study, double a_s, double b_s)
{
    return fabs(remainder(a_s - b_s, DAY_S)) <= study->tolerance_s;
}

/* A time zero that is neither the header's start nor its injection may be of another zone. */
static bool header_confirms_zero(const struct study *study, double scan_start_s)
{
    const struct settings *settings = study->settings;
    const double injection_s = scan_start_s + study->header.injection_s;

    if (fabs(scan_start_s) <= study->tolerance_s)
        return true;
    if (!study->header.has_injection)
        return false;
    return fabs(injection_s - settings->study.injection_start_s) <= study->tolerance_s ||
           fabs(injection_s) <= study->tolerance_s;
}

/* The settings give the time of day of time zero outright, or through that of the injection. */
static int read_time_zero(struct study *study, const char *const **field, struct error *err)
{
    const struct settings *settings = study->settings;
    const struct study_settings *given = &settings->study;

    if (given->time_zero)
        *field = &given->time_zero;
    else if (given->injection_time && settings_given(settings, &given->injection_start_s))
        *field = &given->injection_time;
    else
        return 0;
    study->has_zero_clock = true;
    if (read_clock(study, *field, &study->zero_clock_s, err))
        return -1;
    study->zero_clock_s -= given->time_zero ? 0 : given->injection_start_s;
    return 0;
}

/* Resolves study.scan_start_s, which is the header's study time after time zero. */
static int place_time_zero(struct study *study, struct error *err)
{
    struct settings *settings = study->settings;
    double *scan_start_s = &settings->study.scan_start_s;
    const struct acquisition *header = &study->header;
    const char *const *field = NULL;

    if (read_time_zero(study, &field, err))
        return -1;
    if (!field) {
        study->has_zero_clock = header->has_scan_clock;
        study->zero_clock_s = header->scan_clock_s - *scan_start_s;
    }
    if (!field || !header->has_scan_clock || header_is_overruled(settings, FACT_CLOCK))
        return 0;

    const double recorded_s = remainder(header->scan_clock_s - study->zero_clock_s, DAY_S);
    if (settings_given(settings, scan_start_s) ? !clocks_agree(study, recorded_s, *scan_start_s)
                                               : !header_confirms_zero(study, recorded_s))
        return contradiction(settings, field, FACT_CLOCK, err,
                             "the header has the scan at %s, which is %g s after time zero; if so, "
                             "set study.scan_start_s = %g. If this time is of another zone, add "
                             "that, as in \"13:05:00+02:00\"",
                             time_of_day_text(header->scan_clock_s).text, recorded_s, recorded_s);
    if (!settings_given(settings, scan_start_s) && recorded_s != 0) {
        *scan_start_s = recorded_s;
        settings_resolved(settings, scan_start_s);
    }
    return 0;
}

/* Resolves study.injection_start_s. The day is the header's, or the one nearest to the scan. */
static int read_injection_time(struct study *study, struct error *err)
{
    struct settings *settings = study->settings;
    const char *const *field = &settings->study.injection_time;
    double *injection_s = &settings->study.injection_start_s, clock_s = 0;

    if (read_clock(study, field, &clock_s, err))
        return -1;
    if (!study->has_zero_clock)
        return settings_error(settings, field, err,
                              "the data do not say at what time of day the scan began; give that "
                              "as study.time_zero");

    const double after_zero_s = clock_s - study->zero_clock_s;
    if (settings_given(settings, injection_s))
        return clocks_agree(study, after_zero_s, *injection_s)
                   ? 0
                   : settings_error(settings, field, err,
                                    "this is %g s after time zero, but study.injection_start_s is "
                                    "%g; remove one",
                                    remainder(after_zero_s, DAY_S), *injection_s);

    const bool is_recorded =
        study->header.has_injection && clocks_agree(study, after_zero_s, study->header.injection_s);
    const double near_s = is_recorded ? study->header.injection_s : start_of_data_s(study);
    if (!is_recorded && study->tracer.half_life_s > DAY_S / 2.0)
        return settings_error(settings, field, err,
                              "with a half-life of %.0f h, the injection may have been on any day; "
                              "give study.injection_start_s in place of this",
                              study->tracer.half_life_s / 3600);
    *injection_s = near_s + remainder(after_zero_s - near_s, DAY_S);
    settings_resolved(settings, injection_s);
    return 0;
}

static int place_injection(struct study *study, struct error *err)
{
    struct settings *settings = study->settings;
    const struct study_settings *given = &settings->study;
    const void *field =
        given->injection_time ? (const void *)&given->injection_time : &given->injection_start_s;
    const struct acquisition *header = &study->header;
    const double start_s = start_of_data_s(study);
    struct tracer *tracer = &study->tracer;

    if (!settings_given(settings, field)) {
        tracer->has_injection = header->has_injection;
        tracer->injection_s = header->has_injection ? header->injection_s : 0;
        return 0;
    }
    if (given->injection_time && read_injection_time(study, err))
        return -1;
    tracer->has_injection = true;
    tracer->injection_s = given->injection_start_s;
    if (header->has_injection &&
        fabs(tracer->injection_s - header->injection_s) > study->tolerance_s &&
        contradiction(settings, field, FACT_INJECTION, err,
                      "this puts the injection %g s before the scan, but the header %g s; remove "
                      "this, or check %s",
                      start_s - tracer->injection_s, start_s - header->injection_s,
                      given->injection_time ? "its zone" : "study.scan_start_s"))
        return -1;
    if (tracer->injection_s > end_of_data_s(study))
        return settings_error(
            settings, field, err, "this puts the injection %g s after the scan has ended; %s",
            tracer->injection_s - end_of_data_s(study),
            given->injection_time ? "if the header's clock is of another zone, add yours, as in "
                                    "\"13:05:00+02:00\""
                                  : "a time before time zero is negative");
    return 0;
}

int clock_plan(const struct planning *planning, struct scan *scans, int count, struct error *err)
{
    struct study study = {.settings = planning->settings, .scans = scans, .count = count};

    for (struct scan *scan = scans; scan < scans + count; scan++)
        if (tracer_identify(study.settings, &scan->header.acquisition, &study.tracer, err))
            return bed_context(&study, scan, err);
    study.tolerance_s = clock_tolerance_s(study.tracer.half_life_s);
    for (struct scan *scan = scans; scan < scans + count; scan++) {
        scan->frames.tracer = study.tracer;
        if (clock_read_recording(planning, scan, err))
            return bed_context(&study, scan, err);
    }
    if (place_scans(&study, err))
        return -1;
    drop_impossible_injection(&study);
    if (place_time_zero(&study, err))
        return -1;
    study.header.injection_s += study.settings->study.scan_start_s;
    for (struct scan *scan = scans; scan < scans + count; scan++)
        scan->clock.start_s += study.settings->study.scan_start_s;
    if (place_injection(&study, err))
        return -1;
    for (struct scan *scan = scans; scan < scans + count; scan++) {
        scan->frames.tracer = study.tracer;
        scan->clock.has_time_zero = study.has_zero_clock;
        scan->clock.time_zero_s = study.zero_clock_s;
    }
    return 0;
}
