#include "app/formats/dicom/image.h"

#include "app/files/text.h"

#include <string.h>
#include <xxhash.h>

/* A compressed frame's size is only a claim until it is decoded. */
#define MAX_FRAME_PIXELS (4096 * 4096)
#define MMR_MAP_UNITS_PER_CM 1e-4
/* Some scanners fill the corners of a slice with far lower numbers. */
#define LOWEST_HU (-1024)

/* The cause of a difference comes before what merely goes with it. */
static const struct {
    const char *name;
    uint32_t group, tag;
} marks[DICOM_MARKS] = {
    {"echo time (0018,0081)", 0, TAG_ECHO_TIME},
    {"image type (0008,0008)", 0, TAG_IMAGE_TYPE},
    {"frame type (0008,9007)", TAG_MR_FRAME_TYPE_GROUP, TAG_FRAME_TYPE},
    {"echo time (0018,9082)", TAG_MR_ECHO_GROUP, TAG_EFFECTIVE_ECHO_TIME},
    {"temporal position (0020,9128)", TAG_FRAME_CONTENT_GROUP, TAG_TEMPORAL_POSITION},
    {"acquisition number (0020,0012)", 0, TAG_ACQUISITION_NUMBER},
};

const char *dicom_mark_name(int mark)
{
    return marks[mark].name;
}

/* Where the elements of one frame may be. */
struct frame_items {
    struct dicom_item own, shared, top;
};

static struct frame_items items_of_frame(struct dicom_item set, int frame)
{
    return (struct frame_items){dicom_item_at(set, TAG_PER_FRAME_GROUPS, frame),
                                dicom_item_at(set, TAG_SHARED_GROUPS, 0), set};
}

static struct dicom_item group_of(const struct frame_items *items, uint32_t group)
{
    const struct dicom_item own = dicom_item_at(items->own, group, 0);
    const struct dicom_item shared = dicom_item_at(items->shared, group, 0);

    return own.item ? own : shared.item ? shared : items->top;
}

static bool read_place(const struct frame_items *items, struct dicom_slice *slice)
{
    const struct dicom_item measures = group_of(items, TAG_MEASURES_GROUP);
    double cosines[6], spacing_mm[2];

    if (!dicom_numbers(group_of(items, TAG_POSITION_GROUP), TAG_IMAGE_POSITION, 3,
                       slice->position_mm) ||
        !dicom_numbers(group_of(items, TAG_ORIENTATION_GROUP), TAG_IMAGE_ORIENTATION, 6, cosines) ||
        !dicom_numbers(measures, TAG_PIXEL_SPACING, 2, spacing_mm))
        return false;
    memcpy(slice->direction, cosines, sizeof cosines);
    /* The file has the spacing between rows first. */
    slice->spacing_mm[0] = spacing_mm[1];
    slice->spacing_mm[1] = spacing_mm[0];
    slice->thickness_mm = dicom_number(measures, TAG_SLICE_THICKNESS, 0);
    for (int n = 0; n < 6; n++)
        if (fabs(cosines[n]) > 1.01 || fabs(slice->position_mm[n / 2]) > 1e7)
            return false;
    return spacing_mm[0] > 0 && spacing_mm[1] > 0;
}

/* An absent one is `fallback`, and one that is no number is NaN. */
static double read_scale(struct dicom_item item, uint32_t tag, double fallback)
{
    return dicom_text(item, tag).text[0] ? dicom_number(item, tag, NAN) : fallback;
}

static int read_slice(struct dicom_item set, int frame, struct dicom_image *image,
                      struct error *err)
{
    const struct frame_items items = items_of_frame(set, frame);
    const struct dicom_item rescale = group_of(&items, TAG_RESCALE_GROUP);
    struct dicom_slice *slice = &image->slices[frame];

    slice->image = image;
    slice->is_placed = read_place(&items, slice);
    slice->slope = read_scale(rescale, TAG_SLOPE, 1);
    slice->intercept = read_scale(rescale, TAG_INTERCEPT, 0);
    if (isnan(slice->slope + slice->intercept))
        return error_input(err, "%s: its slope (0028,1053) or intercept (0028,1052) is no number",
                           image->path);
    if (image->facts.is_mu_map && slice->slope == 1)
        slice->slope = MMR_MAP_UNITS_PER_CM;
    for (int n = 0; n < DICOM_MARKS; n++) {
        const struct dicom_text value = dicom_text(group_of(&items, marks[n].group), marks[n].tag);

        slice->marks[n] = XXH3_64bits(value.text, strlen(value.text));
    }
    return 0;
}

