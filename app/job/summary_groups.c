/* The summary of a sweep over replicates: a row, a mean and a deviation image for each group. */
#include "app/files/output.h"
#include "app/files/path.h"
#include "app/formats/nifti/nifti.h"
#include "app/job/summary.h"
#include "recon/study/ensemble.h"

#include <string.h>

int summary_group_path(const struct config *config, int point, enum group_image image,
                       char path[PATH_MAX], struct error *err)
{
    char suffix[PATH_MAX];

    snprintf(suffix, sizeof suffix, "_sweep%s_%s.nii%s", config->points[point].group_name,
             image == GROUP_MEAN ? "mean" : "deviation",
             path_ends_with(config->output_image, ".gz") ? ".gz" : "");
    return path_with_suffix(config->output_image, suffix, path, err);
}

struct group {
    const struct config *config;
    const struct point_result **members; /* that are done */
    int *points;                         /* of the members */
    int count, first;                    /* the latter of all its points */
};

static bool share_grid(const struct volume *a, const struct volume *b)
{
    bool same = a->frames == b->frames;

    for (int n = 0; n < 12; n++)
        same &=
            a->size[n / 4] == b->size[n / 4] && a->affine[n / 4][n % 4] == b->affine[n / 4][n % 4];
    return same;
}

static int add_image(const char *path, const struct volume *shape, struct ensemble *ensemble,
                     struct error *err)
{
    struct volume image;

    if (volume_read(path, &image, err))
        return -1;

    const bool fits = share_grid(shape, &image);
    if (fits)
        ensemble_add(ensemble, image.values);
    volume_release(&image);
    return fits ? 0 : error_input(err, "%s is not on the grid of its replicates", path);
}

static int average_images(const struct group *group, struct pool *pool, struct outputs *outputs,
                          double *variance, struct error *err)
{
    const struct config_point *points = group->config->points;
    struct volume volume;
    char path[PATH_MAX];

    if (volume_probe(points[group->points[0]].settings.output.image, &volume, err))
        return -1;

    const int64_t values = volume.frames * volume_voxels(&volume);
    struct ensemble ensemble = {pool_host(pool, values, sizeof(float), err),
                                pool_host(pool, values, sizeof(float), err), values, 0};
    for (int n = 0; n < group->count; n++)
        if (pool->failed ||
            add_image(points[group->points[n]].settings.output.image, &volume, &ensemble, err))
            return -1;
    *variance = ensemble_finish(&ensemble);
    for (enum group_image image = 0; image < GROUP_IMAGES; image++) {
        volume.values = image == GROUP_MEAN ? ensemble.mean : ensemble.deviation;
        if (summary_group_path(group->config, group->first, image, path, err) ||
            nifti_write(outputs, path, &volume, err))
            return -1;
    }
    return outputs_commit(outputs, err);
}

/* A replicate that cannot be read costs its group the images, and not the sweep its page. */
static bool write_images(const struct group *group, const struct log *log, double *variance)
{
    struct outputs outputs = {0};
    struct pool pool = {0};
    struct error why = {0};
    const int rc = average_images(group, &pool, &outputs, variance, &why);

    if (rc != 0)
        log_note(log, "%s; there is no mean image of these replicates", why.message);
    outputs_discard(&outputs);
    pool_release(&pool);
    return rc == 0;
}

static int summarise(const struct group *group, const struct point_result *results,
                     const struct log *log, struct pool *pool, struct point_result *row,
                     struct slice_source *source, struct error *err)
{
    const struct config *config = group->config;
    double variance = NAN;
    char path[PATH_MAX];

    *row = results[group->first];
    source->point = group->count > 0 ? group->points[0] : group->first;
    source->images[GROUP_MEAN] = config->points[source->point].settings.output.image;
    if (group->count == 0)
        return 0;

    const bool has_images = group->count > 1 && write_images(group, log, &variance);
    if (sweep_group_average(group->members, group->count, variance, pool, row, err))
        return -1;
    for (enum group_image image = 0; image < GROUP_IMAGES && has_images; image++) {
        if (summary_group_path(config, group->first, image, path, err))
            return -1;
        source->images[image] = text_format(pool, err, "%s", path);
    }
    if (has_images && !pool->failed)
        row->image = path_name(source->images[GROUP_MEAN]);
    return pool->failed ? -1 : 0;
}

int summary_groups(const struct config *config, const struct point_result *results,
                   const struct log *log, struct pool *pool, struct point_result *rows,
                   struct slice_source *sources, struct error *err)
{
    struct group group = {
        .config = config,
        .members = pool_host(pool, config->point_count, sizeof(const struct point_result *), err),
        .points = pool_host(pool, config->point_count, sizeof(int), err)};

    for (int index = 0; index < config->group_count && !pool->failed; index++) {
        group.count = 0;
        group.first = -1;
        for (int n = 0; n < config->point_count; n++) {
            if (config->points[n].group != index)
                continue;
            group.first = group.first < 0 ? n : group.first;
            group.members[group.count] = &results[n];
            group.points[group.count] = n;
            group.count += results[n].status == POINT_DONE;
        }
        if (summarise(&group, results, log, pool, &rows[index], &sources[index], err))
            return -1;
    }
    return pool->failed ? -1 : 0;
}
