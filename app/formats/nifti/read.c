/* niftilib lends its structs and arithmetic only. Its loader guesses file names, patches bad
 * headers, turns NaN into 0 and does not scale. */
#include "app/files/file.h"
#include "app/formats/format.h"
#include "app/formats/nifti/nifti.h"
#include "core/numbers.h"

#include <nifti2_io.h>
#include <string.h>
#include <zlib.h>

enum {
    MAX_DEFLATE_RATIO = 1032,
    PIECE_BYTES = 1 << 16,
};

/* The file is mapped if it is plain. The stream reads it either way. */
struct source {
    const char *path;
    struct mapped_file file;
    gzFile stream;
    struct number_format format;
    int64_t offset, count;
};

static int stream_failed(const struct source *source, struct error *err)
{
    return error_input(err,
                       "%s is truncated or corrupt: it ends before its voxels do, or fails "
                       "gzip's check",
                       source->path);
}

static void widen(const nifti_1_header *narrow, nifti_2_header *wide)
{
    *wide = (nifti_2_header){
        .sizeof_hdr = narrow->sizeof_hdr,
        .datatype = narrow->datatype,
        .vox_offset = fabsf(narrow->vox_offset) < 1e15f ? (int64_t)narrow->vox_offset : -1,
        .scl_slope = narrow->scl_slope,
        .scl_inter = narrow->scl_inter,
        .qform_code = narrow->qform_code,
        .sform_code = narrow->sform_code,
        .quatern_b = narrow->quatern_b,
        .quatern_c = narrow->quatern_c,
        .quatern_d = narrow->quatern_d,
        .qoffset_x = narrow->qoffset_x,
        .qoffset_y = narrow->qoffset_y,
        .qoffset_z = narrow->qoffset_z,
        .xyzt_units = (unsigned char)narrow->xyzt_units,
    };
    memcpy(wide->magic, narrow->magic, sizeof narrow->magic);
    for (int n = 0; n < 8; n++) {
        wide->dim[n] = narrow->dim[n];
        wide->pixdim[n] = narrow->pixdim[n];
    }
    for (int n = 0; n < 4; n++) {
        wide->srow_x[n] = narrow->srow_x[n];
        wide->srow_y[n] = narrow->srow_y[n];
        wide->srow_z[n] = narrow->srow_z[n];
    }
}

/* Gives either version as NIfTI-2, in this machine's byte order. */
static int read_header(struct source *source, nifti_2_header *header, struct error *err)
{
    union {
        uint32_t size;
        nifti_1_header one;
        nifti_2_header two;
    } raw = {0};
    const int bytes = gzread(source->stream, &raw, sizeof raw);

    source->format.big_endian = raw.size > UINT16_MAX;
    const uint32_t size = source->format.big_endian ? __builtin_bswap32(raw.size) : raw.size;
    if (size != sizeof raw.one && size != sizeof raw.two)
        return error_input(err, "%s is not a NIfTI file, or is truncated or corrupt", source->path);
    if (bytes < (int)size)
        return stream_failed(source, err);

    const int version = size == sizeof raw.one ? 1 : 2;
    if (memcmp(version == 1 ? raw.one.magic : raw.two.magic, version == 1 ? "n+1" : "n+2", 4) != 0)
        return error_input(err, "%s lacks the mark of a single-file NIfTI volume (\"n+%d\")",
                           source->path, version);
    if (source->format.big_endian)
        swap_nifti_header(&raw, version);
    if (version == 1)
        widen(&raw.one, header);
    else
        *header = raw.two;
    return 0;
}

static int read_size(const char *path, const nifti_2_header *header, struct volume *volume,
                     struct error *err)
{
    const int64_t dimensions = header->dim[0];
    int64_t size[4] = {1, 1, 1, 1};

    if (dimensions < 1 || dimensions > 7)
        return error_input(err, "%s claims %lld dimensions", path, (long long)dimensions);
    for (int axis = 0; axis < dimensions; axis++) {
        if (axis < 4)
            size[axis] = header->dim[axis + 1];
        else if (header->dim[axis + 1] > 1)
            return error_input(err, "%s has more than four dimensions", path);
    }
    return volume_set_size(path, size, volume, err);
}

