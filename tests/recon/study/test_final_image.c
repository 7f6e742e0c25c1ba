#include "core/placement.h"
#include "recon/study/final_image.h"
#include "tests/support/suite.h"

/* Under a tight memory limit the host does the same work, and the image must not change. */
static void the_device_stores_a_frame_as_the_host_does(void **state)
{
    struct fixture *f = *state;
    const struct grid support = {{13, 10, 23}, {2, 3, 4}, {-12, -15, -40}};
    const struct system_options image = {.grid = {{9, 7, 19}, {2, 3, 4}, {-6, -12, -32}},
                                         .fov_radius_mm = 9};
    const struct inset inset = {&image, &support};
    const int64_t voxels = grid_voxels(&image.grid);
    const float *whole =
        test_upload(f, test_random(f, grid_voxels(&support), 1, 1, 2), grid_voxels(&support));
    float *cropped = test_host(f, grid_voxels(&support), sizeof *cropped);

    for (int n = 0; n < 8; n++) {
        const bool masks = n & 1;
        const double fwhm_mm[3] = {n & 2 ? 5 : 0, 0, n & 2 ? 9 : 0};
        const struct placement placement = {.position = n & 4 ? POSITION_HFDR : POSITION_FFS};
        struct volume frame = placement_describe(&placement, &image.grid, 1), expected = frame;

        frame.values = test_random(f, voxels, 2, -2, -1);
        expected.values = test_host(f, voxels, sizeof(float));
        assert_ok(f, postfilter_download(f->backend, &support, fwhm_mm, whole, cropped, &f->err));
        inset_crop(inset, masks, cropped, cropped);
        placement_from_image(cropped, &expected, 0);
        assert_ok(f, frame_download(f->backend, inset, masks, fwhm_mm, whole, &frame, &f->err));
        assert_memory_equal(frame.values, expected.values, (size_t)voxels * sizeof(float));
    }
}

BACKEND_SUITE(TEST(the_device_stores_a_frame_as_the_host_does))
