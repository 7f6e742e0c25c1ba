/* The program at its limits, and on a machine that lacks memory or room for the result. */
#include "tests/support/study.h"

#include <string.h>

/* AddressSanitizer sets terabytes of addresses aside. Each thread takes some, too. */
#ifdef __SANITIZE_ADDRESS__
#define ONE_GIGABYTE ""
#else
#define ONE_GIGABYTE "ulimit -v 1000000; export OMP_NUM_THREADS=2; "
#endif

static void expect(struct fixture *f, const char *arguments, int status, const char *cause)
{
    const struct program_result result =
        test_shell(f, test_format(f, ONE_GIGABYTE "petrecon %s --device cpu", arguments));

    assert_contains(result.messages, cause);
    assert_int_equal(result.status, status);
    assert_int_equal(test_shell(f, "test -e out").status, 1);
}

static void settings_beyond_a_limit_are_refused_with_little_memory(void **state)
{
    struct fixture *f = *state;
    static const char *const cases[][2] = {
        {"a.cfg --set image.size=16384,16384,16384", "the limit is 1073741824"},
        {"a.cfg --set image.size=16385,1,1", "1 to 16384"},
        {"a.cfg --set scanner.crystals_per_ring=1e9", "4 to 8192"},
        {"a.cfg --set tof.bins=1e6", "0 to 4095"},
        {"a.cfg --set frames.durations_s=$(yes 1 | head -4097 | paste -sd,)", "the limit is 4096"},
        {"0.cfg", "a chain of 16"},
        {"sweep.cfg", "the limit is 10000"},
        {"sweep.cfg --set recon.iterations=1 --set frames.durations_s=$(yes 1 | head -200 | paste "
         "-sd,)",
         "over 1000000 frames"},
        {"a.cfg --set beds=\"($(yes '{prompts=a; offset_mm=0}' | head -65 | paste -sd,))\"",
         "the limit is 64"},
        {"long.cfg", "1 MiB"},
        {"keys.cfg", "keys.cfg:257: a group has more than 256 keys"},
    };

    test_simulate_tiny(f, "--set simulate.format=events");
    test_write_text(f, "sweep.cfg",
                    "extends = \"a.cfg\"; sweep = (\n"
                    "{ key = \"recon.iterations\"; from = 1; to = 9000; step = 1; },\n"
                    "{ key = \"output.filter_fwhm_mm\"; from = 1; to = 9; count = 9000; });");
    test_shell(f,
               "for n in $(seq 0 20); do echo \"extends = \\\"$((n + 1)).cfg\\\";\" >$n.cfg; done\n"
               "seq -f 'k%g = { a = 1; };' 40000 >keys.cfg\n"
               "truncate -s 100M long.cfg");
    for (int n = 0; n < COUNT_OF(cases); n++)
        expect(f, test_format(f, "run %s", cases[n][0]), 2, cases[n][1]);
}

static void headers_that_claim_terabytes_get_no_memory(void **state)
{
    struct fixture *f = *state;

    test_simulate_tiny(f, "");
    test_write_text(f, "huge.hv",
                    "!INTERFILE :=\nname of data file := scan/prompts.s\nnumber format := float\n"
                    "number of bytes per pixel := 4\nimagedata byte order := LITTLEENDIAN\n"
                    "number of dimensions := 3\nmatrix size [1] := 9000\n"
                    "matrix size [2] := 9000\nmatrix size [3] := 9000\n"
                    "scaling factor (mm/pixel) [1] := 1\nscaling factor (mm/pixel) [2] := 1\n"
                    "scaling factor (mm/pixel) [3] := 1\n");
    test_shell(
        f, "sed -E 's/(ring :=) 96/\\1 8192/; s/(\\[3\\] :=) 48/\\1 4096/; s/(\\[1\\] :=) 64/\\1 "
           "8191/; s/:= 9$/:= 4095/' scan/prompts.hs >scan/huge.hs\n"
           "printf '\\223NUMPY\\1\\0v\\0%-117s\\n' \"{'descr': '<i4', 'fortran_order': False, "
           "'shape': (9000000000000, 3), }\" >huge.npy");
    expect(f, "run a.cfg --set data.mu_map=huge.hv", 2, "huge.hv claims 9000 x 9000 x 9000");
    expect(f, "run a.cfg --set scanner= --set tof= --set data.prompts=scan/huge.hs", 2,
           "truncated");
    expect(f, "run a.cfg --set data.prompts=huge.npy", 2, "huge.npy is truncated");
}

static void too_little_host_memory_is_foreseen(void **state)
{
    struct fixture *f = *state;

    if (strlen(ONE_GIGABYTE) == 0)
        skip();
    test_simulate_tiny(f, "--set simulate.format=events --set simulate.ct=true");
    expect(f, "run a.cfg --set image.size=600,600,600", 1, "there are 1024.0 MB");
    expect(f,
           "run a.cfg --dry-run --set image.size=200,200,100 --set frames.durations_s=$(yes 0.5 | "
           "head -100 | paste -sd,)",
           1, "1616.0 MB of it for the result");
    expect(f, "run scan/ct.cfg --dry-run --set image.size=600,600,600", 1, "of host memory");
    test_write_text(
        f, "many.cfg",
        "scanner = { rings = 1; crystals_per_ring = 64; radius_mm = 200; ring_pitch_mm = 10; };\n"
        "simulate = { phantom = \"cylinder\"; format = \"events\"; counts = 1e13; };\n");
    expect(f, "simulate many.cfg --set simulate.folder=many", 1, "lower simulate.counts");
}

