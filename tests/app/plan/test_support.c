/* An image or a map that is smaller than the patient. */
#include "tests/support/diagnostics.h"
#include "tests/support/job.h"

/* The middle of a volume, with `size` voxels. */
static struct volume middle_of(struct fixture *f, struct volume whole, const int size[3])
{
    struct volume part = whole;
    int first[3];

    for (int axis = 0; axis < 3; axis++) {
        first[axis] = (whole.size[axis] - size[axis]) / 2;
        part.size[axis] = size[axis];
        part.affine[axis][3] += first[axis] * whole.affine[axis][axis];
    }

    float *to = part.values = test_host(f, volume_voxels(&part) * part.frames, sizeof *to);
    for (int frame = 0; frame < part.frames; frame++)
        for (int z = first[2]; z < first[2] + size[2]; z++)
            for (int y = first[1]; y < first[1] + size[1]; y++)
                for (int x = first[0]; x < first[0] + size[0]; x++)
                    *to++ = whole.values[((frame * whole.size[2] + z) * whole.size[1] + y) *
                                             whole.size[0] +
                                         x];
    return part;
}

static struct volume image_with(struct fixture *f, const char *setting)
{
    test_run_with(f, setting);
    return test_volume(f, "out/b.nii");
}

static double difference(struct fixture *f, struct volume part, struct volume whole)
{
    return test_relative_l2(part.values, middle_of(f, whole, part.size).values,
                            volume_voxels(&part) * part.frames);
}

static double error_of_small_image(struct fixture *f, const char *setting)
{
    const struct volume whole = image_with(f, setting);

    return difference(f, image_with(f, test_format(f, "%s --set image.size=11,9,3", setting)),
                      whole);
}

static void a_small_image_has_the_values_of_the_full_one(void **state)
{
    struct fixture *f = *state;
    const char *const settings[] = {
        "tof.bins=0", "output.filter_fwhm_mm=12 --set projector.psf_fwhm_mm=8",
        "recon.algorithm=osl --set 'prior={potential=rdp; strength=1; kappa=auto;}'",
        "recon.algorithm=svrg --set 'prior={potential=quadratic; strength=1; "
        "bowsher={image=\"scan/truth.nii.gz\";}}'"};

    test_simulate_tiny(f, "");
    /* The full image has a little activity in the air, which the support leaves out. */
    for (int n = 0; n < COUNT_OF(settings); n++)
        assert_at_most(error_of_small_image(f, settings[n]), 0.02);
    assert_that(error_of_small_image(f, "tof.bins=0 --set image.support=grid") > 0.5);
}

static void so_has_one_of_beds_and_frames_in_list_mode(void **state)
{
    struct fixture *f = *state;

    test_simulate_tiny(f, "--set simulate.format=events --set simulate.bed_offsets_mm=0,20 --set "
                          "simulate.counts=6e4");
    assert_at_most(error_of_small_image(f,
                                        "output.filter_fwhm_mm=12 --set recon.iterations=1 --set "
                                        "frames.durations_s=20,40 --set metrics.reference="),
                   0.02);
}

static void a_small_start_or_field_of_view_holds_nothing_at_zero(void **state)
{
    struct fixture *f = *state;

    test_simulate_tiny(f, "--set tof.bins=0");

    const struct volume whole = image_with(f, "recon.iterations=3");
    struct volume flat = middle_of(f, test_volume(f, "out/b.nii"), (int[]){11, 9, 3});
    for (int64_t i = 0; i < volume_voxels(&flat); i++)
        flat.values[i] = 5000;
    test_write_volume(f, "flat.nii", &flat);
    assert_at_most(
        difference(f, image_with(f, "image.initial=flat.nii --set image.size=11,9,3"), whole),
        0.05);

    const struct volume disc = image_with(f, "image.fov_radius_mm=70");
    assert_at_most(difference(f, middle_of(f, disc, flat.size), whole), 0.02);
    assert_that(middle_of(f, disc, (int[]){21, 1, 1}).values[0] == 0);
}

