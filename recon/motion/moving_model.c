#include "recon/motion/moving_model.h"

#include "core/vector.h"
#include "recon/model/composite_term.h"
#include "recon/motion/moving_model_kernels.h"
#include "recon/solvers/osem_kernels.h"

#include <string.h>

enum {
    MOST_STAYS = 64,
    MOST_ANCHORS = 4,
    MOST_MAP_STAYS = 16,
};

/* How near poses must be to count as one: for the field, which ripples within a voxel; for the mean
 * map; and for an anchor. */
static const double stay_mm = 0.2, map_stay_mm = 2, anchor_mm = 12;
/* Anchors are rounded, so that the frames of a head that lies almost still share one. */
static const double anchor_step_mm = 2, anchor_step_rad = 0.02;

/* The factors with one more map, which is the head's somewhere in the scanner. */
struct placed_head {
    struct factors factors; /* borrows all but `product` and `map_attenuation` */
    struct stays stays;
    struct pool pool;
};

struct moving_model {
    struct moving_model_options options;
    struct fixed_factors fixed;
    struct head_map head;
    struct event_motion events;
    struct placed_head mean;
    float *survival; /* on the field's wide grid, for `anchor` */
    struct pose anchor;
    bool has_anchor;
    struct pool pool;
};

int fixed_factors_compose(const struct factors *factors, int head_map, struct fixed_factors *fixed,
                          struct error *err)
{
    const struct factor_sources *sources = &factors->sources;
    const struct layout *layout = factors->product->layout;

    *fixed = (struct fixed_factors){0};
    fixed->maps = pool_host(&fixed->pool, sources->map_count, sizeof *fixed->maps, err);
    if (!fixed->maps)
        return -1;
    for (int n = 0; n < sources->map_count; n++)
        if (n != head_map)
            fixed->maps[fixed->map_count++] = sources->maps[n];
    if (fixed->map_count > 0 &&
        attenuation_create(layout, fixed->maps, fixed->map_count, &fixed->bed, err))
        return -1;

    struct term *const parts[] = {sources->normalisation,
                                  sources->multiplicative,
                                  factors->pair_count,
                                  factors->pairs,
                                  fixed->bed,
                                  factors->live};
    if (product_term_create(layout, parts, COUNT_OF(parts), &fixed->product, err) ||
        product_term_create(layout, parts, COUNT_OF(parts) - 2, &fixed->efficiency, err))
        return -1;
    return product_term_create(layout, parts, COUNT_OF(parts) - 1, &fixed->steady, err);
}

void fixed_factors_release(struct fixed_factors *fixed)
{
    term_destroy(fixed->steady);
    term_destroy(fixed->product);
    term_destroy(fixed->bed);
    term_destroy(fixed->efficiency);
    pool_release(&fixed->pool);
    *fixed = (struct fixed_factors){0};
}

static void placed_head_release(struct placed_head *placed)
{
    term_destroy(placed->factors.product);
    term_destroy(placed->factors.map_attenuation);
    pool_release(&placed->pool);
    *placed = (struct placed_head){0};
}

/* Starts from a zeroed struct; release it in any case. */
static int place_head(const struct moving_model *model, struct stays stays,
                      struct placed_head *placed, struct error *err)
{
    const struct layout *layout = model->options.system->layout;
    const int count = model->fixed.map_count;
    struct factors *factors = &placed->factors;
    struct mu_map *maps = pool_host(&placed->pool, count + 1, sizeof *maps, err);

    placed->stays.items = pool_host(&placed->pool, stays.count, sizeof *stays.items, err);
    if (placed->pool.failed)
        return -1;
    memcpy(maps, model->fixed.maps, (size_t)count * sizeof *maps);
    *factors = *model->options.factors;
    factors->product = factors->attenuation = factors->map_attenuation = NULL;
    factors->sources.maps = maps;
    factors->sources.map_count = count + (model->head.mu_per_cm.values != NULL);
    if (model->head.mu_per_cm.values &&
        (head_map_move(&model->head, stays, &placed->pool, &maps[count], err) ||
         attenuation_create(layout, &maps[count], 1, &factors->map_attenuation, err)))
        return -1;
    if (product_term_create(layout,
                            (struct term *[]){model->fixed.product, factors->map_attenuation}, 2,
                            &factors->product, err))
        return -1;
    memcpy(placed->stays.items, stays.items, (size_t)stays.count * sizeof *stays.items);
    placed->stays.count = stays.count;
    return 0;
}

