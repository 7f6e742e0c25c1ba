#include "tests/bench/workloads.h"

#include "app/formats/nifti/nifti.h"
#include "app/formats/siemens/petlink_writer.h"
#include "core/placement.h"
#include "core/random.h"
#include "tests/support/formats.h"
#include "tests/support/petsird_sample.h"

#include <string.h>

#define SINOGRAM "petrecon-bench.hs"
#define SINOGRAM_DATA "petrecon-bench.s"
#define PETLINK "petrecon-bench.l.hdr"
#define PETLINK_DATA "petrecon-bench.l"
#define NPY "petrecon-bench.npy"
#define PETSIRD "petrecon-bench.petsird"

enum {
    EVENTS = 20 * 1000 * 1000,
    EVENTS_PER_MS = 200,
};

static const struct scanner mmr = {
    .rings = 64, .crystals_per_ring = 504, .radius_mm = 328, .ring_pitch_mm = 4.0625};

struct files {
    const char *path;
    const struct scanner *scanner; /* NULL for the file's own */
    struct sinogram_shape shape;
    float *values, *again;
    struct event *events;
    struct volume volume;
};

static int write_sinogram(void *context, struct error *err)
{
    const struct files *files = context;
    const struct sinogram_description description = {.scanner = &mmr, .shape = &files->shape};
    struct sinogram_writer *writer = NULL;
    struct pool pool = {0};
    struct outputs outputs = {0};

    const bool failed =
        !(writer = sinogram_writer_create(&outputs, SINOGRAM, &description, &pool, err)) ||
        sinogram_writer_put_views(writer, (struct view_range){0, 1, files->shape.views},
                                  files->values, err) ||
        outputs_commit(&outputs, err);
    pool_release(&pool);
    outputs_discard(&outputs);
    return failed ? -1 : 0;
}

static int read_sinogram(void *context, struct error *err)
{
    const struct files *files = context;
    struct sinogram_file *file = NULL;

    const bool failed = open_sinogram_at(SINOGRAM, &mmr, SINOGRAM_PROMPTS, &file, err) ||
                        file->read_views(file, (struct view_range){0, 1, files->shape.views},
                                         files->again, NULL, err);
    if (file)
        file->close(file);
    return failed ? -1 : 0;
}

static int checksum_sinogram(void *context, struct error *err)
{
    uint64_t checksum = 0;

    (void)context;
    return file_checksum(SINOGRAM_DATA, &checksum, err);
}

static int write_volume(void *context, struct error *err)
{
    struct files *files = context;
    struct outputs outputs = {0};

    placement_from_image(files->values, &files->volume, 0);
    const int status = nifti_write(&outputs, files->path, &files->volume, err);
    outputs_discard(&outputs);
    return status;
}

static int time_arrays(struct bench *bench, struct files *files)
{
    struct error *err = &bench->err;

    if (sinogram_shape_from_binning(&mmr, &(struct sinogram_binning){11, 60, 1, 344}, &files->shape,
                                    err))
        return -1;
    const int64_t count = sinogram_shape_lines(&files->shape);
    files->values = pool_host(&bench->pool, count, sizeof *files->values, err);
    files->again = pool_host(&bench->pool, count, sizeof *files->again, err);
    if (bench->pool.failed)
        return -1;
    struct random random = {1};
    for (int64_t i = 0; i < count; i++)
        files->values[i] = (float)random_uniform(&random);

    if (write_sinogram(files, err) || read_sinogram(files, err) ||
        bench_check(bench, "differs after reading back",
                    memcmp(files->values, files->again, (size_t)count * sizeof(float)) != 0, 0) ||
        bench_time(bench, "read a 290 MB sinogram", read_sinogram, files, NULL) ||
        bench_time(bench, "its checksum", checksum_sinogram, files, NULL))
        return -1;

    files->volume = placement_describe(NULL, &(struct grid){{344, 344, 127}, {2, 2, 2}, {0}}, 1);
    files->volume.values = files->again;
    files->path = "petrecon-bench.nii";
    if (bench_time(bench, "write a 60 MB .nii", write_volume, files, NULL))
        return -1;
    files->path = "petrecon-bench.nii.gz";
    return bench_time(bench, "write it as .nii.gz", write_volume, files, NULL);
}

