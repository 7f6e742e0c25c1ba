#include "app/formats/volume.h"

#include "app/formats/format.h"
#include "core/numbers.h"

int volume_set_size(const char *path, const int64_t size[4], struct volume *volume,
                    struct error *err)
{
    double values = 1;

    for (int axis = 0; axis < 4; axis++)
        values *= size[axis] >= 1 && size[axis] <= INT_MAX ? (double)size[axis] : INFINITY;
    if (values > (double)VOLUME_MAX_VALUES)
        return error_input(err,
                           "%s claims %lld x %lld x %lld voxels in %lld frame(s); sizes must be "
                           "positive, and the limit is %lld values in all",
                           path, (long long)size[0], (long long)size[1], (long long)size[2],
                           (long long)size[3], (long long)VOLUME_MAX_VALUES);
    for (int axis = 0; axis < 3; axis++)
        volume->size[axis] = (int)size[axis];
    volume->frames = (int)size[3];
    return 0;
}

static int check_affine(const char *path, const struct volume *volume, struct error *err)
{
    if (!volume_has_place(volume))
        return error_input(err,
                           "%s does not say where its voxels lie: its %s missing, zero or out of "
                           "range",
                           path,
                           volume->in_scanner_frame ? "voxel sizes or offsets are"
                                                    : "affine (sform, or else qform) is");
    return 0;
}

static int check_values(const char *path, const struct volume *volume, struct error *err)
{
    const int64_t voxels = volume_voxels(volume);
    const int64_t bad = numbers_find_non_finite(volume->values, voxels * volume->frames);
    const int64_t row = bad % voxels / volume->size[0];

    if (bad >= 0)
        return error_input(err,
                           "%s holds NaN or infinity, first at voxel (%lld, %lld, %lld) of frame "
                           "%lld; replace such values",
                           path, (long long)(bad % volume->size[0]),
                           (long long)(row % volume->size[1]), (long long)(row / volume->size[1]),
                           (long long)(bad / voxels));
    return 0;
}

static int load(const char *path, bool with_values, bool placed, struct volume *volume,
                struct error *err)
{
    struct pool pool = {0};
    const struct dataset *dataset = dataset_open(path, CONTENT_VOLUME, &pool, err);

    *volume = (struct volume){0};
    int status = dataset ? dataset->format->read_volume(dataset, with_values, volume, err) : -1;
    if (status == 0 && placed)
        status = check_affine(path, volume, err);
    if (status == 0 && with_values)
        status = check_values(path, volume, err);
    if (status != 0)
        volume_release(volume);
    pool_release(&pool);
    return status;
}

int volume_probe(const char *path, struct volume *volume, struct error *err)
{
    return load(path, false, true, volume, err);
}

int volume_read(const char *path, struct volume *volume, struct error *err)
{
    return load(path, true, true, volume, err);
}

int volume_probe_stack(const char *path, struct volume *volume, struct error *err)
{
    return load(path, false, false, volume, err);
}

int volume_read_stack(const char *path, struct volume *volume, struct error *err)
{
    return load(path, true, false, volume, err);
}