static int describe_events(struct moving_model *model, struct error *err)
{
    const struct track *track = model->options.track;
    struct event_motion *events = &model->events;
    struct pool host = {0};
    struct rigid *to_image = pool_host(&host, track->count, sizeof *to_image, err);

    for (int n = 0; to_image && n < track->count; n++) {
        to_image[n] = pose_rigid(pose_invert(track->poses[n]));
        events->poses.tilt_rad =
            fmaxf(events->poses.tilt_rad, (float)pose_tilt_rad(&track->poses[n]));
    }
    if (to_image)
        events->poses.to_image =
            pool_upload(&model->pool, to_image, track->count, sizeof *to_image, err);
    pool_release(&host);
    if (!events->poses.to_image)
        return -1;
    return model->head.mu_per_cm.values
               ? head_attenuation_create(model->options.system->layout, &model->head,
                                         events->poses.to_image, &events->factor, err)
               : 0;
}

int moving_model_create(const struct moving_model_options *options, struct moving_model **out,
                        struct error *err)
{
    const struct factor_sources *sources = &options->factors->sources;
    struct moving_model *model = OBJECT_CREATE(err, struct moving_model, .options = *options,
                                               .pool.backend = options->system->backend);

    if (!model || fixed_factors_compose(options->factors, options->head_map, &model->fixed, err) ||
        head_map_build(options->system->layout,
                       sources->map_count > 0 ? &sources->maps[options->head_map] : NULL,
                       &options->head, &model->pool, &model->head, err) ||
        describe_events(model, err)) {
        moving_model_destroy(model);
        return -1;
    }
    *out = model;
    return 0;
}

void moving_model_destroy(struct moving_model *model)
{
    if (!model)
        return;
    placed_head_release(&model->mean);
    term_destroy(model->events.factor);
    fixed_factors_release(&model->fixed);
    OBJECT_DESTROY(model);
}

struct term *moving_model_factor(const struct moving_model *model)
{
    return model->fixed.product;
}

struct event_motion moving_model_events(const struct moving_model *model)
{
    return model->events;
}

static int merge_window(const struct moving_model *model, struct window window, double radius_mm,
                        int most, struct pool *pool, struct stays *stays, struct error *err)
{
    struct stays all;

    if (track_stays(model->options.track, &window, pool, &all, err))
        return -1;
    return stays_merge(all, model->head.centre_mm, radius_mm, most, pool, stays, err);
}

static struct pose round_pose(const struct pose *pose, const double centre_mm[3])
{
    double parameters[POSE_PARAMETERS];

    pose_parameters(pose, centre_mm, parameters);
    for (int k = 0; k < POSE_PARAMETERS; k++) {
        const double step = k < 3 ? anchor_step_mm : anchor_step_rad;

        parameters[k] = step * round(parameters[k] / step);
    }
    return pose_of_parameters(parameters, centre_mm);
}

static bool is_near(const struct moving_model *model, const struct pose *a, const struct pose *b)
{
    return pose_distance_mm(a, b, model->head.centre_mm) < 1e-6;
}

static int build_field(struct moving_model *model, struct error *err)
{
    const struct track *track = model->options.track;
    struct sensitivity_options options = model->options.sensitivity;
    struct pool host = {0};
    struct stay *all = pool_host(&host, track->count, sizeof *all, err);

    for (int n = 0; all && n < track->count; n++)
        all[n].pose = track->poses[n];
    options.factor = model->fixed.steady;

    const int rc =
        all ? scanner_field_build(model->options.system, &options,
                                  (struct stays){all, track->count}, model->options.field, err)
            : -1;
    if (rc != 0)
        scanner_field_release(model->options.field);
    pool_release(&host);
    return rc;
}

static int set_anchor(struct moving_model *model, struct pose anchor, struct error *err)
{
    const struct scanner_field *field = model->options.field;
    struct sensitivity_options options = model->options.sensitivity;
    struct placed_head placed = {0};

    /* Without a map, every anchor gives the same. */
    if (model->has_anchor &&
        (is_near(model, &anchor, &model->anchor) || !model->head.mu_per_cm.values))
        return 0;
    if (!model->survival)
        model->survival =
            pool_alloc(&model->pool, grid_voxels(&field->wide.grid), sizeof(float), err);

    int rc = model->survival
                 ? place_head(model, (struct stays){&(struct stay){.pose = anchor, .share = 1}, 1},
                              &placed, err)
                 : -1;
    options.factor = placed.factors.product;
    if (rc == 0)
        rc = scanner_field_compare(field, model->options.system->layout, &options, model->survival,
                                   err);
    placed_head_release(&placed);
    model->anchor = anchor;
    model->has_anchor = rc == 0;
    return rc;
}

