/* What the parts of the CASToR reader share. */
#pragma once

#include "app/formats/castor/keys.h"
#include "app/formats/listmode_format.h"

#include <limits.h>
#include <string.h>

enum {
    CASTOR_MAX_CRYSTALS = 1 << 20,
    /* The counts of a histogram's bin become at most so many events, which then have weights. */
    CASTOR_MAX_EVENTS_OF_BIN = 256,
};

/* scanner.c: a .geom, or a .hscan with its .lut. It adds that to the dataset's files. */
int castor_read_scanner(const char *path, struct dataset *dataset, struct pool *pool,
                        struct error *err);

enum castor_mode {
    CASTOR_LIST,
    CASTOR_HISTOGRAM,
    CASTOR_NORMALISATION,
};

struct castor_header {
    enum castor_mode mode;
    char data_path[PATH_MAX];
    int64_t records;
    bool has_acf, has_norm, has_scatter, has_randoms, has_kind, has_tof;
    int slices;     /* the counts in a record of a histogram; else 1 */
    struct tof tof; /* of the scan */
    int64_t start_ms, end_ms;
};

/* records.c: a mapped data file. A field is its offset in a record, or -1. */
struct castor_records {
    struct castor_header header;
    struct mapped_file file;
    int record_bytes, real_bytes;
    int acf, norm, randoms, tof, ids;
    int counts, scatter, slice_bytes; /* of the first slice, and the step to the next */
};

/* Checks the file's length. Unmap the file in any case. */
int castor_records_open(const struct castor_header *header, struct castor_records *records,
                        struct error *err);
/* Refuses the record's first fault. `crystals` is the scanner's number. */
int castor_record_check(const struct castor_records *records, int64_t index, int64_t crystals,
                        struct error *err);

static inline const uint8_t *castor_record(const struct castor_records *records, int64_t index)
{
    return records->file.bytes + index * records->record_bytes;
}

static inline uint32_t castor_word(const uint8_t *record, int field)
{
    uint32_t word;

    memcpy(&word, record + field, sizeof word);
    return word;
}

static inline double castor_real(const struct castor_records *records, const uint8_t *record,
                                 int field, double absent)
{
    float narrow;
    double wide;

    if (field < 0)
        return absent;
    if (records->real_bytes == 8) {
        memcpy(&wide, record + field, sizeof wide);
        return wide;
    }
    memcpy(&narrow, record + field, sizeof narrow);
    return narrow;
}

/* What divides the expected counts. */
static inline double castor_factor(const struct castor_records *records, const uint8_t *record)
{
    return castor_real(records, record, records->acf, 1) *
           castor_real(records, record, records->norm, 1);
}

int castor_read_pairs(const struct dataset *dataset, int crystals, struct pool *pool,
                      float **efficiency, struct error *err);

/* events.c */
enum castor_column {
    COLUMN_FACTOR,
    COLUMN_SCATTER,
    COLUMN_RANDOMS,
    COLUMN_WEIGHT,
};

/* The `parsed` of a dataset with a value for each event. */
struct castor_vector {
    const struct castor_header *header;
    enum castor_column column;
};

int castor_open_events(const struct dataset *dataset, const struct scanner *scanner, int tof_bins,
                       struct listmode_source **source, struct error *err);
int castor_read_vector(const struct dataset *dataset, struct pool *pool, float **values,
                       int64_t *count, struct error *err);
