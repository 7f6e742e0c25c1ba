/* STIR's Interfile images. */
#include "app/files/path.h"
#include "app/formats/interfile/scan.h"
#include "app/formats/volume.h"

#include <string.h>

enum {
    MAX_FRAMES = 4096
};

static bool is_old_style(const struct interfile *header)
{
    return !interfile_has(header, "matrix size [3]") &&
           interfile_has(header, "total number of images");
}

/* Beside each .hv, STIR writes a .ahv in the style of Interfile 3.3. That lacks the offsets and the
 * scale, so the .hv is read if it is there. Its "slice thickness (pixels)" is in mm. */
static int open_image(const struct probe *probe, struct dataset *dataset, struct pool *pool,
                      struct error *err)
{
    static const char mark[] = ";Value for Analyze";
    char path[PATH_MAX];

    if (interfile_open(probe, dataset, pool, err))
        return -1;
    if (!is_old_style(probe->interfile))
        return 0;
    if (!memmem(probe->file.bytes, (size_t)probe->file.size, mark, strlen(mark)))
        return error_input(err,
                           "%s: this is an image in Interfile 3.3, which does not say where its "
                           "slices lie; convert it to NIfTI",
                           probe->path);
    if (path_with_suffix(probe->path, ".hv", path, err))
        return -1;
    if (strcmp(path, probe->path) == 0 || !file_exists(path))
        return interfile_is(probe->interfile, "number format", "short float|long float")
                   ? 0
                   : error_input(err, "%s lacks the scale of its integers; name STIR's .hv header",
                                 probe->path);

    const struct dataset *full = dataset_open(path, CONTENT_VOLUME, pool, err);
    if (!full)
        return -1;
    if (full->format != dataset->format)
        return error_input(err, "%s is not the Interfile header of %s", path, probe->path);
    dataset->parsed = full->parsed;
    dataset->files->next = full->files;
    return 0;
}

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
    if (interfile_has(header, "CASToR version"))
        return interfile_refuse(header,
                                "this is an image of CASToR, whose axes and offsets are not "
                                "STIR's; convert it to NIfTI");
    for (int axis = 0; axis < 3; axis++) {
        const bool is_old = axis == 2 && is_old_style(header);

        snprintf(key, sizeof key, is_old ? "total number of images" : "matrix size [%d]", axis + 1);
        const int voxels = interfile_size(header, key), axis_voxel = axis == 2 ? 0 : voxels / 2;
        snprintf(key, sizeof key,
                 is_old ? "slice thickness (pixels)" : "scaling factor (mm/pixel) [%d]", axis + 1);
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
static int read_frames(struct interfile *header, const struct mapped_file *file, double *scales,
                       struct volume *volume)
{
    const int64_t voxels = volume_voxels(volume), plane = voxels / volume->size[2];
    int64_t end = 0;

    for (int frame = 0; frame < volume->frames; frame++) {
        struct interfile_data data;

        interfile_planes(header, frame + 1, end, volume->size[2], scales, &data);
        if (header->failed || file_check_length(data.path, file->size, data.offset,
                                                (double)voxels * data.format.bytes, header->err))
            return -1;
        for (int z = 0, run = 0; z < volume->size[2] && volume->values; z += run) {
            for (run = 1; z + run < volume->size[2] && scales[z + run] == scales[z];)
                run++;
            data.format.scale = scales[z];
            numbers_load(&data.format, file->bytes + data.offset + z * plane * data.format.bytes,
                         run * plane, volume->values + frame * voxels + z * plane);
        }
        end = data.offset + voxels * data.format.bytes;
    }
    return 0;
}

static int read_volume(const struct dataset *dataset, bool with_values, struct volume *volume,
                       struct error *err)
{
    struct interfile header = interfile_of(dataset, err);
    struct mapped_file file = {0};
    struct pool pool = {0};
    char data_path[PATH_MAX];

    if (read_geometry(&header, volume) || interfile_map_data(&header, data_path, &file))
        return -1;
    /* The first pass checks the length, so that a false size allocates nothing. */
    double *scales = file_check_length(data_path, file.size, 0, (double)volume_voxels(volume), err)
                         ? NULL
                         : pool_host(&pool, volume->size[2], sizeof *scales, err);
    int status = scales ? read_frames(&header, &file, scales, volume) : -1;
    if (status == 0 && with_values)
        status = volume_allocate(volume, err) ? -1 : read_frames(&header, &file, scales, volume);
    pool_release(&pool);
    file_unmap(&file);
    return status;
}

static bool recognises(const struct probe *probe)
{
    const struct interfile *header = probe->interfile;

    if (!header || interfile_is_spect(header) ||
        interfile_is(header, "matrix axis label [1]", "tangential coordinate"))
        return false;
    return interfile_has(header, "scaling factor (mm/pixel) [1]|scale factor (mm/pixel) [1]");
}

const struct format interfile_image_format = {
    .name = "Interfile image",
    .content = CONTENT_VOLUME,
    .suffixes = {".hv", ".v.hdr"},
    .recognises = recognises,
    .open = open_image,
    .read_volume = read_volume,
};
