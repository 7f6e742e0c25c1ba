/* The frames of one process wait in memory, and give what frames from checkpoints give. */
#include "app/files/file.h"
#include "core/clock.h"
#include "tests/support/job.h"

#include <jansson.h>
#include <signal.h>

static const char *const frames = "run a.cfg --force --set frames.durations_s=10,20,5,15";

static void no_file_is_written_for_a_frame(void **state)
{
    struct fixture *f = *state;

    job_write_study(f, "--set simulate.format=events");

    const struct job job = job_halt_at(f, frames, "b.nii");
    const int listed = test_shell(f, "ls out/*.checkpoint").status;
    assert_that(kill(job.pid, SIGCONT) == 0);
    assert_int_equal(job_finish(f, job).status, 0);
    assert_int_not_equal(listed, 0);
    job_assert_tidy(f);
}

/* A plain file is written frame by frame, so nothing may change a frame afterwards. */
static void all_ways_to_a_result_give_the_same_bits(void **state)
{
    static const char *const units[] = {
        "",
        "--set study.injection_start_s=-60 --set output.suv=true --set output.filter_fwhm_mm=20"};
    struct fixture *f = *state;

    job_write_study(f, "--set simulate.format=events --set study.isotope=F-18 "
                       "--set study.injected_mbq=100 --set study.weight_kg=70");
    for (int n = 0; n < COUNT_OF(units); n++) {
        const char *command = test_format(f, "%s %s", frames, units[n]);

        test_succeed(f, command);
        test_succeed(f, test_format(f, "%s --set output.image=packed.nii.gz", command));
        job_assert_same_image(f, "out/b.nii", "packed.nii.gz");
        for (int shard = 0; shard < 2; shard++)
            test_succeed(
                f, test_format(f, "%s --set output.image=shared.nii --shard %d/2", command, shard));
        job_assert_same_image(f, "out/b.nii", "shared.nii");
    }
}

/* The second frame has no end in sight, and the log shows when it has begun. */
static void a_signal_saves_the_frames_that_wait(void **state)
{
    struct fixture *f = *state;

    job_write_study(f, "--set simulate.format=events");

    const struct job job =
        job_start(f, "", "run a.cfg --set frames.durations_s=0.01,59 --set recon.iterations=1500");
    assert_int_equal(
        test_shell(f, test_format(f,
                                  "timeout 100 sh -c \"until grep -q 'frame 2 of' '%s'; do "
                                  "sleep 0.005; done\"",
                                  job.log))
            .status,
        0);
    assert_false(file_exists(test_scratch_path(f, "out/b.part-1.checkpoint")));
    assert_that(kill(job.pid, SIGTERM) == 0);
    assert_int_equal(job_finish(f, job).status, 1);
    assert_int_equal(test_shell(f, "grep -q Finished out/b.part-1.checkpoint").status, 0);
    assert_int_not_equal(test_shell(f, "ls out/.petrecon-*").status, 0);
}

static void the_stages_cover_the_run_once(void **state)
{
    struct fixture *f = *state;
    const char *name = NULL;
    json_t *seconds = NULL;
    double total_s = 0;

    job_write_study(f, "--set simulate.format=events");

    const double start_s = clock_now_s();
    test_succeed(f, test_format(f, "%s --set recon.iterations=30", frames));
    const double process_s = clock_now_s() - start_s;
    json_t *sidecar = json_load_file(test_scratch_path(f, "out/b.json"), 0, NULL);
    json_t *stages = json_object_get(json_object_get(sidecar, "petrecon"), "Seconds");

    json_object_foreach(stages, name, seconds)
    {
        assert_that(json_number_value(seconds) >= 0);
        total_s += json_number_value(seconds);
    }
    assert_that(json_object_get(stages, "checks") && json_object_get(stages, "setup") &&
                json_object_get(stages, "report") && json_object_get(stages, "writing"));
    json_decref(sidecar);
    assert_at_most(total_s, process_s);
}

BACKEND_SUITE(TEST(no_file_is_written_for_a_frame), TEST(all_ways_to_a_result_give_the_same_bits),
              TEST(a_signal_saves_the_frames_that_wait), TEST(the_stages_cover_the_run_once))
