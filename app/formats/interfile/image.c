#include "app/formats/interfile/image.h"

#include "app/files/file.h"
#include "app/files/path.h"
#include "app/formats/interfile/acquisition.h"
#include "app/formats/placement.h"
#include "app/formats/volume_private.h"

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
    if (interfile_is(header, "matrix axis label [1]", "tangential coordinate"))
        return interfile_refuse(header, "this is a sinogram, not an image");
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

int interfile_image_load(const char *path, bool with_values, struct volume *volume,
                         char data_path[PATH_MAX], struct error *err)
{
    struct interfile header;
    struct mapped_file file = {0};

    const bool failed =
        interfile_read(path, &header, err) || read_geometry(&header, volume) ||
        interfile_map_data(&header, data_path, &file) || read_frames(&header, &file, volume) ||
        (with_values && (volume_allocate(volume, err) || read_frames(&header, &file, volume)));
    file_unmap(&file);
    interfile_release(&header);
    return failed ? -1 : 0;
}

static void print_header(FILE *stream, const char *data_path, const struct grid *grid,
                         enum patient_position position)
{
    interfile_print_preamble(stream, data_path, position);
    fputs("!PET data type := Image\n"
          "process status := Reconstructed\n"
          "!number format := float\n"
          "!number of bytes per pixel := 4\n"
          "number of dimensions := 3\n",
          stream);
    for (int axis = 0; axis < 3; axis++) {
        const int size = grid->size[axis];
        const double voxel_mm = grid->voxel_mm[axis];

        fprintf(stream, "matrix axis label [%d] := %c\n", axis + 1, "xyz"[axis]);
        fprintf(stream, "!matrix size [%d] := %d\n", axis + 1, size);
        fprintf(stream, "scaling factor (mm/pixel) [%d] := %.9g\n", axis + 1, voxel_mm);
        /* In float, so that a centred grid gives exactly 0 in z. */
        fprintf(stream, "first pixel offset (mm) [%d] := %.9g\n", axis + 1,
                grid->origin_mm[axis] - (float)offset_origin_mm(axis, size, voxel_mm));
    }
    fputs("number of time frames := 1\n!END OF INTERFILE :=\n", stream);
}

int interfile_image_write(struct outputs *outputs, const char *path, const struct grid *grid,
                          const float *image, enum patient_position position, struct error *err)
{
    struct volume volume = placement_describe(NULL, grid, 1);
    const int64_t voxels = grid_voxels(grid);
    char data_path[PATH_MAX];

    if (path_with_suffix(path, ".v", data_path, err) ||
        numbers_check_finite(path, image, voxels, err) || volume_allocate(&volume, err))
        return -1;
    placement_from_image(image, &volume, 0);
    const int status =
        outputs_write(outputs, data_path, volume.values, (size_t)voxels * sizeof *image, err);
    volume_release(&volume);

    FILE *stream = status ? NULL : outputs_stream(outputs, path, err);
    if (!stream)
        return -1;
    print_header(stream, data_path, grid, position);
    return 0;
}
