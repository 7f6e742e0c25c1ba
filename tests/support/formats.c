#include "tests/support/formats.h"

int open_sinogram_at(const char *path, const struct scanner *scanner, enum sinogram_block block,
                     struct sinogram_file **out, struct error *err)
{
    struct pool pool = {0};
    const struct dataset *data = dataset_open(path, CONTENT_SINOGRAM, &pool, err);

    *out = NULL;
    const int status = data ? data->format->open_sinogram(data, scanner, block, out, err) : -1;
    pool_release(&pool);
    return status;
}

int open_events_at(const char *path, const struct scanner *scanner, int tof_bins,
                   struct listmode_file **out, struct error *err)
{
    struct pool pool = {0};
    const struct dataset *data = dataset_open(path, CONTENT_EVENTS, &pool, err);

    *out = NULL;
    const int status = data ? listmode_open(data, scanner, tof_bins, out, err) : -1;
    pool_release(&pool);
    return status;
}

int read_shape_at(const char *path, const struct scanner *scanner, struct sinogram_shape *shape,
                  struct error *err)
{
    struct pool pool = {0};
    const struct dataset *data = dataset_open(path, CONTENT_SCAN, &pool, err);
    const int status = data ? data->format->shape(data, scanner, shape, err) : -1;

    pool_release(&pool);
    return status;
}

int read_normalisation_at(const char *path, struct pool *pool,
                          struct efficiency_components *components, struct error *err)
{
    const struct dataset *data = dataset_open(path, CONTENT_NORMALISATION, pool, err);

    return data ? data->format->read_normalisation(data, pool, components, err) : -1;
}

int npy_read_vector(const char *path, struct pool *pool, float **values, int64_t *count,
                    struct error *err)
{
    const struct dataset *data = dataset_open(path, CONTENT_VECTOR, pool, err);

    return data ? data->format->read_vector(data, pool, values, count, err) : -1;
}

int npy_write_vector(struct outputs *outputs, const char *path, const float *values, int64_t count,
                     struct error *err)
{
    struct output_file *file = npy_open_vector(outputs, path, count, err);

    return file ? output_append(file, values, (size_t)count * sizeof *values, err) : -1;
}

int npy_write_events(struct outputs *outputs, const char *path, const struct event *events,
                     int64_t count, bool with_tof, const int32_t *times_ms, struct error *err)
{
    const int columns = times_ms ? 4 : with_tof ? 3 : 2;
    struct output_file *file = npy_open_events(outputs, path, count, columns, err);

    return file ? npy_append_events(file, events, times_ms, count, columns, err) : -1;
}
