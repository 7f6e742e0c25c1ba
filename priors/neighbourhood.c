#include "priors/neighbourhood.h"

#include <stdlib.h>

static int read_box(const struct gibbs_options *options, struct grid *box, struct error *err)
{
    const int *sides = options->box;
    const bool given = sides[0] != 0 || sides[1] != 0 || sides[2] != 0;

    for (int axis = 0; axis < 3; axis++) {
        const int side = box->size[axis] = given ? sides[axis] : 3;
        if (side < 1 || side > GIBBS_MAX_BOX || side % 2 == 0)
            return error_input(err,
                               "the prior's neighbourhood is %d x %d x %d voxels, but each side "
                               "must be odd and at most %d",
                               sides[0], sides[1], sides[2], GIBBS_MAX_BOX);
    }
    for (int64_t i = 0; options->weights && i < grid_voxels(box); i++) {
        if (!(options->weights[i] >= 0 && isfinite(options->weights[i])))
            return error_input(err, "the prior's weights must be 0 or more, but one is %g",
                               options->weights[i]);
    }
    return 0;
}

/* Entry `index` of the box, which is not its middle. */
static struct neighbour neighbour_at(const struct gibbs_options *options, const struct grid *box,
                                     int64_t index)
{
    struct neighbour neighbour = {0};
    int step[3];
    double squared_mm = 0;

    grid_voxel(box, index, step);
    for (int axis = 0; axis < 3; axis++) {
        step[axis] -= box->size[axis] / 2;
        neighbour.step[axis] = (int8_t)step[axis];
        squared_mm += pow(step[axis] * (double)options->grid.voxel_mm[axis], 2);
    }
    neighbour.offset = grid_index(&options->grid, step[0], step[1], step[2]);
    if (options->only_2d && step[2] != 0)
        neighbour.weight = 0;
    else if (options->weights)
        neighbour.weight =
            options->weights[index] / 2 + options->weights[grid_voxels(box) - 1 - index] / 2;
    else
        neighbour.weight = (float)(options->grid.voxel_mm[0] / sqrt(squared_mm));
    return neighbour;
}

int neighbourhood_build(const struct gibbs_options *options, struct neighbour list[MAX_NEIGHBOURS],
                        struct neighbourhood *neighbourhood, struct error *err)
{
    struct neighbourhood built = {.grid = options->grid, .fits_cube = true};
    struct grid box = {0};

    if (read_box(options, &box, err))
        return -1;
    for (int64_t i = 0; i < grid_voxels(&box); i++) {
        if (i == grid_voxels(&box) / 2)
            continue;
        const struct neighbour neighbour = neighbour_at(options, &box, i);
        if (neighbour.weight > 0)
            list[built.count++] = neighbour;
        built.largest_weight = fmaxf(built.largest_weight, neighbour.weight);
    }
    if (built.count == 0)
        return error_input(err, "the prior's neighbourhood has no weight above 0%s",
                           options->only_2d ? " within a plane" : "");
    for (int n = 0; n < built.count; n++) {
        const int8_t *step = list[n].step;
        list[n].weight /= built.largest_weight;
        if (abs(step[0]) <= 1 && abs(step[1]) <= 1 && abs(step[2]) <= 1)
            built.cube[step[0] + 1][step[1] + 1][step[2] + 1] = list[n].weight;
        else
            built.fits_cube = false;
    }
    *neighbourhood = built;
    return 0;
}
