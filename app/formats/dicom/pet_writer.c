#include "app/formats/dicom/pet_writer.h"

#include "app/files/text.h"
#include "app/formats/dicom/series.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <xxhash.h>

enum {
    HEADER_BYTES = 16384, /* at most */
};

/* dcm2niix takes slopes that differ by under 1.2e-7 for the same, so a faint series gets one. */
#define LEAST_OWN_SLOPE 1e-3

/* A PET series must have a date, and the real one would help to identify the patient. */
static const char stand_in_date[] = "20000101";

/* Those that are not `optional` must be present even if they are empty. */
static const struct {
    uint32_t tag;
    bool optional;
} lent[PET_SERIES_LENT_TAGS] = {
    {TAG_CHARACTER_SET, true},        {TAG_STUDY_DATE, false},
    {TAG_STUDY_TIME, false},          {TAG_ACCESSION_NUMBER, false},
    {TAG_REFERRING_PHYSICIAN, false}, {TAG_STUDY_DESCRIPTION, true},
    {TAG_PATIENT_NAME, false},        {TAG_PATIENT_ID, false},
    {TAG_PATIENT_ID_ISSUER, true},    {TAG_PATIENT_BIRTH_DATE, false},
    {TAG_PATIENT_SEX, false},         {TAG_PATIENT_AGE, true},
    {TAG_PATIENT_SIZE, true},         {TAG_PATIENT_WEIGHT, true},
    {TAG_STUDY_UID, false},           {TAG_STUDY_ID, false},
    {TAG_FRAME_OF_REFERENCE, false},  {TAG_POSITION_REFERENCE, false},
};

int dicom_loan_read(const char *path, struct dicom_loan *loan, struct error *err)
{
    struct dicom_file file = {0};
    int status = dicom_is_series(path)
                     ? dicom_series_open_one(path, &file, err)
                     : error_input(err, "%s is neither a DICOM file nor a folder of them", path);

    for (int n = 0; n < PET_SERIES_LENT_TAGS && status == 0; n++)
        strncpy(loan->values[n].text, dicom_text(file.set, lent[n].tag).text,
                sizeof loan->values[n].text);
    if (status == 0 && !*dicom_loan_value(loan, TAG_STUDY_UID))
        status = error_input(err, "%s belongs to no study: it lacks the tag (0020,000D)", path);
    dicom_close(&file);
    return status;
}

const char *dicom_loan_value(const struct dicom_loan *loan, uint32_t tag)
{
    for (int n = 0; n < PET_SERIES_LENT_TAGS; n++)
        if (lent[n].tag == tag)
            return loan->values[n].text;
    return "";
}

static float largest_magnitude(const float *values, int64_t count)
{
    float largest = 0;

#pragma omp simd reduction(max : largest)
    for (int64_t i = 0; i < count; i++)
        largest = fabsf(values[i]) > largest ? fabsf(values[i]) : largest;
    return largest;
}

void pet_series_complete(struct pet_series *series, const struct volume *volume)
{
    const float range = largest_magnitude(volume->values, volume_voxels(volume) * volume->frames);
    const size_t described = offsetof(struct pet_series, is_whole_body);
    const uint64_t parts[] = {
        XXH3_64bits(volume->values,
                    (size_t)(volume_voxels(volume) * volume->frames) * sizeof(float)),
        XXH3_64bits(volume->size, sizeof volume->size),
        XXH3_64bits(volume->affine, sizeof volume->affine),
        XXH3_64bits(series->frames, (size_t)volume->frames * sizeof *series->frames),
        XXH3_64bits((const char *)series + described, offsetof(struct pet_series, key) - described),
    };
    const XXH128_hash_t hash = XXH3_128bits(parts, sizeof parts);

    series->key[0] = hash.low64;
    series->key[1] = hash.high64;
    series->shared_range = range * series->scale / INT16_MAX < LEAST_OWN_SLOPE ? range : 0;
}

/* Notes a failure, to be tested once. */
struct writer {
    struct dicom_item to;
    bool failed;
};

static void put(struct writer *writer, uint32_t tag, const char *format, ...) PRINTF_LIKE(3);
static void put(struct writer *writer, uint32_t tag, const char *format, ...)
{
    struct dicom_text value;
    va_list args;

    va_start(args, format);
    vsnprintf(value.text, sizeof value.text, format, args);
    va_end(args);
    writer->failed |=
        !writer->to.item || !writer->to.calls->put_text(writer->to.item, tag, value.text);
}

