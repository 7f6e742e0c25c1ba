/* What a file holds decides its format, whatever its name. */
#include "tests/app/formats/samples.h"
#include "tests/support/formats.h"
#include "tests/support/job.h"

#include <signal.h>

#define HEADER "!INTERFILE :=\nname of data file := data\n"

static const char image_header[] =
    HEADER "imagedata byte order := LITTLEENDIAN\nnumber format := float\n"
           "number of bytes per pixel := 4\n"
           "matrix size [1] := 1\nmatrix size [2] := 1\nmatrix size [3] := 1\n"
           "scaling factor (mm/pixel) [1] := 900\nscaling factor (mm/pixel) [2] := 900\n"
           "scaling factor (mm/pixel) [3] := 900\n";

static const struct dataset *open_any(struct fixture *f, const char *path)
{
    const struct dataset *dataset = dataset_open(path, CONTENT_ANY, &f->pool, &f->err);

    assert_ok(f, dataset ? 0 : -1);
    return dataset;
}

static void every_header_is_recognised_under_every_name(void **state)
{
    static const struct {
        const char *text;
        enum content content;
    } headers[] = {
        {HEADER "data format := CoincidenceList\naxial compression := 1\n", CONTENT_EVENTS},
        {HEADER "matrix axis label [1] := tangential coordinate\n", CONTENT_SINOGRAM},
        {HEADER "axial compression := 11\n", CONTENT_SINOGRAM},
        {HEADER "normalization component [1] := geometric effects\n", CONTENT_NORMALISATION},
        {image_header, CONTENT_VOLUME},
    };
    static const char *const names[] = {"a",       "a.hs", "a.s.hdr", "a.l.hdr", "a.n.hdr",
                                        "a.v.hdr", "a.hv", "a.npy",   "a.nii"};
    struct fixture *f = *state;

    for (int h = 0; h < COUNT_OF(headers); h++)
        for (int n = 0; n < COUNT_OF(names); n++) {
            const char *path = sample_text(f, names[n], headers[h].text);
            const struct dataset *dataset = open_any(f, path);
            const unsigned others = CONTENT_ANY & ~headers[h].content;

            assert_int_equal(dataset->content, headers[h].content);
            assert_that(path_holds(path, headers[h].content) && !path_holds(path, others));
            assert_string_equal(dataset->files->path, path);
            assert_string_equal(dataset->files->next->path, test_scratch_path(f, "data"));
            assert_that(!dataset->files->next->next);
            assert_that(!dataset_open(path, others, &f->pool, &f->err));
        }
}

static void the_suffix_breaks_a_tie_and_speaks_for_a_missing_file(void **state)
{
    static const char both[] = HEADER "axial compression := 11\nscale factor (mm/pixel) [1] := 2\n";
    struct fixture *f = *state;

    assert_int_equal(open_any(f, sample_text(f, "a.hdr", both))->content, CONTENT_SINOGRAM);
    assert_int_equal(open_any(f, sample_text(f, "a.v.hdr", both))->content, CONTENT_VOLUME);
    assert_that(path_holds(test_scratch_path(f, "absent.hs"), CONTENT_SINOGRAM));
    assert_that(!path_holds(test_scratch_path(f, "absent.txt"), CONTENT_ANY));
    assert_refused(f, dataset_open(f->folder, CONTENT_ANY, &f->pool, &f->err) ? 0 : -1, "folder");
}

static void one_row_is_an_event_or_a_vector_as_the_caller_needs(void **state)
{
    struct fixture *f = *state;
    const char *path = sample_npy(f, "<i4", false, 1, 2, (const double[]){3, 7});

    assert_that(dataset_open(path, CONTENT_SCAN, &f->pool, &f->err)->header.has_events);
    assert_int_equal(open_any(f, path)->content, CONTENT_VECTOR);
}

static void renamed_inputs_give_the_same_image(void **state)
{
    struct fixture *f = *state;

    test_simulate_tiny(f, "");
    assert_int_equal(
        test_shell(f, "cp scan/prompts.hs scan/p.hdr && cp scan/truth.nii.gz truth").status, 0);
    test_succeed(f, "run a.cfg --set image.like=scan/truth.nii.gz");
    test_succeed(f, "run a.cfg --set image.like=truth --set data.prompts=scan/p.hdr "
                    "--set output.image=out/c.nii");
    assert_int_equal(test_shell(f, "cmp out/b.nii out/c.nii").status, 0);
}

static void a_sinogram_of_any_name_has_no_frames(void **state)
{
    static const char *const settings[] = {"frames.durations_s=10,20,30", "data.mode=listmode",
                                           "data.span=3"};
    struct fixture *f = *state;

    test_simulate_tiny(f, "");
    assert_int_equal(test_shell(f, "cp scan/prompts.hs scan/p.hdr").status, 0);
    for (int n = 0; n < COUNT_OF(settings); n++)
        test_refuse(f,
                    test_format(f, "run a.cfg --set data.prompts=scan/p.hdr --set %s", settings[n]),
                    test_format(f, "%.*s", (int)strcspn(settings[n], "="), settings[n]));
}

static void the_data_behind_an_image_of_any_name_are_an_input(void **state)
{
    struct fixture *f = *state;
    const char *run = "run a.cfg --set data.mu_map=mu.v.hdr";

    test_simulate_tiny(f, "");
    sample_text(f, "mu.v.hdr", image_header);
    test_write_file(f, "data", &(float){0.096f}, sizeof(float));
    assert_int_equal(test_program(f, "info mu.v.hdr").status, 0);
    test_succeed(f, run);
    test_succeed(f, run);
    test_write_file(f, "data", &(float){0.09f}, sizeof(float));
    test_refuse(f, run, "--force");
}

static void a_job_killed_between_a_sinogram_and_its_header_goes_on(void **state)
{
    static const char *const names[] = {"b_randoms.hs", "b_randoms.s"};
    struct fixture *f = *state;
    const char *run = "run a.cfg --set output.save.randoms=true";

    test_simulate_tiny(f, "--set simulate.format=petlink --set tof.bins=0");
    test_succeed(f, run);
    assert_int_equal(test_shell(f, "mv out whole").status, 0);
    for (int n = 0; n < COUNT_OF(names); n++) {
        assert_int_equal(test_shell(f, "rm -rf out").status, 0);
        assert_int_equal(job_interrupt(f, run, names[n], SIGKILL).status, 128 + SIGKILL);
        test_succeed(f, run);
        assert_int_equal(test_shell(f, "cmp out/b_randoms.s whole/b_randoms.s").status, 0);
    }
}

SUITE(TEST(every_header_is_recognised_under_every_name),
      TEST(the_suffix_breaks_a_tie_and_speaks_for_a_missing_file),
      TEST(one_row_is_an_event_or_a_vector_as_the_caller_needs),
      TEST(renamed_inputs_give_the_same_image), TEST(a_sinogram_of_any_name_has_no_frames),
      TEST(the_data_behind_an_image_of_any_name_are_an_input),
      TEST(a_job_killed_between_a_sinogram_and_its_header_goes_on))