static int write_events(const struct event *events, const int32_t *times_ms, struct error *err)
{
    struct sinogram_shape shape;
    const struct sinogram_description description = {.scanner = &mmr, .shape = &shape};
    struct petlink_writer *writer = NULL;
    struct pool pool = {0};
    struct outputs outputs = {0};

    const bool failed =
        sinogram_shape_from_binning(&mmr, &(struct sinogram_binning){1, 63, 1, 344}, &shape, err) ||
        !(writer = petlink_writer_create(&outputs, PETLINK, &description, &pool, err)) ||
        petlink_writer_append(writer, (struct timed_events){events, times_ms, EVENTS},
                              (struct timed_events){0}, EVENTS / EVENTS_PER_MS, err) ||
        npy_write_events(&outputs, NPY, events, EVENTS, true, times_ms, err) ||
        outputs_commit(&outputs, err);
    pool_release(&pool);
    outputs_discard(&outputs);
    return failed ? -1 : 0;
}

/* A block for each millisecond. */
static int write_petsird(const struct event *events, struct error *err)
{
    const struct petsird_sample sample = {1, {{504, 64, 1}}, {{1, 900, 900}}, 0};
    FILE *file = fopen(PETSIRD, "wb");
    uint32_t rows[EVENTS_PER_MS][3] = {0};

    if (!file)
        return error_failure(err, "cannot create " PETSIRD);
    petsird_sample_header(file, &sample);
    for (int ms = 0; ms < EVENTS / EVENTS_PER_MS; ms++) {
        for (int n = 0; n < EVENTS_PER_MS; n++)
            memcpy(rows[n], events++->crystal, sizeof events->crystal);
        petsird_sample_events(file, &sample, ms, ms + 1,
                              &(struct sample_events){(const uint32_t(*)[3])rows, EVENTS_PER_MS},
                              NULL);
    }
    return petsird_sample_end(file) ? error_failure(err, "cannot write " PETSIRD) : 0;
}

static int read_events(void *context, struct error *err)
{
    const struct files *files = context;
    struct listmode_file *file = NULL;
    struct listmode_selection *selection = NULL;

    const bool failed = open_events_at(files->path, files->scanner, 0, &file, err) ||
                        listmode_select(file, EVENT_PROMPT, LISTMODE_ALL_TIMES, &selection, err);
    if (!failed)
        listmode_read(selection, 0, listmode_selection_count(selection), files->events, NULL);
    listmode_selection_destroy(selection);
    listmode_close(file);
    return failed ? -1 : 0;
}

static int time_events(struct bench *bench, struct files *files)
{
    static const char *const formats[][2] = {{PETLINK, "open and decode 20 M PETLINK events"},
                                             {NPY, "the same from .npy"},
                                             {PETSIRD, "the same from PETSIRD"}};
    struct event *events = pool_host(&bench->pool, EVENTS, sizeof *events, &bench->err);
    int32_t *times_ms = pool_host(&bench->pool, EVENTS, sizeof *times_ms, &bench->err);
    struct random random = {2};

    files->events = pool_host(&bench->pool, EVENTS, sizeof *events, &bench->err);
    if (bench->pool.failed)
        return -1;
    for (int i = 0; i < EVENTS; i++) {
        chord_positions(504, 344, (int)(random_bits(&random) % 252),
                        (int)(random_bits(&random) % 344), events[i].crystal);
        for (int end = 0; end < 2; end++)
            events[i].crystal[end] += 504 * (int)(random_bits(&random) % 64);
        times_ms[i] = i / EVENTS_PER_MS;
    }
    if (write_events(events, times_ms, &bench->err) || write_petsird(events, &bench->err))
        return -1;
    for (int n = 0; n < COUNT_OF(formats); n++) {
        files->path = formats[n][0];
        files->scanner = n < 2 ? &mmr : NULL;
        memset(files->events, 0, EVENTS * sizeof *events);
        if (read_events(files, &bench->err) ||
            bench_check(bench, "differs after reading back",
                        memcmp(events, files->events, EVENTS * sizeof *events) != 0, 0) ||
            bench_time(bench, formats[n][1], read_events, files, NULL))
            return -1;
    }
    return 0;
}

int bench_files(struct bench *bench)
{
    static const char *const written[] = {SINOGRAM,     SINOGRAM_DATA, PETLINK,
                                          PETLINK_DATA, NPY,           PETSIRD};
    struct files files = {0};

    const bool failed = time_arrays(bench, &files) || time_events(bench, &files);
    for (int n = 0; n < COUNT_OF(written); n++)
        remove(written[n]);
    return failed ? -1 : 0;
}