/* A decimal string may have 16 characters, and this gives at most 15 within a float's range. */
#define DECIMAL "%.9g"

static void put_positive(struct writer *writer, uint32_t tag, double value)
{
    if (value > 0)
        put(writer, tag, DECIMAL, value);
}

/* Under the root 2.25 any UUID is a UID. This one is of version 8, which may be any hash. */
static void put_uid(struct writer *writer, uint32_t tag, const void *seed, size_t size, int index)
{
    const XXH128_hash_t hash =
        XXH3_128bits_withSeed(seed, size, (uint64_t)tag << 32 | (uint32_t)index);
    const uint64_t high = (hash.high64 & ~UINT64_C(0xF000)) | 0x8000;
    const uint64_t low = hash.low64 >> 2 | UINT64_C(1) << 63;
    char digits[40] = "", *first = digits + sizeof digits - 1;

    for (__uint128_t number = (__uint128_t)high << 64 | low; number > 0; number /= 10)
        *--first = (char)('0' + number % 10);
    put(writer, tag, "2.25.%s", first);
}

struct instant {
    char date[16], time[24];
};

static struct instant instant_at(const struct pet_series *series, double after_s)
{
    const int64_t us = llround((series->clock_s + after_s) * 1e6);
    const int64_t fraction_us = (us % 1000000 + 1000000) % 1000000;
    struct instant instant = {"", ""};
    struct tm day = {0};

    if (!strptime(dicom_loan_value(&series->loan, TAG_STUDY_DATE), "%Y%m%d", &day))
        strptime(stand_in_date, "%Y%m%d", &day);

    const time_t whole_s = timegm(&day) + (us - fraction_us) / 1000000;
    gmtime_r(&whole_s, &day);
    strftime(instant.date, sizeof instant.date, "%Y%m%d", &day);
    strftime(instant.time, sizeof instant.time, "%H%M%S", &day);
    text_append(instant.time, sizeof instant.time, ".%06d", (int)fraction_us);
    return instant;
}

static void put_study(struct writer *writer, const struct pet_series *series)
{
    const struct dicom_loan *loan = &series->loan;
    /* Images share their coordinates if they are of one scan, and placed alike. */
    const double place[] = {series->scanner_centre_mm[0], series->scanner_centre_mm[1],
                            series->scanner_centre_mm[2], series->position};
    const uint64_t frame_key = XXH3_64bits_withSeed(place, sizeof place, series->scan_key);

    for (int n = 0; n < PET_SERIES_LENT_TAGS; n++)
        if (loan->values[n].text[0] || !lent[n].optional)
            put(writer, lent[n].tag, "%s", loan->values[n].text);
    if (!*dicom_loan_value(loan, TAG_STUDY_UID)) {
        put_uid(writer, TAG_STUDY_UID, &series->scan_key, sizeof series->scan_key, 0);
        put(writer, TAG_STUDY_DATE, "%s", stand_in_date);
        put(writer, TAG_STUDY_TIME, "000000");
    }
    if (!*dicom_loan_value(loan, TAG_FRAME_OF_REFERENCE))
        put_uid(writer, TAG_FRAME_OF_REFERENCE, &frame_key, sizeof frame_key, 0);
    put_positive(writer, TAG_PATIENT_WEIGHT, series->weight_kg);
}

static void put_tracer(struct writer *file, const struct pet_series *series)
{
    struct writer item = {
        {file->to.calls, file->to.calls->add_item(file->to.item, TAG_TRACER_SEQUENCE)}, false};
    const struct instant injection = instant_at(series, series->injection_s);

    put(&item, TAG_RADIONUCLIDE_CODE, "%s", "");
    if (series->tracer[0])
        put(&item, TAG_RADIOPHARMACEUTICAL, "%s", series->tracer);
    if (series->injected_bq > 0) {
        put(&item, TAG_INJECTION_TIME, "%s", injection.time);
        put(&item, TAG_INJECTION_DATE_TIME, "%s%s", injection.date, injection.time);
    }
    put_positive(&item, TAG_TOTAL_DOSE, series->injected_bq);
    put_positive(&item, TAG_HALF_LIFE, series->half_life_s);
    put_positive(&item, TAG_POSITRON_FRACTION, series->branching_ratio);
    file->failed |= item.failed;
}

