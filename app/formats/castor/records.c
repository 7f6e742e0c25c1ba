/* CASToR's data files: packed records, whose fields depend on the header's mode and flags. */
#include "app/formats/castor/castor.h"

#include <stdio.h>

/* Products of two such values still fit a float. */
static const double largest_value = 1e18;

static int add_field(struct castor_records *r, bool present, int bytes)
{
    r->record_bytes += present ? bytes : 0;
    return present ? r->record_bytes - bytes : -1;
}

static void lay_out(struct castor_records *r, int real_bytes)
{
    const struct castor_header *h = &r->header;
    const bool list = h->mode == CASTOR_LIST, histogram = h->mode == CASTOR_HISTOGRAM;

    r->real_bytes = real_bytes;
    r->record_bytes = list || histogram ? 4 : 0; /* the time */
    r->acf = add_field(r, h->has_acf, real_bytes);
    add_field(r, list && h->has_kind, 1);
    r->scatter = add_field(r, list && h->has_scatter, real_bytes);
    r->randoms = add_field(r, h->has_randoms, real_bytes);
    r->norm = add_field(r, h->has_norm, real_bytes);
    r->tof = add_field(r, list && h->has_tof, real_bytes);
    r->slice_bytes = histogram ? (1 + h->has_scatter) * real_bytes : 0;
    r->counts = add_field(r, histogram, h->slices * r->slice_bytes);
    if (histogram && h->has_scatter)
        r->scatter = r->counts + real_bytes;
    r->ids = add_field(r, true, 8);
}

static int map_data(const char *path, struct mapped_file *file, struct error *err)
{
    char packed[PATH_MAX + 3];

    snprintf(packed, sizeof packed, "%s.gz", path);
    if (!file_exists(path) && file_exists(packed))
        return error_input(err, "%s is missing; unpack %s with gunzip", path, packed);
    return file_map(path, file, err);
}

int castor_records_open(const struct castor_header *header, struct castor_records *r,
                        struct error *err)
{
    *r = (struct castor_records){.header = *header};
    if (map_data(header->data_path, &r->file, err))
        return -1;
    /* A build of CASToR may store doubles. */
    for (int real_bytes = 8; real_bytes >= 4; real_bytes -= 4) {
        lay_out(r, real_bytes);
        if (r->file.size == header->records * r->record_bytes)
            return 0;
    }
    return error_input(
        err, "%s holds %lld bytes, but its header describes %lld records of %d bytes: %s",
        header->data_path, (long long)r->file.size, (long long)header->records, r->record_bytes,
        r->file.size < header->records * r->record_bytes
            ? "it is cut short, or the header has a flag too many"
            : "the header's number of events is wrong, or it lacks a flag");
}

static bool is_sound(const struct castor_records *r, const uint8_t *record, int field, double low)
{
    const double value = castor_real(r, record, field, 0);

    return value >= low && value <= largest_value;
}

static const char *find_fault(const struct castor_records *r, const uint8_t *record)
{
    /* Writers take the range from their events, and not always about 0. */
    const double most_mm = 1.25 * r->header.tof.bins * r->header.tof.bin_mm / 2;

    /* An infinite factor is the inverse of a dead pair's efficiency. */
    if (!(castor_real(r, record, r->acf, 1) >= 0 && castor_real(r, record, r->norm, 1) >= 0))
        return "a correction factor that is negative or not a number";
    if (!is_sound(r, record, r->randoms, -largest_value))
        return "randoms that are not finite";
    if (!(fabs(castor_real(r, record, r->tof, 0)) * TOF_MM_PER_PS <= most_mm))
        return "a time of flight far outside the measurement range, which is the window's whole "
               "width";
    for (int slice = 0; slice < r->header.slices; slice++, record += r->slice_bytes) {
        if (!is_sound(r, record, r->scatter, -largest_value))
            return "scatter that is not finite";
        if (!is_sound(r, record, r->counts, 0))
            return "counts that are negative or not finite; they must be the prompts, with nothing "
                   "subtracted";
    }
    return NULL;
}

int castor_record_check(const struct castor_records *r, int64_t index, int64_t crystals,
                        struct error *err)
{
    const uint8_t *record = castor_record(r, index);
    const int64_t last = max_int64(castor_word(record, r->ids), castor_word(record, r->ids + 4));
    const char *fault = find_fault(r, record);

    if (last >= crystals)
        return error_input(
            err,
            "%s, record %lld (counted from 0): it names crystal %lld, but the scanner "
            "has %lld; the file is damaged, or the scanner or a flag is wrong",
            r->header.data_path, (long long)index, (long long)last, (long long)crystals);
    if (fault)
        return error_input(err, "%s, record %lld (counted from 0): it has %s", r->header.data_path,
                           (long long)index, fault);
    return 0;
}

/* Returns false if the pair has been entered before. A dead pair is entered as -0, which differs
 * from an empty slot only in its bits. */
static bool enter_pair(const struct castor_records *r, const uint8_t *record, float *efficiency)
{
    const double factor = castor_factor(r, record);
    const int first = (int)castor_word(record, r->ids),
              second = (int)castor_word(record, r->ids + 4);
    float value = factor > 1e-30 && factor < 1e30 ? (float)(1 / factor) : -0.0f, old = 0;

    __atomic_exchange(&efficiency[triangle_index(first, second)], &value, &old, __ATOMIC_RELAXED);
    return old == 0 && !signbit(old);
}

static int enter_pairs(const struct castor_records *r, int crystals, float *efficiency,
                       struct error *err)
{
    int64_t first_bad = INT64_MAX, repeats = 0;

#pragma omp parallel for reduction(min : first_bad) reduction(+ : repeats)
    for (int64_t n = 0; n < r->header.records; n++) {
        struct error unused;

        if (n > first_bad || castor_record_check(r, n, crystals, &unused))
            first_bad = min_int64(first_bad, n);
        else if (efficiency)
            repeats += !enter_pair(r, castor_record(r, n), efficiency);
    }
    if (first_bad != INT64_MAX)
        return castor_record_check(r, first_bad, crystals, err);
    if (repeats > 0)
        return error_input(err,
                           "%s: %lld records repeat the crystal pair of another, as with several "
                           "frames or gates; write a file for each",
                           r->header.data_path, (long long)repeats);
    return 0;
}

int castor_read_pairs(const struct dataset *dataset, int crystals, struct pool *pool,
                      float **efficiency, struct error *err)
{
    struct castor_records records;
    int status = castor_records_open(dataset->parsed, &records, err);

    if (status == 0 && crystals > PAIRS_MAX_LISTED_CRYSTALS && efficiency)
        status = error_input(err, "%s: factors for every pair are read for at most %d crystals",
                             dataset->path, PAIRS_MAX_LISTED_CRYSTALS);
    if (status == 0 && efficiency) {
        *efficiency = pool_host(pool, triangle_size(crystals), sizeof **efficiency, err);
        status = *efficiency ? 0 : -1;
    }
    if (status == 0)
        status = enter_pairs(&records, crystals, efficiency ? *efficiency : NULL, err);
    file_unmap(&records.file);
    return status;
}
