#include "app/simulate/subject.h"

#include "app/study/volume_input.h"
#include "recon/corrections/attenuation.h"
#include "recon/phantom.h"

/* The background that NEMA NU 2 prescribes. */
static const float phantom_bq_per_ml = 5300;

static int draw_phantom(enum volume_keyword keyword, const struct grid *grid, struct pool *pool,
                        struct subject *subject, struct error *err)
{
    const int64_t voxels = grid_voxels(grid);

    subject->activity_bq_per_ml = pool_host(pool, voxels, sizeof(float), err);
    subject->mu_per_cm = pool_host(pool, voxels, sizeof(float), err);
    subject->regions = pool_host(pool, voxels, sizeof(float), err);
    if (pool->failed)
        return -1;
    phantom_draw(keyword == VOLUME_NEMA ? PHANTOM_NEMA : PHANTOM_CYLINDER, grid,
                 subject->activity_bq_per_ml, subject->mu_per_cm, subject->regions);
    for (int64_t i = 0; i < voxels; i++)
        subject->activity_bq_per_ml[i] *= phantom_bq_per_ml;
    return 0;
}

int subject_load(const struct settings *settings, const struct scan *scan, const struct grid *grid,
                 struct pool *pool, struct subject *subject, struct error *err)
{
    const struct simulate_settings *simulate = &settings->simulate;
    const struct volume_input phantom =
        volume_input_of(settings, &simulate->phantom, &scan->placement);
    const struct volume_input map = volume_input_of(settings, &simulate->mu_map, &scan->placement);

    *subject = (struct subject){0};
    if (simulate->phantom.file)
        subject->activity_bq_per_ml = volume_input_not_negative(&phantom, grid, pool, err);
    else if (draw_phantom(simulate->phantom.keyword, grid, pool, subject, err))
        return -1;
    if (!subject->activity_bq_per_ml)
        return -1;
    if (!simulate->mu_map.file)
        return 0;
    subject->mu_per_cm = volume_input_on_grid(&map, grid, RESAMPLE_LINEAR, pool, err);
    if (!subject->mu_per_cm)
        return -1;
    if (mu_map_check(&(struct mu_map){*grid, subject->mu_per_cm}, err))
        return settings_context(settings, &simulate->mu_map, err);
    return 0;
}