static int read_storage(const nifti_2_header *header, struct source *source, struct error *err)
{
    static const struct {
        int datatype;
        enum number_kind kind;
        int bytes;
    } types[] = {
        {DT_UINT8, NUMBER_UNSIGNED, 1},  {DT_INT8, NUMBER_SIGNED, 1},
        {DT_UINT16, NUMBER_UNSIGNED, 2}, {DT_INT16, NUMBER_SIGNED, 2},
        {DT_UINT32, NUMBER_UNSIGNED, 4}, {DT_INT32, NUMBER_SIGNED, 4},
        {DT_UINT64, NUMBER_UNSIGNED, 8}, {DT_INT64, NUMBER_SIGNED, 8},
        {DT_FLOAT32, NUMBER_FLOAT, 4},   {DT_FLOAT64, NUMBER_FLOAT, 8},
    };
    const bool scaled = header->scl_slope != 0 && isfinite(header->scl_slope);

    if (header->vox_offset < 0)
        return error_input(err, "%s has an invalid vox_offset", source->path);
    /* Some writers leave the offset 0. Four bytes always follow the header. */
    source->offset = max_int64(header->vox_offset, header->sizeof_hdr + 4);
    source->format.scale = scaled ? header->scl_slope : 1;
    source->format.shift = scaled && isfinite(header->scl_inter) ? header->scl_inter : 0;
    for (int n = 0; n < COUNT_OF(types); n++)
        if (types[n].datatype == header->datatype) {
            source->format.kind = types[n].kind;
            source->format.bytes = types[n].bytes;
            return 0;
        }
    return error_input(err, "%s holds voxels of type %s; save it with integers or floats",
                       source->path, nifti_datatype_string(header->datatype));
}

static void read_affine(const nifti_2_header *header, double affine[3][4])
{
    const int units = XYZT_TO_SPACE(header->xyzt_units);
    const double mm = units == NIFTI_UNITS_METER ? 1000 : units == NIFTI_UNITS_MICRON ? 0.001 : 1;
    nifti_dmat44 matrix = {0};
    double voxel[3];

    for (int axis = 0; axis < 3; axis++)
        voxel[axis] = axis < header->dim[0] || header->pixdim[axis + 1] > 0
                          ? fabs(header->pixdim[axis + 1])
                          : 1;
    if (header->sform_code > 0) {
        for (int n = 0; n < 4; n++) {
            matrix.m[0][n] = header->srow_x[n];
            matrix.m[1][n] = header->srow_y[n];
            matrix.m[2][n] = header->srow_z[n];
        }
    } else if (header->qform_code > 0 && voxel[0] * voxel[1] * voxel[2] > 0) {
        matrix = nifti_quatern_to_dmat44(header->quatern_b, header->quatern_c, header->quatern_d,
                                         header->qoffset_x, header->qoffset_y, header->qoffset_z,
                                         voxel[0], voxel[1], voxel[2], header->pixdim[0]);
    }
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 4; column++)
            affine[row][column] = mm * matrix.m[row][column];
}

/* Reads a run of voxels from the stream, into `values` unless that is NULL. */
static int stream_values(const struct source *source, int64_t first, int64_t count, float *values,
                         struct error *err)
{
    const int bytes = source->format.bytes;
    uint8_t piece[PIECE_BYTES];

    if (gzseek(source->stream, source->offset + first * bytes, SEEK_SET) < 0)
        return stream_failed(source, err);
    for (int64_t done = 0; done < count; done += PIECE_BYTES / bytes) {
        const int some = (int)min_int64(PIECE_BYTES / bytes, count - done);

        if (gzread(source->stream, piece, (unsigned)(some * bytes)) != some * bytes)
            return stream_failed(source, err);
        if (values)
            numbers_to_floats(&source->format, piece, bytes, some, values + done);
    }
    return 0;
}

/* Inflates all voxels, and the rest of the file, so that the sum is checked. */
static int inflate_values(const struct source *source, float *values, struct error *err)
{
    uint8_t piece[PIECE_BYTES];
    int status = Z_OK;

    if (stream_values(source, 0, source->count, values, err))
        return -1;
    while (gzread(source->stream, piece, sizeof piece) > 0)
        continue;
    gzerror(source->stream, &status);
    return status == Z_OK ? 0 : stream_failed(source, err);
}

