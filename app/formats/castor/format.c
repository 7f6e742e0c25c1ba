/* The headers of CASToR 3's PET data: list mode, histograms and normalisations. */
#include "app/files/path.h"
#include "app/files/text.h"
#include "app/formats/castor/castor.h"
#include "app/formats/fine_tof.h"

#include <stdio.h>
#include <strings.h>

static const struct castor_range time_range_s = {0, 4e6, false};
static const struct castor_range tof_range_ps = {1e-3, 1e7, false};

/* -1 for a mode that CASToR does not have. */
static int mode_of(const struct castor_keys *keys)
{
    static const char *const words[][4] = {{"list-mode", "listmode", "list", "0"},
                                           {"histogram", "histo", "histo", "1"},
                                           {"normalization", "normalisation", "norm", "2"}};
    const char *mode = castor_find(keys, "Data mode");

    for (int n = 0; mode && n < 12; n++)
        if (strcasecmp(mode, words[n / 4][n % 4]) == 0)
            return n / 4;
    return -1;
}

static int refuse_unread(struct castor_keys *keys)
{
    static const char *const extras[] = {"POI correction flag", "Per event TOF", "custom"};
    const char *type = castor_text(keys, "Data type");
    const double lines = castor_number(keys, "Maximum number of lines per event", 1,
                                       (struct castor_range){0, 65535, true});

    if (keys->failed)
        return -1;
    if (strcasecmp(type, "PET") != 0 && strcmp(type, "0") != 0)
        return error_input(keys->err, "%s: these data are not PET", keys->path);
    if (lines > 1)
        return error_input(keys->err,
                           "%s: records that sum several crystal pairs (\"Maximum number of lines "
                           "per event\") are not read; convert the data without span or mashing",
                           keys->path);
    for (int n = 0; n < COUNT_OF(extras); n++) {
        const char *value = castor_find(keys, extras[n]);

        if (value && strpbrk(value, "123456789"))
            return error_input(
                keys->err,
                "%s: records with the extra fields of \"%s\" are not read; write the "
                "data without them",
                keys->path, extras[n]);
    }
    return 0;
}

static int read_tof(struct castor_keys *keys, struct castor_header *h)
{
    const double sigma_mm =
        TOF_MM_PER_PS / FWHM_PER_SIGMA *
        castor_number(keys, "TOF resolution (ps)", CASTOR_REQUIRED, tof_range_ps);

    if (h->mode == CASTOR_LIST) {
        const double range_ps =
            castor_number(keys, "List TOF measurement range (ps)", CASTOR_REQUIRED, tof_range_ps);
        const double step_ps = castor_number(keys, "List TOF quantization bin size (ps)", 0,
                                             (struct castor_range){-1, 1e7, false});

        h->tof = fine_tof(TOF_MM_PER_PS * range_ps,
                          hypot(sigma_mm, TOF_MM_PER_PS * fmax(step_ps, 0) / sqrt(12)));
        return keys->failed ? -1 : 0;
    }
    h->slices = (int)castor_number(keys, "Histo TOF number of bins", CASTOR_REQUIRED,
                                   (struct castor_range){1, SCAN_MAX_TOF_BINS - 1, true});

    const double bin_ps =
        castor_number(keys, "Histo TOF bin size (ps)", CASTOR_REQUIRED, tof_range_ps);
    if (!keys->failed && h->slices % 2 == 0)
        return error_input(keys->err, "%s: CASToR's TOF bins are odd in number, but these are %d",
                           keys->path, h->slices);
    h->tof = (struct tof){h->slices, (float)(TOF_MM_PER_PS * bin_ps), (float)sigma_mm, 0};
    return keys->failed ? -1 : 0;
}

