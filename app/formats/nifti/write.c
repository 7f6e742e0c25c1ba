/* niftilib only makes the header: its writer reports no errors, and spoils NIfTI-2 files. */
#include "app/formats/nifti/nifti.h"

#include "app/files/path.h"
#include "core/numbers.h"
#include "core/pool.h"

#include <nifti2_io.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    EXTENSION_FLAG_BYTES = 4,
    PIECE_VALUES = 1 << 21,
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
        .time_units = NIFTI_UNITS_SEC,      /* BIDS wants it even where the step is 0 */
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

static struct output_file *open_file(struct outputs *outputs, const char *path,
                                     const struct volume *volume, union file_head *head,
                                     size_t *head_size, struct error *err)
{
    *head_size = make_head(volume, head);
    if (*head_size > 0)
        return outputs_open(outputs, path, err);
    error_failure(err, "cannot make a NIfTI header for %s", path);
    return NULL;
}

/* In pieces, so that the disk can begin with the first. */
static int append_values(struct output_file *file, const float *values, int64_t count,
                         struct error *err)
{
    for (int64_t done = 0; done < count; done += PIECE_VALUES)
        if (output_append(file, values + done,
                          (size_t)min_int64(PIECE_VALUES, count - done) * sizeof *values, err))
            return -1;
    return 0;
}

int nifti_write(struct outputs *outputs, const char *path, const struct volume *volume,
                struct error *err)
{
    const int64_t count = volume_voxels(volume) * volume->frames;
    union file_head head;
    size_t head_size = 0;

    if (numbers_check_finite(path, volume->values, count, err))
        return -1;

    struct output_file *file = open_file(outputs, path, volume, &head, &head_size, err);
    if (!file)
        return -1;
    if (path_ends_with(path, ".gz"))
        return output_write_gzip(file, &head, head_size, volume->values,
                                 (size_t)count * sizeof(float), err);
    return output_append(file, &head, head_size, err)
               ? -1
               : append_values(file, volume->values, count, err);
}

struct nifti_stream {
    struct output_file *file;
    char path[PATH_MAX];
    struct volume volume;
    pthread_t thread;
    bool is_running;
    int status;
    struct error err;

    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t changed;
    int ready; /* frames; -1 gives up */
};

static int await_frames(struct nifti_stream *stream, int written)
{
    pthread_mutex_lock(&stream->lock);
    while (stream->ready == written)
        pthread_cond_wait(&stream->changed, &stream->lock);
    const int ready = stream->ready;
    pthread_mutex_unlock(&stream->lock);
    return ready;
}

static void *write_frames(void *context)
{
    struct nifti_stream *stream = context;
    const int64_t voxels = volume_voxels(&stream->volume);

    for (int written = 0; written < stream->volume.frames && stream->status == 0;) {
        const int ready = await_frames(stream, written);
        const float *values = stream->volume.values + written * voxels;
        const int64_t count = (ready - written) * voxels;

        if (ready < 0)
            break;
        if (numbers_check_finite(stream->path, values, count, &stream->err) ||
            append_values(stream->file, values, count, &stream->err))
            stream->status = -1;
        written = ready;
    }
    return NULL;
}

int nifti_stream_create(struct outputs *outputs, const char *path, const struct volume *volume,
                        struct nifti_stream **out, struct error *err)
{
    union file_head head;
    size_t head_size = 0;
    struct output_file *file = open_file(outputs, path, volume, &head, &head_size, err);

    if (!file || output_append(file, &head, head_size, err))
        return -1;

    struct nifti_stream *stream =
        OBJECT_CREATE(err, struct nifti_stream, .file = file, .volume = *volume);
    if (!stream)
        return -1;
    snprintf(stream->path, sizeof stream->path, "%s", path);
    pthread_mutex_init(&stream->lock, NULL);
    pthread_cond_init(&stream->changed, NULL);
    stream->is_running = pthread_create(&stream->thread, NULL, write_frames, stream) == 0;
    if (!stream->is_running) {
        nifti_stream_destroy(stream);
        return error_failure(err, "cannot start a thread");
    }
    *out = stream;
    return 0;
}

void nifti_stream_advance(struct nifti_stream *stream, int frames)
{
    pthread_mutex_lock(&stream->lock);
    stream->ready = frames;
    pthread_cond_signal(&stream->changed);
    pthread_mutex_unlock(&stream->lock);
}

static void end_stream(struct nifti_stream *stream, int frames)
{
    nifti_stream_advance(stream, frames);
    if (stream->is_running)
        pthread_join(stream->thread, NULL);
    stream->is_running = false;
}

int nifti_stream_finish(struct nifti_stream *stream, struct error *err)
{
    end_stream(stream, stream->volume.frames);
    if (stream->status != 0)
        *err = stream->err;
    return stream->status;
}

void nifti_stream_destroy(struct nifti_stream *stream)
{
    if (!stream)
        return;
    end_stream(stream, -1);
    pthread_cond_destroy(&stream->changed);
    pthread_mutex_destroy(&stream->lock);
    free(stream);
}
