#include "app/simulate/ct_scan.h"

#include "app/files/path.h"
#include "app/formats/nifti/nifti.h"
#include "core/pool.h"
#include "projectors/ct/forward.h"
#include "recon/corrections/hounsfield.h"

#define WATER_PER_MM 0.02
#define MAGNIFICATION 1.5

struct ct_machine {
    struct ct_geometry geometry;
    struct ct_orbit orbit;
};

/* A full turn that sees the grid's whole cylinder, with pixels as fine as its voxels. */
static struct ct_machine machine_for(const struct grid *grid)
{
    double half_mm[3] = {0};

    for (int axis = 0; axis < 3; axis++)
        half_mm[axis] = fmaxf(-grid_position_mm(grid, axis, -1),
                              grid_position_mm(grid, axis, grid->size[axis]));
    const double radius_mm = fmax(half_mm[0], half_mm[1]), source_mm = ceil(5 * radius_mm);
    const double pitch_mm = fminf(grid->voxel_mm[0], grid->voxel_mm[1]);
    const int columns = (int)ceil(2 * source_mm * tan(asin(radius_mm / source_mm)) / pitch_mm);
    const int rows =
        (int)ceil(2 * half_mm[2] * source_mm / (source_mm - radius_mm) / grid->voxel_mm[2]);

    return (struct ct_machine){
        {CT_BEAM_CONE, columns, rows, columns * 3 / 2, NULL},
        {{MAGNIFICATION * pitch_mm, MAGNIFICATION * grid->voxel_mm[2]},
         0.5 * (columns - 1),
         0.5 * (rows - 1),
         source_mm,
         MAGNIFICATION * source_mm},
    };
}

/* The CT's x, y and z are the patient's R, A and S. Returns a device image in 1/mm. */
static float *upload_in_patient(const struct ct_simulation *simulation, struct pool *pool,
                                struct grid *grid, struct error *err)
{
    const int64_t voxels = grid_voxels(simulation->grid);
    struct volume volume = placement_describe(simulation->placement, simulation->grid, 1);
    const struct placed_volume placed = placement_locate(NULL, &volume, false);
    float *image = pool_host(pool, voxels, sizeof *image, err);

    volume.values = pool_host(pool, voxels, sizeof *volume.values, err);
    if (pool->failed)
        return NULL;
    placement_from_image(simulation->mu_per_cm, &volume, 0);
    placement_to_image(&placed, &volume, 0, image);
    for (int64_t i = 0; i < voxels; i++)
        image[i] = (float)(WATER_PER_MM * (1 + hounsfield_of_mu_per_cm(image[i]) / 1000));
    *grid = placed.grid;
    return pool_upload(pool, image, voxels, sizeof *image, err);
}

static int write_config(const struct ct_simulation *simulation, const struct ct_orbit *orbit,
                        struct outputs *outputs, struct error *err)
{
    FILE *stream = outputs_stream(outputs, simulation->config_path, err);

    if (!stream)
        return -1;
    fprintf(stream,
            "# The simulated CT scan, reconstructed in HU.\n"
            "ct = {\n    beam = \"cone\";\n    projections = \"%s\";\n    arc_deg = 360;\n"
            "    pixel_mm = (%.8g, %.8g);\n    source_axis_mm = %.8g;\n"
            "    source_detector_mm = %.8g;\n    water_per_mm = %g;\n};\n"
            "output = { image = \"ct-image.nii\"; };\n",
            path_name(simulation->projections_path), orbit->pixel_mm[0], orbit->pixel_mm[1],
            orbit->source_axis_mm, orbit->source_detector_mm, WATER_PER_MM);
    return 0;
}

static int scan(const struct ct_simulation *simulation, struct pool *pool, struct outputs *outputs,
                struct error *err)
{
    struct grid grid;
    const float *image = upload_in_patient(simulation, pool, &grid, err);

    if (!image)
        return -1;
    struct ct_machine machine = machine_for(&grid);
    struct ct_geometry *geometry = &machine.geometry;
    struct volume stack = {.size = {geometry->columns, geometry->rows, geometry->view_count},
                           .frames = 1,
                           .affine = {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}};
    struct ct_view *views = pool_host(pool, geometry->view_count, sizeof *views, err);

    for (int n = 0; views && n < geometry->view_count; n++)
        views[n] = ct_orbit_view(geometry, &machine.orbit, 2 * M_PI * n / geometry->view_count);
    geometry->views = pool_upload(pool, views, geometry->view_count, sizeof *views, err);
    stack.values = pool_host(pool, volume_voxels(&stack), sizeof(float), err);
    float *projections = pool_alloc(pool, volume_voxels(&stack), sizeof(float), err);
    if (pool->failed || ct_forward(pool->backend, geometry, &grid, image, projections, err) ||
        backend_download(pool->backend, stack.values, projections, volume_voxels(&stack),
                         sizeof(float), err) ||
        nifti_write(outputs, simulation->projections_path, &stack, err))
        return -1;
    return write_config(simulation, &machine.orbit, outputs, err);
}

int ct_simulate(struct backend *backend, const struct ct_simulation *simulation,
                struct outputs *outputs, struct error *err)
{
    struct pool pool = {.backend = backend};
    const int rc = scan(simulation, &pool, outputs, err);

    pool_release(&pool);
    return rc;
}
