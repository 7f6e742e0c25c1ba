#include "app/report/preview/preview.h"
#include "recon/study/display.h"
#include "tests/support/suite.h"

/* A trunk of 1, and 200 mL of 100 at the patient's right, front and head. */
static struct volume draw_body(struct fixture *f, int sign)
{
    struct volume volume = {
        {50, 40, 60}, 1, .affine = {{8 * sign}, {0, 8 * sign}, {0, 0, 8 * sign}}};

    volume.values = test_host(f, volume_voxels(&volume), sizeof(float));
    for (int64_t i = 0; i < volume_voxels(&volume); i++) {
        const int voxel[3] = {(int)(i % 50), (int)(i / 50 % 40), (int)(i / 2000)};
        const double r = 8 * sign * (voxel[0] - 24.5), a = 8 * sign * (voxel[1] - 19.5),
                     s = 8 * sign * (voxel[2] - 29.5);

        volume.values[i] = hypot(hypot(r - 60, a - 30), s - 100) < 36 ? 100
                           : hypot(r / 170, a / 110) < 1              ? 1
                                                                      : 0;
    }
    return volume;
}

static void a_hot_organ_saturates(void **state)
{
    const struct volume volume = draw_body(*state, 1);
    const struct preview_view view = preview_choose(&volume, NULL);

    assert_that(view.scale.black == 0 && view.scale.white == 5 && view.maximum == 100);
}

static void right_front_and_head_are_left_and_up_in_any_voxel_order(void **state)
{
    static const int planes[3][2] = {{0, 1}, {0, 2}, {1, 2}};
    struct fixture *f = *state;

    for (int n = 0; n < 6; n++) {
        const struct volume volume = draw_body(f, n < 3 ? 1 : -1);
        const struct preview_view view = preview_choose(&volume, NULL);
        struct slice slice;
        double count = 0, column = 0, row = 0;

        assert_ok(
            f, preview_cut(&volume, NULL, &view, planes[n % 3], true, &f->pool, &slice, &f->err));
        for (int y = 0; y < slice.height; y++)
            for (int x = 0; x < slice.width; x++)
                if (slice.values[y * slice.width + x] == 100) {
                    count++;
                    column += x - (slice.width - 1) / 2.0;
                    row += y - (slice.height - 1) / 2.0;
                }
        assert_near(8 * column / count, planes[n % 3][0] == 0 ? -60 : -30, 2);
        assert_near(8 * row / count, planes[n % 3][1] == 1 ? -30 : -100, 2);
    }
}

/* Rows that have a pixel in the colour of the sides' letters and the randoms. */
static int count_orange_rows(const struct picture *picture)
{
    const uint8_t *rgb = picture->pixels;
    int rows = 0;

    for (int y = 0; y < picture->height; y++) {
        bool found = false;

        for (int x = 0; x < picture->width; x++, rgb += 3)
            found |= rgb[0] > rgb[2] + 60;
        rows += found;
    }
    return rows;
}

static void frames_add_a_strip_and_the_count_rates(void **state)
{
    struct fixture *f = *state;
    struct result result = {.volume = draw_body(f, 1)};
    struct picture still, dynamic;
    int plane = 0;

    assert_ok(f, preview_draw(&result, &f->pool, &still, &plane, &f->err));
    assert_at_most(20, count_orange_rows(&still));
    result.volume.size[2] = 30;
    assert_ok(f, preview_draw(&result, &f->pool, &still, &plane, &f->err));
    result.volume.frames = 2;
    result.frames =
        json_loads("[{\"Start\": 0, \"Duration\": 5, \"Counts\": 9e4, \"Randoms\": 5e4},"
                   "{\"Start\": 5, \"Duration\": 50, \"Counts\": 9e5, \"Randoms\": 1e4}]",
                   0, NULL);

    const int status = preview_draw(&result, &f->pool, &dynamic, &plane, &f->err);
    json_decref(result.frames);
    assert_ok(f, status);
    assert_at_most(still.height + 250, dynamic.height);
    assert_at_most(count_orange_rows(&still) + 50, count_orange_rows(&dynamic));
}

static void flat_and_tiny_images_are_drawn(void **state)
{
    struct fixture *f = *state;

    for (int n = -1; n < 2; n++) {
        float value = (float)n;
        struct result result = {
            .volume = {{1, 1, 1}, 1, .affine = {{1}, {0, 1}, {0, 0, 900}}, .values = &value}};
        struct picture picture;

        assert_ok(f, preview_draw(&result, &f->pool, &picture, &(int){0}, &f->err));
        assert_at_most(picture.height, 800);
    }
}

SUITE(TEST(a_hot_organ_saturates), TEST(right_front_and_head_are_left_and_up_in_any_voxel_order),
      TEST(frames_add_a_strip_and_the_count_rates), TEST(flat_and_tiny_images_are_drawn))
