#include "app/job/outside_activity.h"

#include "recon/corrections/scatter/medium.h"

#include <string.h>

/* Where the middle of the other part's rings lies in the scanner of this one. */
static double distance_mm(const struct part *part, const struct part *other)
{
    return other->scan->placement.bed_shift_mm - part->scan->placement.bed_shift_mm;
}

static bool is_neighbour(const struct part *part, const struct part *other, const struct plan *plan)
{
    const struct detector_cylinder cylinder = detector_cylinder_of(&part->scan->model.geometry);
    const double apart_mm = fabs(distance_mm(part, other));

    return apart_mm > 0 && scan_estimates(other->scan, CORRECTION_SCATTER) &&
           apart_mm < 2 * cylinder.half_length_mm + SCATTER_OVERHANG * cylinder.radius_mm &&
           !frame_is_empty(other->frame, &plan->frames.quantitation);
}

bool outside_activity_lacks(const struct outside_activity *outside, const struct part *part,
                            const struct part *other, const struct plan *plan)
{
    return !(outside->images && outside->images[other->index].values) &&
           is_neighbour(part, other, plan);
}

static int make_room(struct outside_activity *outside, const struct plan *plan, struct error *err)
{
    struct pool *pool = &outside->pool;

    if (!outside->images) {
        outside->volumes = pool_host(pool, plan->scan_count + 1, sizeof *outside->volumes, err);
        outside->images = pool_host(pool, plan->part_count, sizeof *outside->images, err);
    }
    return pool->failed ? -1 : 0;
}

int outside_activity_keep(struct outside_activity *outside, const struct plan *plan,
                          const struct part *part, struct activity image, struct error *err)
{
    float *values = pool_host(&outside->pool, grid_voxels(&image.grid), sizeof *values, err);

    if (!values || make_room(outside, plan, err))
        return -1;
    memcpy(values, image.values, (size_t)grid_voxels(&image.grid) * sizeof *values);
    outside->images[part->index] = activity_of(&image.grid, values);
    return 0;
}

/* Adds the same frame of the neighbouring beds, the nearest first. */
static int add_neighbours(const struct outside_activity *outside, const struct plan *plan,
                          const struct part *part, struct affine_image *volumes)
{
    int count = 0;

    for (const struct part *other = plan->parts; other < plan->parts + plan->part_count; other++) {
        if (other->volume != part->volume || !is_neighbour(part, other, plan))
            continue;

        struct activity image = outside->images[other->index];
        const double own_origin_mm = image.grid.origin_mm[2];
        int place = count++;

        for (; place > 0 && fabs(volumes[place - 1].to_scanner_mm[2][3] - own_origin_mm) >
                                fabs(distance_mm(part, other));
             place--)
            volumes[place] = volumes[place - 1];
        image.grid.origin_mm[2] += (float)distance_mm(part, other);
        volumes[place] = affine_image_of_grid(&image.grid, image.values);
    }
    return count;
}

int outside_activity_list(struct outside_activity *outside, const struct plan *plan,
                          const struct part *part, struct scatter_request *request,
                          struct error *err)
{
    const struct volume_input input = volume_input_of(
        plan->settings, &plan->settings->data.outside_activity, &part->scan->placement, NULL);
    int count = 0;

    if (make_room(outside, plan, err))
        return -1;
    if (!request->only_image)
        count = add_neighbours(outside, plan, part, outside->volumes);
    if (input.volume->file) {
        if (volume_input_read(&input, &outside->given, err))
            return -1;
        outside->volumes[count++] =
            volume_input_affine(&input, &outside->given.header, outside->given.values);
    }
    request->outside = outside->volumes;
    request->outside_count = count;
    return 0;
}

void outside_activity_release(struct outside_activity *outside)
{
    read_volume_release(&outside->given);
    pool_release(&outside->pool);
    *outside = (struct outside_activity){0};
}
