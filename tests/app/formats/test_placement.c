#include "app/formats/format.h"
#include "app/formats/volume.h"
#include "core/placement.h"
#include "tests/app/formats/samples.h"

/* Off centre, and longer than a tile on two axes. */
static const struct grid grid = {{19, 4, 17}, {2, 3, 4}, {-11, 5, -40}};

/* What R, A and S are for a point of the scanner, by position. */
static const double ras_of_scanner[][3] = {
    [POSITION_UNKNOWN] = {-1, -1, -1}, [POSITION_HFS] = {-1, -1, -1}, [POSITION_HFP] = {1, 1, -1},
    [POSITION_FFS] = {1, -1, 1},       [POSITION_FFP] = {-1, 1, 1},
};

static void assert_grid(const struct grid *actual, const struct grid *expected)
{
    for (int axis = 0; axis < 3; axis++) {
        assert_int_equal(actual->size[axis], expected->size[axis]);
        assert_near(actual->voxel_mm[axis], expected->voxel_mm[axis], 1e-6);
        assert_near(actual->origin_mm[axis], expected->origin_mm[axis], 1e-4);
    }
}

static double world_mm(const double affine[3][4], int row, const int index[3])
{
    const double *m = affine[row];

    return m[0] * index[0] + m[1] * index[1] + m[2] * index[2] + m[3];
}

/* Gives every voxel the value that `image` has at the same place in the patient. */
static void sample_image(const struct placement *placement, const float *image,
                         const struct volume *volume, float *values)
{
    const int *size = volume->size;

    for (int i = 0; i < volume_voxels(volume); i++) {
        const int index[3] = {i % size[0], i / size[0] % size[1], i / size[0] / size[1]};
        int voxel[3];

        for (int axis = 0; axis < 3; axis++) {
            const double mm =
                ras_of_scanner[placement->position][axis] *
                (world_mm(volume->affine, axis, index) - placement->scanner_centre_mm[axis]);

            voxel[axis] = (int)lround((mm - grid.origin_mm[axis]) / grid.voxel_mm[axis]);
            assert_near(grid_position_mm(&grid, axis, voxel[axis]), mm, 1e-4);
            assert_that(voxel[axis] >= 0 && voxel[axis] < grid.size[axis]);
        }
        values[i] = image[grid_index(&grid, voxel[0], voxel[1], voxel[2])];
    }
}

/* One of the 48 ways to store a volume. */
static struct volume shuffle_axes(const struct volume *plain, int way)
{
    struct volume volume = *plain;

    for (int column = 0; column < 3; column++) {
        const int source = (way / 16 + (way & 8 ? 3 - column : column)) % 3;
        const bool flipped = way >> column & 1;

        volume.size[column] = plain->size[source];
        for (int row = 0; row < 3; row++) {
            volume.affine[row][column] = plain->affine[row][source] * (flipped ? -1 : 1);
            volume.affine[row][3] +=
                flipped * plain->affine[row][source] * (plain->size[source] - 1);
        }
    }
    return volume;
}

static void every_axis_order_and_position_gives_one_image(void **state)
{
    struct fixture *f = *state;
    const int64_t voxels = grid_voxels(&grid);
    const float *image = test_random(f, voxels, 1, 0, 1);
    float *values = test_host(f, 2 * voxels, sizeof *values);
    float *result = test_host(f, voxels, sizeof *result);

    for (enum patient_position position = POSITION_UNKNOWN; position <= POSITION_FFP; position++) {
        const struct placement placement = {position, {100, -50, 900}, 0, false};
        struct volume plain = placement_describe(&placement, &grid, 2);

        plain.values = values;
        placement_from_image(image, &plain, 1);
        sample_image(&placement, image, &plain, result);
        assert_memory_equal(values + voxels, result, (size_t)voxels * sizeof *result);

        for (int way = 0; way < 48; way++) {
            const struct volume volume = shuffle_axes(&plain, way);
            const struct placed_volume placed = placement_locate(&placement, &volume, false);

            sample_image(&placement, image, &volume, values + voxels);
            assert_that(!placed.oblique);
            assert_grid(&placed.grid, &grid);
            placement_to_image(&placed, &volume, 1, result);
            assert_memory_equal(result, image, (size_t)voxels * sizeof *result);
        }
    }
}

static void oblique_volumes_keep_their_affine(void **state)
{
    const struct placement placement = {POSITION_HFS, {1, 2, 3}, 0, false};
    const struct volume volume = {
        .size = {11, 21, 31},
        .affine = {{0.2, -2, 0, 50}, {3, 0.1, 0, -20}, {0, 0, 4, 10}},
    };
    const struct placed_volume placed = placement_locate(&placement, &volume, false);
    const struct placed_volume centred = placement_locate(&placement, &volume, true);
    const int stored[3] = {2, 5, 7}, voxel[3] = {5, 10 - 2, 30 - 7}, middle[3] = {10, 5, 15};

    (void)state;
    assert_that(placed.oblique);
    for (int axis = 0; axis < 3; axis++) {
        assert_near(world_mm(placed.to_scanner_mm, axis, voxel),
                    placement.scanner_centre_mm[axis] - world_mm(volume.affine, axis, stored),
                    1e-9);
        assert_near(world_mm(centred.to_scanner_mm, axis, middle),
                    axis == 2 ? 0 : world_mm(placed.to_scanner_mm, axis, middle), 1e-9);
    }
}