#define COPY_TEXT(field, item, tag)                                                                \
    text_copy_printable(field, sizeof(field), dicom_text(item, tag).text)

static void read_facts(struct dicom_item set, struct series_facts *facts)
{
    const struct frame_items first = items_of_frame(set, 0);
    const struct dicom_text maker = dicom_text(set, TAG_MANUFACTURER);

    COPY_TEXT(facts->modality, set, TAG_MODALITY);
    facts->position = patient_position_of_name(dicom_text(set, TAG_PATIENT_POSITION).text);
    facts->is_mu_map = dicom_has_value(set, TAG_IMAGE_TYPE, "MRPET_UMAP3D");
    facts->kvp = dicom_number(group_of(&first, TAG_CT_XRAY_GROUP), TAG_KVP, 0);
    facts->scanned_mm =
        dicom_number(group_of(&first, TAG_CT_ACQUISITION_GROUP), TAG_DATA_COLLECTION_DIAMETER, 0);
    facts->is_dynamic = dicom_has_value(set, TAG_SERIES_TYPE, "DYNAMIC") ||
                        dicom_has_value(set, TAG_SERIES_TYPE, "GATED");
    facts->stated_slices = dicom_count(set, TAG_SLICE_COUNT, 0);
    facts->has_axis_between =
        text_starts_with(maker.text, "GE") || strcasestr(maker.text, "Philips");
    facts->has_centre = text_starts_with(dicom_text(set, TAG_SOFTWARE_VERSIONS).text, "petrecon") &&
                        dicom_numbers(set, TAG_DATA_COLLECTION_CENTRE, 3, facts->centre_lps_mm);
}

/* Reports, raw data and the like lie among the slices of many exports. */
static bool must_have_pixels(struct dicom_item set)
{
    const struct dicom_text class = dicom_text(set, TAG_SOP_CLASS);
    static const char storage[] = "1.2.840.10008.5.1.4.1.1.";
    static const char *const images[] = {"2", "2.1", "4", "4.1", "128", "130"}; /* CT, MR, PET */

    for (int n = 0; n < COUNT_OF(images) && text_starts_with(class.text, storage); n++)
        if (strcmp(class.text + strlen(storage), images[n]) == 0)
            return true;
    return !class.text[0];
}

static const char *why_unusable(struct dicom_item set, const struct dicom_image *image)
{
    if (dicom_count(set, TAG_SAMPLES_PER_PIXEL, 1) != 1 ||
        dicom_has_value(set, TAG_PHOTOMETRIC, "PALETTE COLOR"))
        return "a picture in colour";
    if (dicom_has_value(set, TAG_IMAGE_TYPE, "MOSAIC"))
        return "a mosaic of slices";
    if (image->pixels.frames > 1 &&
        !dicom_item_at(set, TAG_PER_FRAME_GROUPS, image->pixels.frames - 1).item)
        return "a file of several frames that does not say where each lies";
    return NULL;
}

static int read_encoding(const struct dicom_file *file, int64_t pixel_bytes,
                         struct dicom_image *image, struct error *err)
{
    const int bits = dicom_count(file->set, TAG_BITS_ALLOCATED, 0);
    struct toolkit_pixels *pixels = &image->pixels;

    *pixels = (struct toolkit_pixels){dicom_count(file->set, TAG_COLUMNS, 0),
                                      dicom_count(file->set, TAG_ROWS, 0),
                                      dicom_count(file->set, TAG_FRAME_COUNT, 1), bits / 8};
    image->stored_bits = dicom_count(file->set, TAG_BITS_STORED, bits);
    image->high_bit = dicom_count(file->set, TAG_HIGH_BIT, image->stored_bits - 1);
    image->is_signed = dicom_count(file->set, TAG_PIXELS_SIGNED, 0) == 1;
    image->unusable = why_unusable(file->set, image);
    if (image->unusable) {
        pixels->frames = 1;
        return 0;
    }

    const double count = (double)pixels->columns * pixels->rows;
    if (count < 1 || count > MAX_FRAME_PIXELS || pixels->frames < 1)
        return error_input(err, "%s claims %d frame(s) of %d x %d pixels; the limit is 4096 x 4096",
                           image->path, pixels->frames, pixels->columns, pixels->rows);
    if ((bits != 8 && bits != 16 && bits != 32) || image->stored_bits < 1 ||
        image->high_bit >= bits || image->high_bit < image->stored_bits - 1)
        return error_input(err,
                           "%s: its pixels have %d of %d bits, up to bit %d; 8, 16 or 32 bits are "
                           "read",
                           image->path, image->stored_bits, bits, image->high_bit);