static void put_series(struct writer *writer, const struct pet_series *series,
                       const struct volume *volume)
{
    const struct instant start = instant_at(series, 0);
    const double *centre_mm = series->scanner_centre_mm;

    put(writer, TAG_MODALITY, "PT");
    put_uid(writer, TAG_SERIES_UID, series->key, sizeof series->key, 0);
    /* Above those that scanners give, and seldom the same for two points of a sweep. */
    put(writer, TAG_SERIES_NUMBER, "%d", 10000 + (int)(series->key[0] % 90000));
    put(writer, TAG_SERIES_DATE, "%s", start.date);
    put(writer, TAG_SERIES_TIME, "%s", start.time);
    put(writer, TAG_SERIES_DESCRIPTION, "petrecon %.55s", series->method);
    put(writer, TAG_RECONSTRUCTION_METHOD, "%s", series->method);
    put(writer, TAG_MANUFACTURER, "%s", series->manufacturer);
    put(writer, TAG_MODEL_NAME, "%s", series->model);
    put(writer, TAG_SOFTWARE_VERSIONS, "petrecon " PETRECON_VERSION);
    put(writer, TAG_LATERALITY, "%s", "");
    put(writer, TAG_COLLIMATOR_TYPE, "NONE");
    put(writer, TAG_PATIENT_ORIENTATION_CODE, "%s", "");
    put(writer, TAG_GANTRY_RELATIONSHIP_CODE, "%s", "");
    put(writer, TAG_DATA_COLLECTION_CENTRE, "%.17g\\%.17g\\%.17g", -centre_mm[0], -centre_mm[1],
        centre_mm[2]);
    put(writer, TAG_SERIES_TYPE, "%s\\IMAGE",
        volume->frames > 1      ? "DYNAMIC"
        : series->is_whole_body ? "WHOLE BODY"
                                : "STATIC");
    put(writer, TAG_SLICE_COUNT, "%d", volume->size[2]);
    if (volume->frames > 1)
        put(writer, TAG_TIME_SLICE_COUNT, "%d", volume->frames);
    put(writer, TAG_UNITS, series->is_in_bq_per_ml ? "BQML" : "PROPCNTS");
    put(writer, TAG_COUNTS_SOURCE, "EMISSION");
    put(writer, TAG_CORRECTED_IMAGE, "%s%s%s", series->corrections,
        series->corrects_decay && series->corrections[0] ? "\\" : "",
        series->corrects_decay ? "DECY" : "");
    put(writer, TAG_DECAY_CORRECTION, series->corrects_decay ? "START" : "NONE");
    put_tracer(writer, series);
}

/* Some viewers take the instant of the decay correction from the series' time, and others work it
 * out from the moment at which the frame had its mean activity. */
static void put_frame(struct writer *writer, const struct pet_series *series,
                      const struct pet_frame *frame)
{
    const struct instant start = instant_at(series, frame->start_s);
    const double rate = series->half_life_s > 0 ? M_LN2 / series->half_life_s : 0;
    const double decay = rate * frame->duration_s;
    const double reference_s = frame->start_s + (decay > 1e-6 ? log(decay / -expm1(-decay)) / rate
                                                              : frame->duration_s / 2);

    put(writer, TAG_ACQUISITION_DATE, "%s", start.date);
    put(writer, TAG_ACQUISITION_TIME, "%s", start.time);
    if (frame->duration_s > 0)
        put(writer, TAG_FRAME_DURATION, "%.0f", fmin(frame->duration_s * 1e3, INT32_MAX));
    else
        put(writer, TAG_FRAME_DURATION, "%s", "");
    put(writer, TAG_FRAME_REFERENCE_TIME, DECIMAL, reference_s * 1e3);
    if (series->corrects_decay)
        put(writer, TAG_DECAY_FACTOR, DECIMAL, exp(fmin(rate * reference_s, 80)));
}

/* The series runs towards L, P and S, as viewers expect, whichever way the volume does. */
static bool is_flipped(const struct volume *volume, int axis)
{
    return (volume->affine[axis][axis] > 0) == (axis < 2);
}

