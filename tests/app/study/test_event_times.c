/* Frames and beds of events.npy, which has no time tags to mark the ends of its scan. */
#include "app/io/npy.h"
#include "tests/support/study.h"

#include <string.h>

static void write_scan(struct fixture *f, int32_t first_ms, int32_t last_ms)
{
    const struct event events[] = {{.crystal = {0, 16}}, {.crystal = {8, 24}}};
    struct outputs outputs = {0};

    assert_ok(f, npy_write_events(&outputs, test_scratch_path(f, "events.npy"), events, 2, true,
                                  (const int32_t[]){first_ms, last_ms}, &f->err));
    assert_ok(f, outputs_commit(&outputs, &f->err));
    test_write_text(
        f, "site.cfg",
        "scanner = { rings = 1; crystals_per_ring = 32; radius_mm = 100; ring_pitch_mm = 10; };\n"
        "output = { image = \"c.nii\"; };\n");
    test_write_text(f, "a.cfg",
                    "extends = \"site.cfg\";\n"
                    "data = { prompts = \"events.npy\"; };\n"
                    "frames = { start_s = 0; durations_s = (10, 20, 30); };\n");
}

static void assert_frames(struct fixture *f, const char *starts_s, const char *durations_s)
{
    assert_string_equal(test_sidecar_field(f, "c.json", "FrameTimesStart"), starts_s);
    assert_string_equal(test_sidecar_field(f, "c.json", "FrameDuration"), durations_s);
}

static void a_stated_duration_includes_the_wait_for_the_first_event(void **state)
{
    struct fixture *f = *state;

    write_scan(f, 18000, 54999);
    assert_contains(test_succeed(f, "run a.cfg"), "frame 2 reaches beyond");
    assert_frames(f, "[0.0,18.0,30.0]", "[0.0,12.0,25.0]");
    test_succeed(f, "run a.cfg --force --set data.duration_s=60");
    assert_frames(f, "[0.0,10.0,30.0]", "[10.0,20.0,30.0]");
    /* This clock cannot have started with the scan. */
    test_succeed(f, "run a.cfg --force --set data.duration_s=40");
    assert_frames(f, "[0.0,18.0,30.0]", "[0.0,12.0,28.0]");

    test_write_text(f, "b.cfg",
                    "extends = \"site.cfg\";\n"
                    "beds = ({ prompts = \"events.npy\"; offset_mm = 0; start_s = 100;\n"
                    "          duration_s = 60; });\n");
    test_succeed(f, "run b.cfg --force");
    assert_frames(f, "[100.0]", "[60.0]");
}

static void a_few_milliseconds_at_the_ends_draw_no_warning(void **state)
{
    struct fixture *f = *state;

    write_scan(f, 3, 59990);
    assert_null(strstr(test_succeed(f, "run a.cfg"), "beyond the data"));
}

static void a_dynamic_image_can_give_the_grid(void **state)
{
    struct fixture *f = *state;

    write_scan(f, 0, 59999);
    test_succeed(f, "run a.cfg --set image.size=7,5,1 --set image.voxel_mm=20,30,10");
    test_succeed(f, "run a.cfg --set image.like=c.nii --set output.image=like.nii");
    assert_int_equal(test_shell(f, "cmp c.nii like.nii").status, 0);
    test_refuse(f, "run a.cfg --set image.initial=c.nii --set output.image=d.nii", "3D volume");
}

SUITE(TEST(a_stated_duration_includes_the_wait_for_the_first_event),
      TEST(a_few_milliseconds_at_the_ends_draw_no_warning), TEST(a_dynamic_image_can_give_the_grid))
