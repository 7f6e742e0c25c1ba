/* The program from outside: usage, exit statuses, `init` and `info`. */
#include "tests/support/formats.h"
#include "tests/support/program.h"

#include <string.h>

static void help_and_version_go_to_stdout(void **state)
{
    struct fixture *f = *state;
    const struct program_result help = test_program(f, "info --help");

    assert_that(help.status == 0 && !*help.messages);
    assert_contains(help.out, "--shard I/N");
    assert_string_equal(test_program(f, "--version").out, "petrecon " PETRECON_VERSION "\n");
    assert_int_equal(test_program(f, "--version >/dev/full").status, 1);
}

static void bad_usage_exits_with_2_and_names_the_cause(void **state)
{
    struct fixture *f = *state;
    const char *const cases[][2] = {
        {"", "Usage:"},
        {"inof", "did you mean \"info\""},
        {"brain.cfg", "petrecon run brain.cfg"},
        {"info --force", "info does not take --force"},
        {"info --forec", "did you mean --force"},
        {"info a b", "takes one file"},
        {"info absent.hs", "absent.hs"},
        {"info absent.nii", "absent.nii"},
        {"init", "\n  osem "},
        {"init nothing", "no template \"nothing\""},
    };

    for (int n = 0; n < COUNT_OF(cases); n++) {
        const struct program_result result = test_program(f, "%s", cases[n][0]);

        assert_contains(result.messages, cases[n][1]);
        assert_that(result.status == 2 && !*result.out);
    }
}

static void init_prints_the_shipped_files_from_any_folder(void **state)
{
    struct fixture *f = *state;

    assert_string_equal(test_program(f, "init osem").out,
                        test_read_file(f, test_source_path(f, "configs/templates/osem.cfg"), NULL));
    assert_contains(test_program(f, "init siemens-mmr").out, "crystals_per_ring = 504;");
    assert_contains(test_program(f, "info").out, "ge-discovery-mi-4");
}

static void info_describes_every_format(void **state)
{
    struct fixture *f = *state;
    const char *const cases[][2] = {
        {"mmr-listmode/small_listmode_file.l.hdr", "218881 prompts, 35320 delayeds"},
        {"mmr-nema-norm-mumap/norm.n.hdr", "component normalisation"},
        {"mmr-nema-norm-mumap/mu_map.hv", "57 x 57 x 127 voxels of 13.0391 x 13.0391 x 2.03125 mm"},
        {"mni152-brain/gm_2mm.nii.gz", "of 2 x 2 x 2 mm"},
        {"stir-reference/synthetic/span1/acf.hs", "values        1 to "},
        {"vendor-headers/mMR_span11.hs", "252 views, 344 tangential bins, 837 planes"},
        {"vendor-headers/Vision600_span19_tof.hs", "bins          5580174600"},
    };

    for (int n = 0; n < COUNT_OF(cases); n++) {
        const struct program_result result =
            test_program(f, "info '%s'", test_data_path(f, cases[n][0]));

        assert_contains(result.out, cases[n][1]);
        assert_int_equal(result.status, 0);
    }
}

static void info_tells_numpy_vectors_from_events(void **state)
{
    struct fixture *f = *state;
    const struct event events[3] = {{{0, 1}, -2}, {{2, 3}, 0}, {{4, 5}, 1}};
    struct outputs outputs = {0};

    assert_ok(f, npy_write_vector(&outputs, test_scratch_path(f, "v.npy"), (const float[]){1, 4}, 2,
                                  &f->err));
    assert_ok(f, npy_write_events(&outputs, test_scratch_path(f, "e.npy"), events, 3, true, NULL,
                                  &f->err));
    assert_ok(f, outputs_commit(&outputs, &f->err));
    assert_contains(test_program(f, "info v.npy").out, "1 to 4, mean 2.5, sum 5");
    assert_contains(test_program(f, "info e.npy").out,
                    "3 prompts, 0 delayeds\nTOF bins      -2 to 2");
}

SUITE(TEST(info_tells_numpy_vectors_from_events), TEST(help_and_version_go_to_stdout),
      TEST(bad_usage_exits_with_2_and_names_the_cause),
      TEST(init_prints_the_shipped_files_from_any_folder), TEST(info_describes_every_format))