static int check_length(const struct source *source, struct error *err)
{
    const int64_t size = source->file.size, bytes = source->count * source->format.bytes;
    uint32_t inflated_size = 0;

    if (gzdirect(source->stream))
        return file_check_length(source->path, size, source->offset, (double)bytes, err);
    if (source->offset > size * MAX_DEFLATE_RATIO - bytes)
        return stream_failed(source, err);

    /* A gzip file ends in its inflated size. Only if that is unexpected is it inflated to see. */
    memcpy(&inflated_size, source->file.bytes + size - sizeof inflated_size, sizeof inflated_size);
    if (inflated_size == (uint32_t)(source->offset + bytes))
        return 0;
    return inflate_values(source, NULL, err);
}

static int load(struct source *source, bool with_values, struct volume *volume, struct error *err)
{
    nifti_2_header header;

    if (file_map(source->path, &source->file, err))
        return -1;
    source->stream = gzopen(source->path, "rbe");
    if (!source->stream)
        return error_failure(err, "cannot open %s", source->path);
    if (read_header(source, &header, err) || read_size(source->path, &header, volume, err) ||
        read_storage(&header, source, err))
        return -1;
    read_affine(&header, volume->affine);
    source->count = volume_voxels(volume) * volume->frames;
    if (check_length(source, err))
        return -1;
    if (!with_values)
        return 0;
    if (volume_allocate(volume, err))
        return error_context(err, "%s", source->path);
    if (!gzdirect(source->stream))
        return inflate_values(source, volume->values, err);
    numbers_load(&source->format, source->file.bytes + source->offset, source->count,
                 volume->values);
    return 0;
}

static void close_source(struct source *source)
{
    gzclose(source->stream);
    file_unmap(&source->file);
}

static int read_volume(const struct dataset *dataset, bool with_values, struct volume *volume,
                       struct error *err)
{
    struct source source = {.path = dataset->path};
    const int status = load(&source, with_values, volume, err);

    close_source(&source);
    return status;
}

/* A header begins with its own size, in either byte order. */
static bool recognises(const struct probe *probe)
{
    gzFile stream = gzopen(probe->path, "rbe");
    uint32_t size = 0;

    if (!stream)
        return false;
    gzread(stream, &size, sizeof size);
    gzclose(stream);
    size = size > UINT16_MAX ? __builtin_bswap32(size) : size;
    return size == sizeof(nifti_1_header) || size == sizeof(nifti_2_header);
}

const struct format nifti_format = {
    .name = "NIfTI volume",
    .content = CONTENT_VOLUME,
    .suffixes = {".nii", ".nii.gz"},
    .recognises = recognises,
    .read_volume = read_volume,
};

static int load_plane(struct source *source, int plane, struct pool *pool, struct volume *volume,
                      struct error *err)
{
    struct volume whole = {0};

    if (load(source, false, &whole, err))
        return -1;
    if (plane < 0 || plane >= whole.size[2])
        return error_input(err, "%s has no plane %d", source->path, plane);
    *volume = whole;
    volume->size[2] = volume->frames = 1;
    for (int axis = 0; axis < 3; axis++)
        volume->affine[axis][3] += plane * whole.affine[axis][2];

    const int64_t pixels = volume_voxels(volume);
    float *values = pool_host(pool, pixels, sizeof *values, err);
    if (!values || volume_allocate(volume, err))
        return -1;
    memset(volume->values, 0, (size_t)pixels * sizeof *volume->values);
    for (int frame = 0; frame < whole.frames; frame++) {
        if (stream_values(source, frame * volume_voxels(&whole) + plane * pixels, pixels, values,
                          err))
            return -1;
        for (int64_t n = 0; n < pixels; n++)
            volume->values[n] += 1 / (float)whole.frames * values[n];
    }
    return numbers_check_finite(source->path, volume->values, pixels, err);
}

int nifti_read_plane(const char *path, int plane, struct volume *volume, struct error *err)
{
    struct source source = {.path = path};
    struct pool pool = {0};

    *volume = (struct volume){0};
    const int status = load_plane(&source, plane, &pool, volume, err);
    close_source(&source);
    pool_release(&pool);
    if (status != 0)
        volume_release(volume);
    return status;
}

bool nifti_is_own(const char *path)
{
    nifti_1_header header = {0};
    gzFile stream = gzopen(path, "rb");

    if (stream) {
        gzread(stream, &header, sizeof header);
        gzclose(stream);
    }
    return strncmp(header.descrip, "petrecon", sizeof header.descrip) == 0;
}
