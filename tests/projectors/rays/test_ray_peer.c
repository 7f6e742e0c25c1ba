/* Against libparallelproj 1.10's CPU library, if PETRECON_TEST_PARALLELPROJ gives its path. */
#include "tests/bench/peer.h"
#include "tests/support/rays.h"

#include <stdlib.h>

enum {
    LINES = 1500
};

static struct peer *load_peer(struct fixture *f)
{
    const char *path = getenv("PETRECON_TEST_PARALLELPROJ");
    struct peer *peer = NULL;

    if (!path || !*path)
        skip();
    assert_ok(f, peer_create(f->cpu, path, &peer, &f->err));
    return peer;
}

/* Positive, with one value in `one_in` kept. Few values expose the tails of the TOF kernel. */
static float *thinned(struct fixture *f, int64_t count, int one_in)
{
    float *values = test_random(f, count, 21, 0, 1);
    const float *draws = test_random(f, count, 22, 0, (float)one_in);

    for (int64_t i = 0; i < count; i++)
        values[i] *= (float)(draws[i] <= 1);
    return values;
}

static void compare(struct fixture *f, struct peer *peer, const struct rays *rays, int one_in,
                    double tolerance)
{
    const struct grid grid = test_ray_grid();
    const int64_t voxels = grid_voxels(&grid), count = test_ray_values(rays);
    const float *image = thinned(f, voxels, one_in), *values = thinned(f, count, one_in);
    float *forward = test_host(f, count, sizeof(float)),
          *back = test_host(f, voxels, sizeof(float));

    assert_ok(f, peer_set_lines(peer, &grid, rays, &f->err));
    peer_forward(peer, image, forward, 0);
    peer_back(peer, values, back, 0);

    const double forward_error =
        test_relative_l2(test_forward_rays(f, f->backend, &grid, rays, image), forward, count);
    const double back_error =
        test_relative_l2(test_back_rays(f, f->backend, &grid, rays, values), back, voxels);
    assert_at_most(forward_error, tolerance);
    assert_at_most(back_error, tolerance);
}

static void compare_at_cut_offs(struct fixture *f, enum test_ray_kind kind, double tolerance)
{
    const float cut_offs[] = {2, 3, 3.5f, 5};
    const int variants = kind == TEST_NON_TOF ? 1 : 2 * COUNT_OF(cut_offs);
    struct peer *peer = load_peer(f);

    for (int n = 0; n < variants; n++) {
        struct rays rays = test_random_rays(f, LINES, kind, n % 2);
        rays.rule = RAY_RULE_PARALLELPROJ_1;
        rays.tof.sigmas = cut_offs[n / 2];
        compare(f, peer, &rays, 1, tolerance);
        compare(f, peer, &rays, 200, tolerance);
        /* The bins now end within the image, and an offset may exceed the kernel's width. */
        rays.tof.bins = kind == TEST_NON_TOF ? 0 : 3;
        rays.offset_mm = -30;
        compare(f, peer, &rays, 1, tolerance);
        compare(f, peer, &rays, 200, tolerance);
    }
    peer_destroy(peer);
}

static void lines_agree_under_its_rule(void **state)
{
    compare_at_cut_offs(*state, TEST_NON_TOF, 1e-4);
}

static void tof_sinograms_agree_under_its_rule(void **state)
{
    compare_at_cut_offs(*state, TEST_TOF_SINOGRAM, 3e-3);
}

static void tof_events_agree_under_its_rule(void **state)
{
    compare_at_cut_offs(*state, TEST_TOF_EVENTS, 3e-3);
}

/* The rules then differ in nothing that weighs. */
static void the_default_rule_agrees_for_long_lines_and_wide_cut_offs(void **state)
{
    struct fixture *f = *state;
    struct peer *peer = load_peer(f);

    for (int kind = 0; kind < TEST_RAY_KINDS; kind++) {
        struct rays rays = test_random_rays(f, LINES, kind, true);
        float *ends_mm = test_host(f, LINES, sizeof(float[2][3]));
        for (int i = 0; i < 3 * LINES; i++) {
            const int line = i - i % 3;
            const float *a = rays.first_mm + line, *b = rays.second_mm + line;
            const float length_mm = hypotf(hypotf(a[0] - b[0], a[1] - b[1]), a[2] - b[2]);
            const float beyond_mm = 200 * (a[i % 3] - b[i % 3]) / length_mm;
            ends_mm[i] = a[i % 3] + beyond_mm;
            ends_mm[3 * LINES + i] = b[i % 3] - beyond_mm;
        }
        rays.first_mm = ends_mm;
        rays.second_mm = ends_mm + (ptrdiff_t)3 * LINES;
        rays.tof.sigmas = 6;
        compare(f, peer, &rays, 1, 1e-4);
        compare(f, peer, &rays, 200, 1e-4);
    }
    peer_destroy(peer);
}

BACKEND_SUITE(TEST(lines_agree_under_its_rule), TEST(tof_sinograms_agree_under_its_rule),
              TEST(tof_events_agree_under_its_rule),
              TEST(the_default_rule_agrees_for_long_lines_and_wide_cut_offs))