static float *read_image(struct fixture *f, const char *path, bool align_centre, struct grid *out)
{
    struct volume volume;

    assert_ok(f, volume_read(path, &volume, &f->err));
    const struct placed_volume placed =
        placement_locate(&(struct placement){0}, &volume, align_centre);
    float *image = test_host(f, grid_voxels(&placed.grid), sizeof *image);
    placement_to_image(&placed, &volume, volume.frames - 1, image);
    volume_release(&volume);
    *out = placed.grid;
    return image;
}

static void stirs_two_formats_agree(void **state)
{
    struct fixture *f = *state;
    const char *stem = test_data_path(f, "stir-reference/synthetic/span3-mash2/phantom");
    /* The axis runs through voxel 20 of 40. */
    const struct grid expected = {{40, 40, 15}, {5, 5, 2.5f}, {-100, -100, -17.5f}};
    struct grid found;

    const float *interfile = read_image(f, test_format(f, "%s.hv", stem), false, &found);
    assert_grid(&found, &expected);
    const float *nifti = read_image(f, test_format(f, "%s.nii.gz", stem), true, &found);
    assert_grid(&found, &expected);
    assert_memory_equal(interfile, nifti, (size_t)grid_voxels(&expected) * sizeof *nifti);

    read_image(f, test_data_path(f, "mmr-nema-norm-mumap/mu_map.hv"), false, &found);
    assert_near(found.origin_mm[0], -28 * 13.0391, 1e-4);
    assert_near(found.origin_mm[2], -63 * 2.03125, 1e-4);
}

/* As STIR saves an image of a patient who lies feet first and prone. */
static const char *save_interfile(struct fixture *f, const float *image)
{
    struct volume volume = placement_describe(NULL, &grid, 1);
    const char *header = "!INTERFILE :=\nname of data file := an image.v\n"
                         "imagedata byte order := LITTLEENDIAN\n!number format := float\n"
                         "!number of bytes per pixel := 4\n"
                         "patient orientation := feet_in\npatient rotation := prone\n";

    volume.values = test_host(f, grid_voxels(&grid), sizeof *image);
    placement_from_image(image, &volume, 0);
    test_write_file(f, "an image.v", volume.values, (size_t)grid_voxels(&grid) * sizeof *image);
    for (int axis = 0; axis < 3; axis++) {
        const double voxel_mm = grid.voxel_mm[axis];
        const double zero_mm = axis == 2 ? -(grid.size[2] - 1) * voxel_mm / 2 : 0;

        header = test_format(f,
                             "%s!matrix size [%d] := %d\nscaling factor (mm/pixel) [%d] := %.9g\n"
                             "first pixel offset (mm) [%d] := %.9g\n",
                             header, axis + 1, grid.size[axis], axis + 1, voxel_mm, axis + 1,
                             grid.origin_mm[axis] - zero_mm);
    }
    return sample_text(f, "an image.hv", header);
}

static void interfile_images_are_read_back(void **state)
{
    struct fixture *f = *state;
    const float *image = test_random(f, grid_voxels(&grid), 2, -1, 1);
    const char *path = save_interfile(f, image);
    struct volume volume;
    struct grid found;

    assert_memory_equal(read_image(f, path, false, &found), image,
                        (size_t)grid_voxels(&grid) * sizeof *image);
    assert_grid(&found, &grid);
    assert_ok(f, volume_probe(path, &volume, &f->err));
    assert_int_equal(volume.position, POSITION_FFP);
    assert_string_equal(dataset_open(path, CONTENT_VOLUME, &f->pool, &f->err)->files->next->path,
                        test_scratch_path(f, "an image.v"));
}

static void interfile_frames_have_their_own_scale(void **state)
{
    static const char header[] =
        "!INTERFILE :=\nname of data file := v.v\nimagedata byte order := BIGENDIAN\n"
        "number format := signed integer\nnumber of bytes per pixel := 2\n"
        "matrix size [1] := 2\nmatrix size [2] := 1\nmatrix size [3] := 1\n"
        "scaling factor (mm/pixel) [1] := 2\nscaling factor (mm/pixel) [2] := 3\n"
        "scaling factor (mm/pixel) [3] := 4\nnumber of time frames := 2\n"
        "image scaling factor [2] := 0.5\ndata offset in bytes [2] := 5\n";
    static const char *const faults[][3] = {
        {"[2] := 5", "[2] := 6", "v.v is truncated"},
        {"size [1] := 2", "size [1] := 2000000000", "v.v is truncated"},
        {"[3] := 4", "[3] := 0", "not positive"},
        {"scaling factor (", "scale factor (", "Siemens image header"},
    };
    struct fixture *f = *state;
    struct volume volume;
    struct grid found;

    test_write_file(f, "v.v", "\0\1\0\2-\1\0\xff\xfd", 9);
    const float *image = read_image(f, sample_text(f, "v.hv", header), false, &found);
    assert_that(image[0] == 128 && image[1] == -1.5f);
    assert_grid(&found, &(struct grid){{2, 1, 1}, {2, 3, 4}, {-2, 0, 0}});
    for (int n = 0; n < COUNT_OF(faults); n++) {
        const char *path =
            sample_text(f, "v.hv", sample_edit(f, header, faults[n][0], faults[n][1]));
        assert_refused(f, volume_read(path, &volume, &f->err), faults[n][2]);
    }
}

SUITE(TEST(every_axis_order_and_position_gives_one_image), TEST(oblique_volumes_keep_their_affine),
      TEST(stirs_two_formats_agree), TEST(interfile_images_are_read_back),
      TEST(interfile_frames_have_their_own_scale))