static void only_an_image_that_cuts_the_patient_costs_more(void **state)
{
    struct fixture *f = *state;

    test_simulate_tiny(f, "");
    assert_int_equal(job_count(test_succeed(f, "run a.cfg --set image.size=29,27,7"), "support:"),
                     0);
    assert_contains(test_run_with(f, "image.size=11,9,3"), "support:");
    assert_contains(test_run_with(f, "image.support=field"), "support:");
    assert_int_equal(
        job_count(test_run_with(f, "image.size=11,9,3 --set recon.algorithm=fbp"), "support:"), 0);
    test_refuse(f, "run a.cfg --dry-run --set image.voxel_mm=0.05", "image.support");
}

static void a_map_that_ends_in_the_body_is_carried_on(void **state)
{
    struct fixture *f = *state;

    test_simulate_tiny(f, "--set tof.bins=0 --set scanner.rings=8 --set image.size=33,31,15 --set "
                          "simulate.counts=1e6");

    const struct volume right = image_with(f, "recon.iterations=3"),
                        map = test_volume(f, "scan/mu.nii.gz");
    const struct volume cut = middle_of(f, map, (int[]){33, 31, 7}),
                        narrow = middle_of(f, map, (int[]){17, 31, 15});
    test_write_volume(f, "cut.nii", &cut);
    test_write_volume(f, "narrow.nii", &narrow);
    for (int64_t i = 0; i < 4 * volume_voxels(&map) / 15; i++)
        map.values[i] = 0;
    test_write_volume(f, "padded.nii", &map);

    assert_at_most(difference(f, image_with(f, "data.mu_map=cut.nii"), right), 1e-4);
    assert_at_most(difference(f, image_with(f, "data.mu_map=padded.nii"), right), 1e-4);
    assert_diagnostic(test_run_with(f, "data.mu_map=cut.nii --set data.mu_map_ends=air"),
                      "map-short");
    assert_that(difference(f, test_volume(f, "out/b.nii"), right) > 0.2);
    test_refuse(f, "run a.cfg --dry-run --set data.mu_map=narrow.nii", "data.mu_map_ends");
    test_run_with(f, "data.mu_map=narrow.nii --set data.mu_map_ends=repeat");
}

static void a_map_in_two_stations_is_taken_as_it_is(void **state)
{
    struct fixture *f = *state;

    test_simulate_tiny(f, "--set tof.bins=0");

    const struct volume right = image_with(f, "recon.iterations=3");
    for (int half = 0; half < 2; half++) {
        const struct volume map = test_volume(f, "scan/mu.nii.gz");

        for (int64_t i = 0; i < volume_voxels(&map); i++)
            map.values[i] *= (float)((i / (volume_voxels(&map) / 7) < 4) == half);
        test_write_volume(f, test_format(f, "half%d.nii", half), &map);
    }
    assert_at_most(difference(f, image_with(f, "data.mu_map=half1.nii,half0.nii"), right), 1e-4);
}

static void a_map_that_misses_a_side_of_the_body_is_refused(void **state)
{
    struct fixture *f = *state;

    test_simulate_tiny(f, "--set tof.bins=0");

    struct volume map = test_volume(f, "scan/mu.nii.gz");
    map.affine[1][3] += 60;
    test_write_volume(f, "moved.nii", &map);
    map.affine[1][3] -= 60;

    struct volume small = map;
    for (int n = 0; n < 8; n++)
        small.affine[n / 4][n % 4] *= 0.83;
    test_write_volume(f, "small.nii", &small);
    test_refuse(f, "run a.cfg --dry-run --set data.mu_map=small.nii", "on every side");
    for (int64_t i = 0; i < volume_voxels(&map); i++)
        map.values[i] *= (float)(i % 33 > 9 && i % 33 < 23);
    test_write_volume(f, "padded.nii", &map);
    test_refuse(f, "run a.cfg --dry-run --set data.mu_map=moved.nii", "beside the activity");
    test_refuse(f, "run a.cfg --dry-run --set data.mu_map=padded.nii", "at a side");
    test_succeed(f,
                 "run a.cfg --dry-run --set data.mu_map=moved.nii --set data.mu_map_ends=repeat");
}

static void so_is_one_with_a_round_cut_unless_another_holds_the_rest(void **state)
{
    struct fixture *f = *state;

    test_simulate_tiny(f, "--set tof.bins=0");
    for (int outer = 0; outer < 2; outer++) {
        const struct volume map = test_volume(f, "scan/mu.nii.gz");

        for (int64_t i = 0; i < volume_voxels(&map); i++)
            map.values[i] *=
                (float)((hypot((double)(i % 33 - 16), (double)(i / 33 % 31 - 15)) > 7.2) == outer);
        test_write_volume(f, outer ? "rest.nii" : "round.nii", &map);
    }
    test_refuse(f, "run a.cfg --dry-run --set data.mu_map=round.nii", "at a side");
    test_succeed(f, "run a.cfg --dry-run --set data.mu_map=round.nii,rest.nii");
}

