/* STIR's Interfile images. */
#include "app/formats/interfile/scan.h"
#include "app/formats/volume.h"

enum {
    MAX_FRAMES = 4096
};

/* STIR's z is 0 in the first plane, yet its projectors put the image's middle in the scanner's. */
static double offset_origin_mm(int axis, int size, double voxel_mm)
{
    return axis == 2 ? -(size - 1) * voxel_mm / 2 : 0;
}

static int read_geometry(struct interfile *header, struct volume *volume)
{
    int64_t size[4];
    char key[64];

    if (interfile_has(header, "scale factor (mm/pixel) [1]") &&
        !interfile_has(header, "scaling factor (mm/pixel) [1]"))
        return interfile_refuse(header, "this is a Siemens image header, which does not say which "
                                        "way its axes point; convert the image to NIfTI");
    for (int axis = 0; axis < 3; axis++) {
        snprintf(key, sizeof key, "matrix size [%d]", axis + 1);
        const int voxels = interfile_size(header, key), axis_voxel = axis == 2 ? 0 : voxels / 2;
        snprintf(key, sizeof key, "scaling factor (mm/pixel) [%d]", axis + 1);
        const double voxel_mm = interfile_number(header, key, 0);
        if (voxel_mm <= 0)
            return interfile_refuse(header, "\"%s\" is missing or not positive", key);
        snprintf(key, sizeof key, "first pixel offset (mm) [%d]", axis + 1);

        size[axis] = voxels;
        volume->affine[axis][axis] = voxel_mm;
        volume->affine[axis][3] = interfile_number(header, key, -axis_voxel * voxel_mm) +
                                  offset_origin_mm(axis, voxels, voxel_mm);
    }
    size[3] = max_int64(1, interfile_integer(header, "number of time frames", 0, MAX_FRAMES, 1));
    volume->in_scanner_frame = true;
    volume->position = interfile_read_position(header);
    return header->failed ? -1 : volume_set_size(header->path, size, volume, header->err);
}

/* Checks that the file holds every frame, and converts them if the volume has room for values. */
static int read_frames(struct interfile *header, const struct mapped_file *file,
                       struct volume *volume)
{
    const int64_t voxels = volume_voxels(volume);
    int64_t end = 0;

    for (int frame = 0; frame < volume->frames; frame++) {
        struct interfile_data data;

        interfile_data(header, frame + 1, end, &data);
        if (header->failed || file_check_length(data.path, file->size, data.offset,
                                                (double)voxels * data.format.bytes, header->err))
            return -1;
        if (volume->values)
            numbers_load(&data.format, file->bytes + data.offset, voxels,
                         volume->values + frame * voxels);
        end = data.offset + voxels * data.format.bytes;
    }
    return 0;
}

static int read_volume(const struct dataset *dataset, bool with_values, struct volume *volume,
                       struct error *err)
{
    struct interfile header = interfile_of(dataset, err);
    struct mapped_file file = {0};
    char data_path[PATH_MAX];

    if (read_geometry(&header, volume) || interfile_map_data(&header, data_path, &file))
        return -1;
    /* The first pass checks the length, so that a false size allocates nothing. */
    int status = read_frames(&header, &file, volume);
    if (status == 0 && with_values)
        status = volume_allocate(volume, err) ? -1 : read_frames(&header, &file, volume);
    file_unmap(&file);
    return status;
}

static bool recognises(const struct probe *probe)
{
    const struct interfile *header = probe->interfile;

    if (!header || interfile_is(header, "matrix axis label [1]", "tangential coordinate"))
        return false;
    return interfile_has(header, "scaling factor (mm/pixel) [1]|scale factor (mm/pixel) [1]");
}

const struct format interfile_image_format = {
    .name = "Interfile image",
    .content = CONTENT_VOLUME,
    .suffixes = {".hv", ".v.hdr"},
    .recognises = recognises,
    .open = interfile_open,
    .read_volume = read_volume,
};
