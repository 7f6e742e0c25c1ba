#include "recon/motion/scanner_field.h"

#include "core/vector.h"
#include "recon/motion/reach.h"
#include "recon/motion/scanner_field_kernels.h"

/* A head lies within this distance of the axis. Further out, lines cross at so many phases that
 * little ripple is left. */
static const double fine_reach_mm = 160;
static const int64_t most_fine_values = 1 << 28;

/* Fine voxels in one of the image. Rings ripple most, since all views share their heights. */
struct fineness {
    int across, along;
};

static double detector_radius_mm(const struct scanner *scanner)
{
    if (scanner->shape != SCANNER_TABLE)
        return scanner->radius_mm;

    const struct table_box box = scanner_table_box(scanner);
    return fmax(fabs(box.middle_mm[0]) + box.half_mm[0], fabs(box.middle_mm[1]) + box.half_mm[1]);
}

/* A large field of view keeps its radius: only air is at its rim. */
static struct system_options widen(const struct system_options *image,
                                   const struct scanner *scanner, struct box_mm reach)
{
    const struct axial_extent rings = scanner_axial_extent(scanner);
    const double radius_mm = fmax(system_support_radius_mm(&(struct system_options){
                                      .grid = image->grid, .fov_radius_mm = image->fov_radius_mm}),
                                  fmin(1.25 * fine_reach_mm, 0.95 * detector_radius_mm(scanner)));

    box_clip(&reach, radius_mm, fmax(-rings.low_mm, rings.high_mm) + image->grid.voxel_mm[2]);
    return (struct system_options){
        .grid = grid_over(&image->grid, &reach), .fov_radius_mm = radius_mm, .ranks = image->ranks};
}

static struct grid middle_of(const struct grid *wide)
{
    struct box_mm box =
        grid_reach(wide, 0, (struct stays){&(struct stay){.pose = pose_identity()}, 1});

    box_clip(&box, fine_reach_mm, INFINITY);
    return grid_over(wide, &box);
}

static struct fineness choose_fineness(const struct grid *middle)
{
    static const struct fineness choices[] = {{2, 4}, {2, 3}, {2, 2}, {1, 4}, {1, 2}, {1, 1}};
    const struct fineness *choice = choices;

    while (choice->along > 1 &&
           grid_voxels(middle) * choice->across * choice->across * choice->along > most_fine_values)
        choice++;
    return *choice;
}

/* The caller reads the image and destroys the sensitivity. */
static int project(const struct layout *layout, const struct system_options *where,
                   const struct sensitivity_options *options, struct sensitivity **out,
                   struct error *err)
{
    struct system *system = NULL;
    const bool failed =
        system_create(layout, where, &system, err) || sensitivity_create(system, options, out, err);

    system_destroy(system);
    return failed ? -1 : 0;
}

static int tabulate_wide(const struct layout *layout, const struct sensitivity_options *options,
                         struct scanner_field *field, struct error *err)
{
    const int64_t voxels = grid_voxels(&field->wide.grid);
    float *values = pool_alloc(&field->pool, voxels, sizeof *values, err);
    struct sensitivity *sensitivity = NULL;
    const bool failed = !values || project(layout, &field->wide, options, &sensitivity, err) ||
                        backend_copy(layout->backend, values, sensitivity_total(sensitivity),
                                     voxels, sizeof *values, err);

    field->values.wide = (struct sampled_image){field->wide.grid, values};
    sensitivity_destroy(sensitivity);
    return failed ? -1 : 0;
}

static int tabulate_fine(const struct layout *layout, const struct sensitivity_options *options,
                         struct scanner_field *field, struct error *err)
{
    const struct grid middle = middle_of(&field->wide.grid);
    const struct fineness fineness = choose_fineness(&middle);
    struct fill_fine_field_args args = {
        .thin = middle, .across = fineness.across, .along = fineness.along};
    struct system_options thin = field->wide;
    int rc = 0;