static int read_fields(struct castor_keys *keys, struct castor_header *h)
{
    const bool has_counts = h->mode != CASTOR_NORMALISATION;
    const char *name = castor_text(keys, "Data filename");

    h->records = (int64_t)castor_number(keys, "Number of events", CASTOR_REQUIRED,
                                        (struct castor_range){0, 1e13, true});
    h->has_acf = castor_flag(keys, "Attenuation correction flag");
    h->has_norm = castor_flag(keys, "Normalization correction flag");
    h->has_scatter = has_counts && castor_flag(keys, "Scatter correction flag");
    h->has_randoms = has_counts && castor_flag(keys, "Random correction flag");
    h->has_kind = castor_flag(keys, "Coincidence kind flag");
    h->has_tof = has_counts && castor_flag(keys, "TOF information flag");
    h->slices = 1;
    if (keys->failed || path_beside(keys->path, name, h->data_path, keys->err))
        return -1;
    return h->has_tof ? read_tof(keys, h) : 0;
}

/* CASToR's table has two isotopes of its own, for simulations. */
static void read_isotope(const struct castor_keys *keys, struct acquisition *acquisition)
{
    const char *name = castor_find(keys, "Isotope");

    if (!name || strcasecmp(name, "unknown") == 0 || strcasecmp(name, "INF") == 0)
        return;
    text_copy_printable(acquisition->isotope, sizeof acquisition->isotope, name);
    if (strcasecmp(name, "GATE_F-18") == 0) {
        acquisition->half_life_s = 6586.2;
        acquisition->branching_ratio = 1;
    }
}

static int read_scan(struct castor_keys *keys, struct castor_header *h, struct scan_header *header,
                     struct pool *pool)
{
    struct pair_model *pairs = pool_host(pool, 1, sizeof *pairs, keys->err);
    const double start_s = castor_number(keys, "Start time (s)", CASTOR_REQUIRED, time_range_s);
    const double duration_s = castor_number(keys, "Duration (s)", CASTOR_REQUIRED,
                                            (struct castor_range){0.001, time_range_s.high, false});
    const double calibration =
        castor_number(keys, "Calibration factor", 1, (struct castor_range){1e-20, 1e20, false});
    const double axial_mm = castor_number(keys, "Maximum axial difference mm", -1,
                                          (struct castor_range){-1e9, 1e9, false});

    text_copy_printable(header->system, sizeof header->system, castor_text(keys, "Scanner name"));
    if (!pairs || keys->failed)
        return -1;
    h->start_ms = llround(1e3 * start_s);
    h->end_ms = h->start_ms + llround(1e3 * duration_s);
    pairs->scale = 1 / calibration;
    pairs->is_normalisation = h->has_norm || calibration != 1;
    pairs->rule.max_axial_mm = axial_mm < 0 ? 0 : axial_mm + 1e-3;
    header->pairs = pairs;
    header->tof = h->tof;
    header->has_binning = header->has_time_tags = true;
    header->acquisition.duration_s = duration_s;
    /* CASToR corrects decay to 0 on this clock. */
    header->acquisition.start_s = start_s;
    read_isotope(keys, &header->acquisition);
    return 0;
}

/* Without a file beside the data, the settings must name one. */
static int find_scanner(const struct castor_keys *keys, struct dataset *dataset, struct pool *pool)
{
    static const char *const suffixes[] = {".geom", ".hscan"};
    char name[PATH_MAX], path[PATH_MAX];

    for (int n = 0; n < COUNT_OF(suffixes); n++) {
        snprintf(name, sizeof name, "%s%s", castor_find(keys, "Scanner name"), suffixes[n]);
        if (path_beside(keys->path, name, path, keys->err))
            return -1;
        if (!file_exists(path))
            continue;
        if (dataset_add_file(dataset, path, pool, keys->err))
            return -1;
        return castor_read_scanner(path, dataset, pool, keys->err);
    }
    dataset->header.lacks_scanner_file = true;
    return 0;
}

static const struct format part_format = {
    .name = "CASToR corrections",
    .content = CONTENT_VECTOR | CONTENT_PAIRS,
    .read_vector = castor_read_vector,
    .read_pairs = castor_read_pairs,
};

static const struct dataset *include(const struct dataset *whole, bool present,
                                     enum castor_column column, struct pool *pool,
                                     struct error *err)
{
    const struct castor_header *header = whole->parsed;
    const bool of_pairs = column == COLUMN_FACTOR && header->mode == CASTOR_HISTOGRAM;
    struct dataset *part = present ? pool_host(pool, 1, sizeof *part, err) : NULL;
    struct castor_vector *vector = part ? pool_host(pool, 1, sizeof *vector, err) : NULL;

