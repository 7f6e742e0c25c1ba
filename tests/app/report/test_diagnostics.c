/* A result keeps its warnings and notes, but not the names of files, which may name the patient. */
#include "tests/support/diagnostics.h"
#include "tests/support/job.h"

#include <jansson.h>
#include <signal.h>
#include <string.h>

/* The map that is read with the corrections draws "map-empty". */
static void write_study(struct fixture *f, const char *map)
{
    job_write_study(f, "--set simulate.format=events");

    test_write_text(
        f, "a.cfg",
        test_format(f, "%s study = { overrule = \"map-empty\"; };\n", job_read(f, "a.cfg")));

    struct volume empty = test_volume(f, "scan/mu.nii.gz");
    memset(empty.values, 0, (size_t)volume_voxels(&empty) * sizeof *empty.values);
    test_write_volume(f, map, &empty);
    test_write_text(f, "b.cfg",
                    test_format(f, "extends = \"a.cfg\";\ndata = { mu_map = \"%s\"; };\n", map));
}

/* A sidecar's diagnostics, as lines like those of the log. */
static const char *read_stored(struct fixture *f, const char *name)
{
    json_t *sidecar = json_load_file(test_scratch_path(f, name), 0, NULL);
    const json_t *list = json_object_get(json_object_get(sidecar, "petrecon"), "Diagnostics");
    const char *lines = "";

    assert_that(json_is_array(list));
    for (size_t n = 0; n < json_array_size(list); n++) {
        const char *id = "", *level = "", *key = "", *text = "";

        assert_that(json_unpack(json_array_get(list, n), "{s:s, s:s, s:s, s:s}", "Id", &id, "Level",
                                &level, "Key", &key, "Text", &text) == 0);
        lines = test_format(f, "%s%s: %s: %s [%s]\n", lines, level, key, text, id);
    }
    json_decref(sidecar);
    return lines;
}

static void assert_empty_map_is_stored(struct fixture *f, const char *name)
{
    const char *stored = read_stored(f, name), *whole = job_read(f, name);

    assert_int_equal(diagnostic_count(stored, "map-empty"), 1);
    assert_diagnostic_says(stored, "map-empty", "warning: data.mu_map: ");
    assert_null(strstr(whole, "SURNAME"));
    assert_null(strstr(whole, f->folder));
}

static void the_sidecar_has_them_without_the_files_names(void **state)
{
    struct fixture *f = *state;
    const char *const runs[] = {"b.cfg", "./b.cfg", test_scratch_path(f, "b.cfg"),
                                "a.cfg --set data.mu_map=SURNAME.nii",
                                "a.cfg --set data.mu_map=scan/../SURNAME.nii --quiet"};

    write_study(f, "SURNAME.nii");
    for (int n = 0; n < COUNT_OF(runs); n++) {
        assert_diagnostic_says(test_succeed(f, test_format(f, "run %s --force", runs[n])),
                               "map-empty", "SURNAME.nii");
        assert_empty_map_is_stored(f, "out/b.json");
        assert_int_equal(test_shell(f, "rm -r out").status, 0);
    }
    test_succeed(f, "run a.cfg");
    assert_no_diagnostic(read_stored(f, "out/b.json"), "map-empty");
}

static void a_point_that_reuses_a_stage_has_its_diagnostics(void **state)
{
    struct fixture *f = *state;

    write_study(f, "SURNAME.nii");
    test_write_text(f, "s.cfg",
                    "extends = \"b.cfg\";\n"
                    "sweep = ({ key = \"prior.beta\"; values = (1e6, 1e-5); });\n");
    assert_int_equal(job_count_steps(test_succeed(f, "run s.cfg"), "corrections"), 1);
    assert_empty_map_is_stored(f, "out/b_beta-1000000.json");
    assert_empty_map_is_stored(f, "out/b_beta-1e-05.json");
    assert_diagnostic(read_stored(f, "out/b_beta-1000000.json"), "osl-clamped");
    assert_no_diagnostic(read_stored(f, "out/b_beta-1e-05.json"), "osl-clamped");
}

static void a_part_from_a_checkpoint_has_its_diagnostics(void **state)
{
    struct fixture *f = *state;
    /* Only the first frame has too few counts for its subsets. */
    const char *command = "run b.cfg --set frames.durations_s=0.1,59 --set recon.checkpoint_s=0";

    write_study(f, "SURNAME.nii");
    test_succeed(f, test_format(f, "%s --set output.image=whole.nii", command));
    job_interrupt(f, command, "b.part-2.checkpoint", SIGKILL);
    assert_int_equal(test_shell(f, "grep -q SURNAME out/b.part-1.checkpoint").status, 1);
    assert_int_equal(job_count(test_succeed(f, command), "is finished; skipped"), 1);
    assert_empty_map_is_stored(f, "out/b.json");
    assert_int_equal(diagnostic_count(read_stored(f, "out/b.json"), "subsets-too-many"), 1);
    assert_string_equal(read_stored(f, "out/b.json"), read_stored(f, "whole.json"));
}

static void the_sweeps_page_shows_them_as_text(void **state)
{
    struct fixture *f = *state;

    write_study(f, "SURNAME.nii");
    test_write_text(f, "s.cfg",
                    "extends = \"b.cfg\";\n"
                    "sweep = ({ key = \"recon.iterations\"; values = (1, 2); });\n");
    test_succeed(f, "run s.cfg");
    assert_contains(job_read(f, "out/b_sweep.html"), "[map-empty]");

    /* The page is made from the sidecars, which users may edit. */
    assert_int_equal(
        test_shell(f, "sed -i 's/\"Text\": \"/&<script>\\&/' out/b_iterations-*.json").status, 0);
    assert_contains(test_succeed(f, "run s.cfg"), "2 up to date");

    const char *page = job_read(f, "out/b_sweep.html");
    assert_contains(page, "&#60;script&#62;&#38;");
    assert_null(strstr(page, "<script>&"));
    assert_null(strstr(page, "SURNAME"));
}

SUITE(TEST(the_sidecar_has_them_without_the_files_names),
      TEST(a_point_that_reuses_a_stage_has_its_diagnostics),
      TEST(a_part_from_a_checkpoint_has_its_diagnostics), TEST(the_sweeps_page_shows_them_as_text))
