/* The input is a header, a zero byte and the data file "d". */
#include "app/formats/volume.h"
#include "core/placement.h"
#include "tests/fuzz/scratch.h"
#include "tests/support/formats.h"

static void read_sinogram(const char *path, const struct scanner *scanner,
                          enum sinogram_block block)
{
    struct sinogram_file *file = NULL;
    struct error err = {0};

    if (!accepted(open_sinogram_at(path, scanner, block, &file, &err), &err))
        return;
    const struct sinogram_shape *shape = file->shape;
    const int64_t count = sinogram_shape_lines(shape) * file->slices;
    float *values = malloc((size_t)count * sizeof *values);

    require(values);
    if (accepted(
            file->read_views(file, (struct view_range){0, 1, shape->views}, values, NULL, &err),
            &err))
        require(numbers_find_non_finite(values, count) < 0);
    free(values);
    file->close(file);
}

static void check_row(void *context, const char *key, const char *value)
{
    (void)context;
    require(key && value);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    const struct scanner small = {.rings = 3, .crystals_per_ring = 8};
    const char *path = scratch_save_two("h.hv", "d", bytes, size);
    struct efficiency_components normalisation;
    struct pool pool = {0};
    struct volume volume;
    struct error err = {0};

    const struct dataset *scan = dataset_open(path, CONTENT_SCAN, &pool, &err);
    if (accepted(scan ? 0 : -1, &err) && scan) {
        read_sinogram(path, scan->header.has_scanner ? &scan->header.scanner : &small,
                      SINOGRAM_PROMPTS);
        read_sinogram(path, &small, SINOGRAM_RANDOMS);
    }
    if (accepted(volume_read(path, &volume, &err), &err)) {
        require(!placement_locate(NULL, &volume, false).oblique);
        volume_release(&volume);
    }
    accepted(read_normalisation_at(path, &pool, &normalisation, &err), &err);

    const struct dataset *dataset = dataset_open(path, CONTENT_ANY, &pool, &err);
    if (accepted(dataset ? 0 : -1, &err))
        accepted(dataset_describe(dataset, &small, &(struct fact_sink){.put = check_row}, &err),
                 &err);
    pool_release(&pool);
    return 0;
}
