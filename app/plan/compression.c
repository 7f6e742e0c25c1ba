#include "app/plan/compression.h"

#include "recon/study/compression.h"

enum {
    SAMPLED_VIEWS = 16
};

static int find_if_mean(const struct sinogram_file *file, bool *is_mean, struct error *err)
{
    const struct sinogram_shape *shape = file->shape;
    const int64_t rows = (int64_t)shape->tangential_bins * file->slices;
    /* TOF bins add to the reading, but not to the counts in a view. */
    const int views = min_int(shape->views, max_int(2, SAMPLED_VIEWS / file->slices));
    struct pool pool = {0};
    float *values = pool_host(&pool, rows * shape->planes, sizeof *values, err);
    double *totals = pool_host(&pool, shape->planes, sizeof *totals, err);
    bool counted = true;
    int rc = pool.failed ? -1 : 0;

    for (int n = 0; n < views && rc == 0; n++) {
        rc = file->read_views(file, (struct view_range){n * shape->views / views, 1, 1}, values,
                              NULL, err);
        for (int64_t row = 0; row < rows && rc == 0; row++)
            for (int plane = 0; plane < shape->planes; plane++) {
                const float value = values[row * shape->planes + plane];

                totals[plane] += value;
                counted = counted && value == floorf(value);
            }
    }
    if (rc == 0)
        rc = compression_is_mean(shape, totals, counted, is_mean, err);
    pool_release(&pool);
    return rc;
}

static bool merges_ring_pairs(const struct sinogram_shape *shape)
{
    for (int n = 0; n < shape->segment_count; n++)
        if (shape->segments[n].max_difference > shape->segments[n].min_difference)
            return true;
    return false;
}

int compression_choose(const struct planning *planning, const struct sinogram_file *prompts,
                       struct scan *scan, struct error *err)
{
    struct settings *settings = planning->settings;
    enum compression *compression = &settings->data.compression;
    const bool has_efficiencies = scan->paths[ROLE_NORMALISATION] ||
                                  scan->paths[ROLE_MULTIPLICATIVE] ||
                                  scan->header.applied[CORRECTION_NORMALISATION];
    bool is_mean = *compression == COMPRESSION_MEAN;

    if (has_efficiencies || scan->convention.unit_efficiency)
        return 0;
    if (*compression == COMPRESSION_AUTO && merges_ring_pairs(prompts->shape)) {
        if (find_if_mean(prompts, &is_mean, err))
            return settings_context(settings, &settings->data.prompts, err);
        if (is_mean) {
            *compression = COMPRESSION_MEAN;
            settings_resolved(settings, compression);
            diagnostics_note(planning->diagnostics, "planes-are-means", "data.compression",
                             "the planes of %s are means of their ring pairs, not sums",
                             scan->paths[ROLE_PROMPTS]);
        }
    }
    scan->convention.unit_efficiency = is_mean;
    return 0;
}