static int add_group(struct moving_model *model, struct stays stays, int group, struct pose anchor,
                     float *sum, struct error *err)
{
    const struct system *system = model->options.system;
    const struct scanner_field *field = model->options.field;
    struct weighted_rigid members[MOST_STAYS];
    struct pool pool = {.backend = system->backend};
    struct add_stays_args args = {.grid = system->options.grid,
                                  .field = field->values,
                                  .anchor = pose_rigid(anchor),
                                  .sum = sum};

    if (set_anchor(model, anchor, err))
        return -1;
    for (const struct stay *stay = stays.items; stay < stays.items + stays.count; stay++)
        if (stay->group == group)
            members[args.count++] =
                (struct weighted_rigid){pose_rigid(stay->pose), (float)stay->share};
    args.survival = (struct sampled_image){field->wide.grid, model->survival};
    args.stays = pool_upload(&pool, members, args.count, sizeof *members, err);

    const int rc = args.stays ? add_stays_run(system->backend, system->voxels, &args, err) : -1;
    pool_release(&pool);
    return rc;
}

/* A voxel that the rings saw only for a moment would turn one count into a hot spot. The limit is
 * below what the last plane of a long scanner gives a head. */
static int drop_glimpses(const struct system *system, float *sum, struct pool *pool,
                         struct error *err)
{
    const double least_share = 5e-4;
    float *excess = pool_alloc(pool, system->voxels, sizeof *excess, err);
    double largest = 0;

    if (!excess || vector_max(system->backend, system->voxels, sum, &largest, err) ||
        vector_fill(system->backend, system->voxels, excess, (float)(-least_share * largest),
                    err) ||
        vector_add(system->backend, system->voxels, excess, 1, sum, err))
        return -1;
    return drop_unseen_run(system->backend, system->voxels, &(struct drop_unseen_args){sum, excess},
                           err);
}

int moving_model_sensitivity(struct moving_model *model, struct window window,
                             const struct watcher *watcher, struct sensitivity **out,
                             struct error *err)
{
    const struct system *system = model->options.system;
    const double *centre_mm = model->head.centre_mm;
    struct pool pool = {.backend = system->backend};
    struct stays stays, groups = {0};
    bool failed = (!model->options.field->values.fine.values && build_field(model, err)) ||
                  merge_window(model, window, stay_mm, MOST_STAYS, &pool, &stays, err) ||
                  stays_merge(stays, centre_mm, anchor_mm, MOST_ANCHORS, &pool, &groups, err);
    float *sum = failed ? NULL : pool_alloc(&pool, system->voxels, sizeof *sum, err);

    failed = !sum;
    for (int n = 0; n < groups.count && !failed; n++)
        failed =
            add_group(model, stays, n, round_pose(&groups.items[n].pose, centre_mm), sum, err) ||
            watcher_step(watcher, n + 1, groups.count, err);
    failed = failed || drop_glimpses(system, sum, &pool, err) ||
             sensitivity_from_lines(system, sum, out, err);
    pool_release(&pool);
    return failed ? -1 : 0;
}

static bool are_the_same(const struct moving_model *model, struct stays a, struct stays b)
{
    bool same = a.count == b.count;

    for (int n = 0; n < a.count && same; n++)
        same = is_near(model, &a.items[n].pose, &b.items[n].pose) &&
               a.items[n].share == b.items[n].share;
    return same;
}

const struct factors *moving_model_mean_factors(struct moving_model *model, struct window window,
                                                bool *changed, struct error *err)
{
    struct pool host = {0};
    struct stays stays;
    int rc = merge_window(model, window, map_stay_mm, MOST_MAP_STAYS, &host, &stays, err);

    if (rc == 0 && stays.count == 1)
        stays.items[0] = (struct stay){
            .pose = round_pose(&stays.items->pose, model->head.centre_mm), .share = 1};
    *changed = rc != 0 || !are_the_same(model, stays, model->mean.stays);
    if (*changed)
        placed_head_release(&model->mean);
    if (*changed && rc == 0)
        rc = place_head(model, stays, &model->mean, err);
    pool_release(&host);
    return rc == 0 ? &model->mean.factors : NULL;
}