    const double needed = count * pixels->frames * pixels->bytes;
    if (!file->set.calls->is_compressed(file->file) && fabs((double)pixel_bytes - needed) > 1)
        return error_input(err,
                           "%s is damaged: it holds %lld bytes of pixels, but its header describes "
                           "%.0f",
                           image->path, (long long)pixel_bytes, needed);
    return 0;
}

static int read_header(const struct dicom_file *file, struct dicom_image *image, struct pool *pool,
                       struct error *err)
{
    const struct dicom_item set = file->set;
    const int64_t pixel_bytes = set.calls->locate(set.item, TAG_PIXEL_DATA, &(int64_t){0});

    if (pixel_bytes < 0 && must_have_pixels(set))
        return error_input(err, "%s is a truncated DICOM file: it ends before its pixels",
                           image->path);
    if (pixel_bytes < 0)
        return 0;
    if (read_encoding(file, pixel_bytes, image, err))
        return -1;
    COPY_TEXT(image->series, set, TAG_SERIES_UID);
    image->series_number = dicom_count(set, TAG_SERIES_NUMBER, 0);
    image->pet_index = dicom_count(set, TAG_IMAGE_INDEX, 0);
    image->is_localiser = dicom_has_value(set, TAG_IMAGE_TYPE, "LOCALIZER");
    read_facts(set, &image->facts);
    image->slices = pool_host(pool, image->pixels.frames, sizeof *image->slices, err);
    for (int frame = 0; image->slices && frame < image->pixels.frames; frame++)
        if (read_slice(set, frame, image, err))
            return -1;
    return image->slices ? 0 : -1;
}

int dicom_image_read(const char *path, struct dicom_image *image, struct pool *pool,
                     struct error *err)
{
    struct dicom_file file;

    *image = (struct dicom_image){.path = path};
    const int status = dicom_open(path, &file, err) ? -1 : read_header(&file, image, pool, err);
    dicom_close(&file);
    return status;
}

/* The bits beside the stored ones may hold an overlay. */
static int64_t stored_number(const struct dicom_image *image, const uint8_t *bytes, int64_t index)
{
    const int64_t range = (int64_t)1 << image->stored_bits;
    uint32_t word = bytes[index];
    uint16_t half = 0;

    if (image->pixels.bytes == 2) {
        memcpy(&half, bytes + 2 * index, sizeof half);
        word = half;
    } else if (image->pixels.bytes == 4) {
        memcpy(&word, bytes + 4 * index, sizeof word);
    }

    const int64_t number = (word >> (image->high_bit + 1 - image->stored_bits)) & (range - 1);
    return image->is_signed && number >= range / 2 ? number - range : number;
}

static double convert(const struct dicom_image *image, const uint8_t *bytes, float *values)
{
    const int64_t count = (int64_t)image->pixels.columns * image->pixels.rows;
    const double lowest = strcmp(image->facts.modality, "CT") == 0 ? LOWEST_HU : -INFINITY;
    int64_t sum = 0;

    for (int frame = 0; frame < image->pixels.frames; frame++) {
        const struct dicom_slice *slice = &image->slices[frame];

        for (int64_t i = 0; i < count; i++) {
            const int64_t number = stored_number(image, bytes, frame * count + i);
            const double value = (double)number * slice->slope + slice->intercept;

            sum += number;
            if (values)
                values[slice->place * count + i] = (float)(value < lowest ? lowest : value);
        }
    }
    return (double)sum;
}

int dicom_image_decode(const struct dicom_image *image, float *values, double *stored_sum,
                       struct error *err)
{
    const struct toolkit_pixels *pixels = &image->pixels;
    const int64_t size = (int64_t)pixels->columns * pixels->rows * pixels->frames * pixels->bytes;
    struct toolkit_cause cause = {""};
    struct dicom_file file;
    struct pool pool = {0};
    uint8_t *bytes =
        dicom_open(image->path, &file, err) ? NULL : pool_host(&pool, size + 1, 1, err);
    int status = bytes ? 0 : -1;

    if (bytes && !file.set.calls->decode(file.file, pixels, bytes, &cause))
        status = error_input(err, "%s: its pixels cannot be decoded: %s", image->path, cause.text);
    if (status == 0)
        *stored_sum += convert(image, bytes, values);
    dicom_close(&file);
    pool_release(&pool);
    return status;
}