static void put_place(struct writer *writer, const struct volume *volume, int slice)
{
    double first_mm[3];

    for (int axis = 0; axis < 3; axis++) {
        const int step = axis == 2 ? slice : 0;
        const int index = is_flipped(volume, axis) ? volume->size[axis] - 1 - step : step;
        const double ras_mm = volume->affine[axis][3] + index * volume->affine[axis][axis];

        first_mm[axis] = (axis < 2 ? -ras_mm : ras_mm) + 0.0;
    }
    put(writer, TAG_IMAGE_POSITION, DECIMAL "\\" DECIMAL "\\" DECIMAL, first_mm[0], first_mm[1],
        first_mm[2]);
    put(writer, TAG_SLICE_LOCATION, DECIMAL, first_mm[2]);
    put(writer, TAG_IMAGE_ORIENTATION, "1\\0\\0\\0\\1\\0");
    put(writer, TAG_PIXEL_SPACING, DECIMAL "\\" DECIMAL, fabs(volume->affine[1][1]),
        fabs(volume->affine[0][0]));
    put(writer, TAG_SLICE_THICKNESS, DECIMAL, fabs(volume->affine[2][2]));
}

/* With its own slope, a faint slice keeps its 15 bits. */
static void put_pixels(struct writer *writer, const struct pet_series *series,
                       const struct volume *volume, int frame, int slice, int16_t *pixels)
{
    const int columns = volume->size[0], rows = volume->size[1];
    const int64_t count = (int64_t)columns * rows;
    const int plane = is_flipped(volume, 2) ? volume->size[2] - 1 - slice : slice;
    const float *values = volume->values + frame * volume_voxels(volume) + plane * count;
    const bool mirrored = is_flipped(volume, 0), upturned = is_flipped(volume, 1);
    const float largest =
        series->shared_range > 0 ? series->shared_range : largest_magnitude(values, count);

    /* Readers hold the slope in a float, and take a zero for 1. */
    const double step = fmax(largest / (double)INT16_MAX, 1e-30 / series->scale),
                 per_step = 1 / step;
    for (int64_t row = 0; row < rows; row++) {
        const float *source = values + (upturned ? rows - 1 - row : row) * columns;

        for (int column = 0; column < columns; column++)
            pixels[row * columns + column] =
                (int16_t)lrint(source[mirrored ? columns - 1 - column : column] * per_step);
    }
    put(writer, TAG_SAMPLES_PER_PIXEL, "1");
    put(writer, TAG_PHOTOMETRIC, "MONOCHROME2");
    put(writer, TAG_ROWS, "%d", rows);
    put(writer, TAG_COLUMNS, "%d", columns);
    put(writer, TAG_BITS_ALLOCATED, "16");
    put(writer, TAG_BITS_STORED, "16");
    put(writer, TAG_HIGH_BIT, "15");
    put(writer, TAG_PIXELS_SIGNED, "1");
    put(writer, TAG_INTERCEPT, "0");
    put(writer, TAG_SLOPE, DECIMAL, step * series->scale);
    writer->failed |= !writer->to.calls->put_pixels(writer->to.item, pixels, count);
}

int pet_series_encode(const struct pet_series *series, const struct volume *volume, int index,
                      struct mapped_file *bytes, struct pool *pool, struct error *err)
{
    const int frame = index / volume->size[2], slice = index % volume->size[2];
    const int64_t count = (int64_t)volume->size[0] * volume->size[1];
    const int64_t capacity = HEADER_BYTES + count * (int64_t)sizeof(int16_t);
    int16_t *pixels = pool_host(pool, count, sizeof *pixels, err);
    uint8_t *encoded = pool_host(pool, capacity, 1, err);
    struct dicom_file file;

    if (!pixels || !encoded || dicom_create(&file, err))
        return -1;

    struct writer writer = {file.set, false};
    put(&writer, TAG_SOP_CLASS, "1.2.840.10008.5.1.4.1.1.128");
    put_uid(&writer, TAG_SOP_INSTANCE, series->key, sizeof series->key, index);
    put(&writer, TAG_IMAGE_TYPE, "ORIGINAL\\PRIMARY");
    put(&writer, TAG_INSTANCE_NUMBER, "%d", index + 1);
    put(&writer, TAG_IMAGE_INDEX, "%d", index + 1);
    put_study(&writer, series);
    put_series(&writer, series, volume);
    put_frame(&writer, series, &series->frames[frame]);
    put_place(&writer, volume, slice);
    put_pixels(&writer, series, volume, frame, slice, pixels);
    *bytes = (struct mapped_file){
        .bytes = encoded,
        .size = writer.failed ? -1 : file.set.calls->encode(file.file, encoded, capacity)};
    dicom_close(&file);
    return bytes->size < 0 ? error_failure(err, "cannot encode a DICOM file") : 0;
}