static void a_map_that_ends_with_the_phantom_is_not(void **state)
{
    struct fixture *f = *state;

    test_simulate_tiny(f, "--set tof.bins=0 --set scanner.rings=8 --set image.size=33,31,7 --set "
                          "simulate.counts=1e6");
    assert_no_diagnostic(test_run_with(f, "image.size=33,31,15"), "map-carried-on");
    assert_diagnostic(test_run_with(f, "data.mu_map_ends=repeat"), "map-carried-on");

    /* The end of this one fills a part of a thick slice. */
    test_simulate_tiny(
        f, "--force --set tof.bins=0 --set scanner.rings=16 --set image.size=33,31,8 --set "
           "image.voxel_mm=8,8.5,20 --set simulate.length_mm=100 --set simulate.counts=1e6");
    assert_no_diagnostic(test_succeed(f, "run a.cfg --dry-run --force 1>&2"), "map-carried-on");
}

static void an_image_far_beyond_its_map_is_refused(void **state)
{
    struct fixture *f = *state;

    test_simulate_tiny(
        f, "--set tof.bins=0 --set scanner.ring_pitch_mm=24 --set scanner.rings=8 "
           "--set image.size=33,31,15 --set image.voxel_mm=8,8,12 --set simulate.length_mm=200");

    const struct volume cut = middle_of(f, test_volume(f, "scan/mu.nii.gz"), (int[]){33, 31, 3});
    test_write_volume(f, "cut.nii", &cut);
    test_refuse(f, "run a.cfg --dry-run --set data.mu_map=cut.nii", "data.mu_map_ends");
    assert_diagnostic(test_run_with(f, "data.mu_map=cut.nii --set image.size=33,31,5"),
                      "map-carried-on");
}

static void a_misplaced_map_is_refused_with_a_cure_that_works(void **state)
{
    struct fixture *f = *state;

    test_simulate_tiny(f, "--set tof.bins=0");

    const struct volume right = image_with(f, "recon.iterations=3");
    struct volume map = test_volume(f, "scan/mu.nii.gz");
    map.affine[2][3] = 0;
    test_write_volume(f, "half.nii", &map);
    map.affine[0][3] = map.affine[1][3] = 0;
    test_write_volume(f, "corner.nii", &map);
    map.affine[2][3] = 850;
    test_write_volume(f, "far.nii", &map);

    test_refuse(f, "run a.cfg --dry-run --set data.mu_map=far.nii", "scanner_centre");
    test_refuse(f,
                "run a.cfg --dry-run --set prior.potential=rdp --set prior.strength=1 --set "
                "recon.algorithm=osl --set prior.kappa=far.nii",
                "wholly outside");
    test_refuse(f, "run a.cfg --dry-run --set data.mu_map=half.nii", "\"centre\"");
    test_refuse(f, "run a.cfg --dry-run --set data.mu_map=corner.nii", "\"centre-xyz\"");
    assert_at_most(
        difference(f, image_with(f, "'data.mu_map={file=\"corner.nii\"; align=\"centre-xyz\";}'"),
                   right),
        1e-4);
}

SUITE(TEST(a_small_image_has_the_values_of_the_full_one),
      TEST(so_has_one_of_beds_and_frames_in_list_mode),
      TEST(a_small_start_or_field_of_view_holds_nothing_at_zero),
      TEST(only_an_image_that_cuts_the_patient_costs_more),
      TEST(a_map_that_ends_in_the_body_is_carried_on),
      TEST(a_map_in_two_stations_is_taken_as_it_is),
      TEST(a_map_that_misses_a_side_of_the_body_is_refused),
      TEST(so_is_one_with_a_round_cut_unless_another_holds_the_rest),
      TEST(a_map_that_ends_with_the_phantom_is_not), TEST(an_image_far_beyond_its_map_is_refused),
      TEST(a_misplaced_map_is_refused_with_a_cure_that_works))
