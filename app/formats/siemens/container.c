#include "app/formats/siemens/container.h"

#include "app/files/path.h"
#include "app/files/text.h"
#include "app/formats/dicom/dicom.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

/* A .ptd file is its data, a DICOM file, that file's length in 32 bits, and this. */
static const char ptd_ending[] = "LARGE_PET_LM_RAWDATA";

enum {
    PTD_ENDING_BYTES = sizeof ptd_ending - 1,
    PTD_TAIL_BYTES = 4 + PTD_ENDING_BYTES,
    TAG_RAW_DATA = 0x7FE11010,
    /* A file whose data are elsewhere may still have some hundred bytes in that element. */
    LEAST_RAW_BYTES = 4096,
};

/* How many bytes of a .ptd file are its data; all of any other file. */
static int count_ptd_data(const char *path, const struct mapped_file *file, int64_t *bytes,
                          struct error *err)
{
    const uint8_t *end = file->bytes + file->size;
    uint32_t dicom_bytes = 0;

    *bytes = file->size;
    if (file->size < PTD_TAIL_BYTES ||
        memcmp(end - PTD_ENDING_BYTES, ptd_ending, PTD_ENDING_BYTES) != 0)
        return 0;
    memcpy(&dicom_bytes, end - PTD_TAIL_BYTES, sizeof dicom_bytes);
    *bytes = file->size - PTD_TAIL_BYTES - dicom_bytes;
    if (*bytes < 0 || !dicom_has_magic(file->bytes + *bytes, dicom_bytes))
        return error_input(err, "%s is damaged: its DICOM part is not where its last bytes say",
                           path);
    return 0;
}

/* It is in one of two private elements, by the scanner's software; the other holds a CSA block. */
static int read_text(struct dicom_item set, struct mapped_file *text, struct pool *pool,
                     struct error *err)
{
    static const uint32_t tags[] = {0x00291010, 0x00291110};
    static const char start[] = "!INTERFILE";

    for (int n = 0; n < COUNT_OF(tags); n++) {
        const int64_t size = set.calls->locate(set.item, tags[n], &(int64_t){0});

        if (size <= 0 || size > INTERFILE_MAX_BYTES)
            continue;
        char *bytes = pool_host(pool, size + 1, 1, err);
        if (!bytes)
            return -1;
        const char *found = set.calls->copy(set.item, tags[n], bytes, size)
                                ? memmem(bytes, (size_t)size, start, strlen(start))
                                : NULL;
        if (found) {
            *text = (struct mapped_file){.bytes = (const uint8_t *)found,
                                         .size = (int64_t)strlen(found)};
            break;
        }
    }
    return 0;
}

static int find_bf_file(const char *path, char bf_path[PATH_MAX], struct error *err)
{
    if (path_with_suffix(path, ".BF", bf_path, err))
        return -1;
    return file_exists(bf_path) ? 0 : path_with_suffix(path, ".bf", bf_path, err);
}

static int locate_data(struct dicom_item set, struct interfile *header, struct file_part *data,
                       struct error *err)
{
    const double stated = 4 * interfile_number(header, "total listmode word counts", 0);
    const int64_t own_bytes = set.calls->locate(set.item, TAG_RAW_DATA, &data->offset);
    struct stat status;

    if (header->failed || find_bf_file(header->path, data->path, err))
        return -1;

    const bool has_bf = stat(data->path, &status) == 0;
    if ((stated > 0 && (double)own_bytes == stated) || (!has_bf && own_bytes >= LEAST_RAW_BYTES)) {
        if (data->offset < 0)
            return interfile_refuse(header, "its data are deflated, or only a few bytes; export "
                                            "the scan again, without compression");
        snprintf(data->path, sizeof data->path, "%s", header->path);
        data->size = own_bytes;
    } else {
        data->offset = 0;
        data->size = has_bf ? status.st_size : 0;
        if (!has_bf)
            return 0; /* the header is still of use, and the reader of the data names the file */
    }
    return file_check_length(data->path, data->size, 0, stated, err);
}

static int refuse_without_text(const char *path, struct dicom_item set, struct error *err)
{
    char type[80];

    text_copy_printable(type, sizeof type, dicom_text(set, TAG_IMAGE_TYPE).text);
    return error_input(
        err,
        "%s holds Siemens' raw data of the type \"%s\", without an Interfile header; "
        "name the file of the list mode, the sinogram or the normalisation",
        path, type);
}

/* `ptd_bytes` is -1 for the other containers. */
static int unwrap(const char *path, struct dicom_item set, int64_t ptd_bytes,
                  const struct interfile **out, struct pool *pool, struct error *err)
{
    const bool is_raw =
        ptd_bytes >= 0 || dicom_has_value(set, TAG_SOP_CLASS, "1.3.12.2.1107.5.9.1");
    struct mapped_file text = {0};

    if (!is_raw && set.calls->locate(set.item, TAG_PIXEL_DATA, &(int64_t){0}) >= 0)
        return 0;
    if (text_starts_with(dicom_text(set, TAG_SOP_CLASS).text, "1.2.840.113619.4.30"))
        return error_input(err, "%s: " GE_RAW_ADVICE, path);
    if (read_text(set, &text, pool, err))
        return -1;
    if (!text.bytes)
        return is_raw ? refuse_without_text(path, set, err) : 0;

    const struct interfile *parsed = interfile_parse(path, &text, pool, err);
    struct interfile *header = parsed ? pool_host(pool, 1, sizeof *header, err) : NULL;
    struct file_part *data = header ? pool_host(pool, 1, sizeof *data, err) : NULL;
    if (!data)
        return -1;
    *header = *parsed;
    header->err = err;
    header->wrapped_data = data;
    snprintf(data->path, sizeof data->path, "%s", path);
    data->size = ptd_bytes;
    if (ptd_bytes < 0 && locate_data(set, header, data, err))
        return -1;
    *out = header;
    return 0;
}

int siemens_container_open(const char *path, const struct mapped_file *file,
                           const struct interfile **header, struct pool *pool, struct error *err)
{
    struct dicom_file dicom = {0};
    int64_t bytes = 0;

    *header = NULL;
    if (count_ptd_data(path, file, &bytes, err))
        return -1;

    const bool is_ptd = bytes < file->size;
    if (!is_ptd && !dicom_has_magic(file->bytes, file->size))
        return 0;
    int status = is_ptd ? dicom_parse(path, file->bytes + bytes,
                                      file->size - PTD_TAIL_BYTES - bytes, &dicom, err)
                        : dicom_open(path, &dicom, err);
    if (status == 0)
        status = unwrap(path, dicom.set, is_ptd ? bytes : -1, header, pool, err);
    dicom_close(&dicom);
    return status;
}

int siemens_container_strip(struct interfile *header, const char *path, struct mapped_file *file)
{
    const struct file_part *wrapped = header->wrapped_data;
    int64_t bytes = 0;

    if (wrapped) {
        if (file_check_length(path, file->size, wrapped->offset, (double)wrapped->size,
                              header->err))
            return -1;
        file_narrow(file, wrapped->offset, wrapped->size);
        return 0;
    }
    if (count_ptd_data(path, file, &bytes, header->err))
        return -1;
    file_narrow(file, 0, bytes);
    if (file->size >= DICOM_MAGIC_BYTES &&
        memcmp(file->bytes + DICOM_MAGIC_BYTES - 4, "DICM", 4) == 0 &&
        interfile_data_offset(header, 1, 0) == 0)
        return interfile_refuse(
            header, "its data file %s is DICOM; name that in place of the header", path);
    return 0;
}
