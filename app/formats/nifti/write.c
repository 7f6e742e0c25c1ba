/* niftilib only makes the header: its writer reports no errors, and spoils NIfTI-2 files. */
#include "app/formats/nifti/nifti.h"

#include "app/files/path.h"
#include "core/numbers.h"

#include <nifti2_io.h>
#include <string.h>

enum {
    EXTENSION_FLAG_BYTES = 4
};

union file_head {
    nifti_1_header one;
    nifti_2_header two;
    uint8_t bytes[sizeof(nifti_2_header) + EXTENSION_FLAG_BYTES];
};

static nifti_image describe(const struct volume *volume)
{
    nifti_image image = {
        .ndim = volume->frames > 1 ? 4 : 3,
        .nx = volume->size[0],
        .ny = volume->size[1],
        .nz = volume->size[2],
        .nt = volume->frames,
        .nu = 1,
        .nv = 1,
        .nw = 1,
        .dt = volume->frames > 1 ? volume->frame_step_s : 1,
        .du = 1,
        .dv = 1,
        .dw = 1,
        .datatype = DT_FLOAT32,
        .nbyper = sizeof(float),
        .scl_slope = 1,
        .qform_code = NIFTI_XFORM_SCANNER_ANAT,
        .sform_code = NIFTI_XFORM_SCANNER_ANAT,
        .xyz_units = NIFTI_UNITS_MM,
        .time_units =
            volume->frames > 1 && volume->frame_step_s == 0 ? NIFTI_UNITS_UNKNOWN : NIFTI_UNITS_SEC,
        .nifti_type = NIFTI_FTYPE_NIFTI1_1, /* for both versions, this gives the single-file mark */
        .descrip = "petrecon",
    };

    memcpy(image.sto_xyz.m, volume->affine, sizeof volume->affine);
    image.sto_xyz.m[3][3] = 1;
    nifti_dmat44_to_quatern(image.sto_xyz, &image.quatern_b, &image.quatern_c, &image.quatern_d,
                            &image.qoffset_x, &image.qoffset_y, &image.qoffset_z, &image.dx,
                            &image.dy, &image.dz, &image.qfac);
    return image;
}

/* Returns where the voxels begin, or 0 on failure. NIfTI-1 has 16 bits for each size. */
static size_t make_head(const struct volume *volume, union file_head *head)
{
    nifti_image image = describe(volume);
    const int longest = max_int(max_int(volume->size[0], volume->size[1]),
                                max_int(volume->size[2], volume->frames));

    memset(head, 0, sizeof *head);
    if (longest <= INT16_MAX) {
        image.iname_offset = sizeof head->one + EXTENSION_FLAG_BYTES;
        return nifti_convert_nim2n1hdr(&image, &head->one) ? 0 : (size_t)image.iname_offset;
    }
    image.iname_offset = sizeof head->two + EXTENSION_FLAG_BYTES;
    if (nifti_convert_nim2n2hdr(&image, &head->two))
        return 0;
    memcpy(head->two.magic, "n+2\0\r\n\032\n", sizeof head->two.magic);
    return (size_t)image.iname_offset;
}

int nifti_write(struct outputs *outputs, const char *path, const struct volume *volume,
                struct error *err)
{
    const int64_t count = volume_voxels(volume) * volume->frames;
    const size_t size = (size_t)count * sizeof *volume->values;
    union file_head head;
    const size_t head_size = make_head(volume, &head);

    if (head_size == 0)
        return error_failure(err, "cannot make a NIfTI header for %s", path);
    if (numbers_check_finite(path, volume->values, count, err))
        return -1;
    struct output_file *file = outputs_open(outputs, path, err);
    if (!file)
        return -1;
    if (path_ends_with(path, ".gz"))
        return output_write_gzip(file, &head, head_size, volume->values, size, err);
    if (output_append(file, &head, head_size, err))
        return -1;
    return output_append(file, volume->values, size, err);
}
