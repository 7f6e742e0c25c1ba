/* An image as a PET series, with a file for each slice of each frame. */
#pragma once

#include "app/formats/dicom/dicom.h"
#include "app/formats/volume.h"
#include "core/pool.h"

enum {
    PET_SERIES_MAX_FILES = 65535, /* an image's index has 16 bits */
    PET_SERIES_LENT_TAGS = 18,
};

/* What another series lends: its patient, study and frame of reference. Zeroed, it is nothing. */
struct dicom_loan {
    struct dicom_text values[PET_SERIES_LENT_TAGS];
};

/* `path` is a series or any DICOM file. */
int dicom_loan_read(const char *path, struct dicom_loan *loan, struct error *err);
/* "" if the tag is not lent. */
const char *dicom_loan_value(const struct dicom_loan *loan, uint32_t tag);

struct pet_frame {
    double start_s, duration_s; /* from the series' time; the duration is 0 if it is not known */
};

/* Whatever is not known is zero, empty or false. Texts are printable ASCII. */
struct pet_series {
    const struct pet_frame *frames;
    bool is_whole_body;
    double scale;         /* turns the volume's values into the series' */
    bool is_in_bq_per_ml; /* or else in proportion to counts */
    char corrections[64]; /* such as "NORM\ATTN"; DECY is added */
    bool corrects_decay;  /* to the series' time */
    double clock_s;       /* the series' time, since a midnight */
    double injection_s;   /* from the series' time; it counts only with a dose */
    double injected_bq, half_life_s, branching_ratio, weight_kg;
    char tracer[65], manufacturer[65], model[65], method[65];
    enum patient_position position;
    double scanner_centre_mm[3]; /* in R, A, S */
    struct dicom_loan loan;
    uint64_t scan_key; /* alike for all images of a scan, which then share a study */

    /* pet_series_complete fills these. */
    uint64_t key[2];
    float shared_range; /* of all slices, if they have one slope; or 0 */
};

/* Derives the key, and with it the UIDs, from all that the files will hold. The series must have
 * been zeroed byte by byte before it was filled. */
void pet_series_complete(struct pet_series *series, const struct volume *volume);

/* The bytes of one file, from the pool. The volume's axes must be R, A and S, each in either
 * direction. Files count from 0: slices by rising S, within frames. */
int pet_series_encode(const struct pet_series *series, const struct volume *volume, int index,
                      struct mapped_file *bytes, struct pool *pool, struct error *err);