    if (!vector)
        return NULL;
    *vector = (struct castor_vector){header, column};
    *part = (struct dataset){.format = &part_format,
                             .content = of_pairs ? CONTENT_PAIRS : CONTENT_VECTOR,
                             .path = whole->path,
                             .is_rate = column == COLUMN_SCATTER || column == COLUMN_RANDOMS,
                             .parsed = of_pairs ? (const void *)header : vector};
    return part;
}

static int include_terms(struct dataset *dataset, struct pool *pool, struct error *err)
{
    const struct castor_header *h = dataset->parsed;
    const bool histogram = h->mode == CASTOR_HISTOGRAM;
    struct included_terms *included = &dataset->included;

    included->factors =
        include(dataset, histogram || h->has_acf || h->has_norm, COLUMN_FACTOR, pool, err);
    included->scatter = include(dataset, h->has_scatter, COLUMN_SCATTER, pool, err);
    included->randoms = include(dataset, h->has_randoms, COLUMN_RANDOMS, pool, err);
    included->weights = include(dataset, histogram, COLUMN_WEIGHT, pool, err);
    return pool->failed ? -1 : 0;
}

static int open_header(const struct probe *probe, struct dataset *dataset, struct pool *pool,
                       struct error *err)
{
    struct castor_header *h = pool_host(pool, 1, sizeof *h, err);
    struct castor_keys keys;

    if (!h || castor_keys_parse(probe->path, &probe->file, pool, &keys, err))
        return -1;
    if (mode_of(&keys) < 0)
        return error_input(err, "%s: \"Data mode\" must be list-mode, histogram or normalization",
                           probe->path);
    h->mode = mode_of(&keys);
    dataset->parsed = h;
    if (refuse_unread(&keys) || read_fields(&keys, h) ||
        dataset_add_file(dataset, h->data_path, pool, err))
        return -1;
    dataset->included.has_attenuation = h->has_acf;
    dataset->included.has_normalisation = h->has_norm;
    if (h->mode == CASTOR_NORMALISATION)
        return 0;
    if (read_scan(&keys, h, &dataset->header, pool) || find_scanner(&keys, dataset, pool))
        return -1;
    return include_terms(dataset, pool, err);
}

/* A header with a faulty mode counts as list mode, so that opening it names the fault. */
static bool has_mode(const struct probe *probe, enum castor_mode wanted)
{
    struct pool pool = {0};
    struct castor_keys keys;
    struct error unused;
    const bool found = castor_has_keys(&probe->file, (const char *[]){"Data filename", NULL}) &&
                       castor_keys_parse(probe->path, &probe->file, &pool, &keys, &unused) == 0 &&
                       max_int(mode_of(&keys), CASTOR_LIST) == (int)wanted;

    pool_release(&pool);
    return found;
}

static bool is_list(const struct probe *probe)
{
    return has_mode(probe, CASTOR_LIST);
}

static bool is_histogram(const struct probe *probe)
{
    return has_mode(probe, CASTOR_HISTOGRAM);
}

static bool is_normalisation(const struct probe *probe)
{
    return has_mode(probe, CASTOR_NORMALISATION);
}

const struct format castor_list_format = {
    .name = "CASToR list mode",
    .content = CONTENT_EVENTS,
    .suffixes = {".cdh"},
    .recognises = is_list,
    .open = open_header,
    .open_events = castor_open_events,
};

const struct format castor_histogram_format = {
    .name = "CASToR histogram",
    .content = CONTENT_EVENTS,
    .suffixes = {".cdh"},
    .recognises = is_histogram,
    .open = open_header,
    .open_events = castor_open_events,
};

const struct format castor_normalisation_format = {
    .name = "CASToR normalisation",
    .content = CONTENT_PAIRS,
    .suffixes = {".cdh"},
    .recognises = is_normalisation,
    .open = open_header,
    .read_pairs = castor_read_pairs,
};