/* The limit on a file's size stands in for a full disk. */
static void a_full_disk_leaves_the_old_result(void **state)
{
    struct fixture *f = *state;

    test_simulate_tiny(f, "");
    test_succeed(f, "run a.cfg");

    const char *before = test_shell(f, "cksum out/b.*").out;
    const struct program_result result = test_shell(
        f, "ulimit -f 20; petrecon run a.cfg --device cpu --force --set recon.iterations=1");
    assert_int_equal(result.status, 1);
    assert_contains(result.messages, "b.nii: File too large");
    assert_string_equal(test_shell(f, "cksum out/b.*").out, before);
    assert_string_equal(test_shell(f, "ls -A out").out,
                        "b.cfg\nb.csv\nb.json\nb.nii\nb.png\nb_tacs.tsv\n");
    assert_contains(test_succeed(f, "run a.cfg"), "skipped");
}

/* Shell code that waits for %d outputs that have no names yet. */
#define AWAIT_HIDDEN_FILES                                                                         \
    "for n in $(seq 600); do\n"                                                                    \
    "  [ $(ls -A out | grep -c 'part$') -ge %d ] && echo held back && break; sleep 0.1\n"          \
    "done\n"

/* Runs the command with n = 1 and n = 2. The lock of the folder "out" holds both jobs back until
 * each has written its `files`. */
static void assert_one_gives_way(struct fixture *f, const char *command, int files)
{
    const struct program_result result = test_shell(
        f,
        test_format(
            f,
            "mkdir out; exec 9>out/.petrecon.lock; flock 9\n"
            "for n in 1 2; do (petrecon %s --device cpu; echo $?) 9<&- & done\n" AWAIT_HIDDEN_FILES
            "flock -u 9; wait",
            command, 2 * files));

    assert_contains(result.out, "held back");
    assert_that(strstr(result.out, "0\n") && strstr(result.out, "2\n"));
    assert_contains(result.messages, "add --force");
}

static void of_two_jobs_with_one_output_the_later_gives_way(void **state)
{
    struct fixture *f = *state;

    test_simulate_tiny(f, "");
    assert_one_gives_way(f, "run a.cfg --set recon.iterations=$n", 6);
    assert_contains(test_succeed(f, "run out/b.cfg"), "skipped");
    test_succeed(f, "run out/b.cfg --set output.image=again.nii");
    assert_int_equal(test_shell(f, "cmp again.nii out/b.nii").status, 0);
}

static void of_two_simulations_into_one_folder_the_later_gives_way(void **state)
{
    struct fixture *f = *state;

    test_simulate_tiny(f, "");
    assert_one_gives_way(
        f, "simulate simulate.cfg --set simulate.seed=$n --set simulate.folder=out", 8);
}

static void a_job_that_is_killed_while_it_writes_leaves_the_old_result(void **state)
{
    struct fixture *f = *state;

    test_simulate_tiny(f, "");
    test_succeed(f, "run a.cfg");

    const char *before = test_shell(f, "cksum out/*").out;
    const struct program_result result = test_shell(
        f, test_format(f,
                       "exec 9>out/.petrecon.lock; flock 9\n"
                       "petrecon run a.cfg --device cpu --force --set recon.iterations=1 9<&- "
                       "&\n" AWAIT_HIDDEN_FILES "kill -9 $!; wait $!",
                       1));
    assert_contains(result.out, "held back");
    assert_int_equal(result.status, 128 + 9);
    assert_string_equal(test_shell(f, "cksum out/*").out, before);
    assert_contains(test_succeed(f, "run a.cfg"), "skipped");
}

static void no_output_takes_the_place_of_an_input(void **state)
{
    struct fixture *f = *state;
    static const char *const cases[] = {
        "output.image=scan/mu.nii.gz",
        "output.image=linked/../scan/mu.nii.gz",
        "output.image=hard.nii.gz",
        "output.image=scan/reconstruct.nii",
        "output.image=counts.nii --set data.prompts=counts.hs",
    };

    test_simulate_tiny(f, "");
    test_shell(f, "ln -s scan linked; ln scan/mu.nii.gz hard.nii.gz; cp scan/prompts.s counts.csv\n"
                  "sed s/prompts.s/counts.csv/ scan/prompts.hs >counts.hs");

    const char *before = test_shell(f, "cksum scan/* *.*").out;
    for (int n = 0; n < COUNT_OF(cases); n++)
        test_refuse(f, test_format(f, "run a.cfg --force --set %s", cases[n]), "output.image: ");
    test_refuse(f, "simulate simulate.cfg --force --set simulate.phantom=scan/truth.nii.gz",
                "would destroy");
    assert_string_equal(test_shell(f, "cksum scan/* *.*").out, before);
}

SUITE(TEST(settings_beyond_a_limit_are_refused_with_little_memory),
      TEST(headers_that_claim_terabytes_get_no_memory), TEST(too_little_host_memory_is_foreseen),
      TEST(a_full_disk_leaves_the_old_result),
      TEST(of_two_jobs_with_one_output_the_later_gives_way),
      TEST(of_two_simulations_into_one_folder_the_later_gives_way),
      TEST(a_job_that_is_killed_while_it_writes_leaves_the_old_result),
      TEST(no_output_takes_the_place_of_an_input))