    args.thin.size[2] = (middle.size[2] - 1) * fineness.along + 1;
    args.thin.voxel_mm[2] /= (float)fineness.along;
    args.fine = args.thin;
    for (int axis = 0; axis < 2; axis++) {
        args.fine.size[axis] *= fineness.across;
        args.fine.voxel_mm[axis] /= (float)fineness.across;
    }
    args.table = pool_alloc(&field->pool, grid_voxels(&args.fine), sizeof *args.table, err);
    if (!args.table)
        return -1;
    field->values.fine = (struct sampled_image){args.fine, args.table};
    for (int n = 0; n < fineness.across * fineness.across && rc == 0; n++) {
        struct sensitivity *sensitivity = NULL;

        thin.grid = args.thin;
        for (int axis = 0; axis < 2; axis++) {
            args.shift[axis] = axis == 0 ? n / fineness.across : n % fineness.across;
            thin.grid.origin_mm[axis] = grid_position_mm(&args.fine, axis, args.shift[axis]);
        }
        rc = project(layout, &thin, options, &sensitivity, err);
        if (rc == 0) {
            args.values = sensitivity_total(sensitivity);
            rc = fill_fine_field_run(layout->backend, grid_voxels(&args.thin), &args, err);
        }
        sensitivity_destroy(sensitivity);
    }
    return rc;
}

int scanner_field_build(const struct system *system, const struct sensitivity_options *options,
                        struct stays stays, struct scanner_field *field, struct error *err)
{
    const struct layout *layout = system->layout;
    const struct grid *grid = &system->options.grid;

    field->pool.backend = system->backend;
    field->wide = widen(&system->options, &layout->scanner, grid_reach(grid, 1, stays));
    /* All the voxels around a point at that radius lie in the field of view. */
    field->values.radius_mm =
        (float)field->wide.fov_radius_mm - hypotf(grid->voxel_mm[0], grid->voxel_mm[1]);
    return tabulate_wide(layout, options, field, err) ? -1
                                                      : tabulate_fine(layout, options, field, err);
}

void scanner_field_release(struct scanner_field *field)
{
    pool_release(&field->pool);
    *field = (struct scanner_field){0};
}

int scanner_field_compare(const struct scanner_field *field, const struct layout *layout,
                          const struct sensitivity_options *options, float *ratio,
                          struct error *err)
{
    const struct sampled_image *wide = &field->values.wide;
    const int64_t voxels = grid_voxels(&wide->grid);
    struct sensitivity *sensitivity = NULL;
    double largest = 0;

    if (vector_max(layout->backend, voxels, wide->values, &largest, err) ||
        project(layout, &field->wide, options, &sensitivity, err))
        return -1;

    const struct divide_by_field_args args = {wide->grid.size[2], (float)(1e-4 * largest),
                                              wide->values, sensitivity_total(sensitivity), ratio};
    const int rc = divide_by_field_run(layout->backend, voxels / args.planes, &args, err);
    sensitivity_destroy(sensitivity);
    return rc;
}

void scanner_field_bytes(const struct system_options *image, const struct scanner *scanner,
                         int64_t *held_bytes, int64_t *passing_bytes)
{
    /* A turn of about 15 degrees about each axis, each way. */
    struct stay turns[8] = {0};

    for (int n = 0; n < COUNT_OF(turns); n++)
        turns[n].pose = pose_of_parameters(
            (double[]){0, 0, 0, n & 1 ? 0.25 : -0.25, n & 2 ? 0.25 : -0.25, n & 4 ? 0.25 : -0.25},
            NULL);

    const struct grid wide =
        widen(image, scanner, grid_reach(&image->grid, 1, (struct stays){turns, COUNT_OF(turns)}))
            .grid;
    const struct grid middle = middle_of(&wide);
    const struct fineness fineness = choose_fineness(&middle);
    const int64_t thin = grid_voxels(&middle) * fineness.along, bytes = sizeof(float);

    *held_bytes = (2 * grid_voxels(&wide) + thin * fineness.across * fineness.across) * bytes;
    /* An image, and the projector's own sums. */
    *passing_bytes = 4 * max_int64(thin, grid_voxels(&wide)) * bytes;
}
