/* Files of poses that are in other units, out of order or too short, and data that cannot move. */
#include "tests/support/diagnostics.h"
#include "tests/support/job.h"
#include "tests/support/moving_head.h"

#define HEAD "onset\ttrans_x\ttrans_y\ttrans_z\trot_x\trot_y\trot_z\n"
#define REST "0\t0\t0\t0\t0\t0\t0\n"

static const char *const dry_run = "run a.cfg --dry-run --set motion.rigid=p.tsv";

static void write_scan(struct fixture *f)
{
    moving_head_write(f, &(struct moving_head){.count = 1, .decays = 100000, .without_tof = true});
}

static void faulty_tables_are_refused_with_their_cause(void **state)
{
    static const char *const cases[][2] = {
        {"onset,trans_x\n0,0\n", "tabs"},
        {HEAD, "no poses"},
        {HEAD REST "50\t1\t2\n", "line 3: trans_z is missing"},
        {HEAD REST "50\t1\tn/a\t3\t0\t0\t0\n", "trans_y is \"n/a\""},
        {HEAD REST "50\t1\tnan\t3\t0\t0\t0\n", "must be a number"},
        {HEAD REST "60\t1\t2\t3\t0\t0\t0\n40\t1\t2\t3\t0\t0\t0\n",
         "line 4: the rows are out of order"},
        {HEAD REST "50\t1\t2\t3\t5\t0\t0\n", "motion.angle_unit"},
        {HEAD REST "50\t0.6\t-0.2\t0.9\t0.45\t0\t0.1\n", "motion.angle_unit"},
        {HEAD REST "50\t90\t0\t0\t0\t0\t0\n", "motion.length_unit = \"mm\""},
        {HEAD REST "2500\t1\t2\t3\t0\t0\t0\n", "not in ms"},
        {HEAD REST "50\t0.004\t0\t0.008\t0.1\t0\t0\n", "motion.length_unit"},
        {HEAD REST "50\t4000\t0\t0\t0\t0\t0\n", "must be in mm"},
        {HEAD REST "50000\t1\t2\t3\t0\t0\t0\n", "not in ms"},
        {HEAD REST "0.8\t1\t2\t3\t0\t0\t0\n", "must be in seconds"},
        {HEAD "20\t1\t2\t3\t0\t0\t0\n", "after the scan"},
    };
    struct fixture *f = *state;

    write_scan(f);
    for (int n = 0; n < COUNT_OF(cases); n++) {
        test_write_text(f, "p.tsv", cases[n][0]);
        test_refuse(f, dry_run, cases[n][1]);
    }
    /* In metres, for a head that nods 900 mm from the origin. */
    test_write_text(f, "p.tsv", HEAD REST "50\t0\t-0.134\t-0.01\t0.15\t0\t0\n");
    test_refuse(f, test_format(f, "%s --set image.scanner_centre_mm=0,0,-900", dry_run), "metres");
}

static const char *with_row(struct fixture *f, const char *table, double onset_s)
{
    const char *longer = test_format(f, "%s%g\t1\t2\t3\t0\t0\t0\n", table, onset_s);

    test_write_text(f, "p.tsv", longer);
    return longer;
}

static void a_recording_must_reach_the_end_but_a_list_of_moves_need_not(void **state)
{
    /* Rows, their interval, and a dropout after the third. The scan lasts 100 s. */
    static const double recordings[][3] = {{50, 1, 0}, {5, 10, 0}, {8, 10, 0}, {40, 1, 35}};
    struct fixture *f = *state;

    write_scan(f);
    for (int n = 0; n < COUNT_OF(recordings); n++) {
        const char *table = HEAD;

        for (int row = 0; row < (int)recordings[n][0]; row++)
            table = with_row(f, table, row * recordings[n][1] + (row > 2) * recordings[n][2]);
        test_refuse(f, dry_run, "shorter than the scan");
        test_succeed(f, test_format(f, "%s --set frames.durations_s=50", dry_run));
        with_row(f, table, 100);
        assert_no_diagnostic(test_succeed(f, dry_run), "last-pose-holds");
    }

    const char *moves = HEAD;
    for (int row = 0; row < 9; row++)
        moves = with_row(f, moves, 0.4 * row * row);
    assert_diagnostic(test_succeed(f, dry_run), "last-pose-holds");
}

static void data_that_cannot_move_are_refused(void **state)
{
    struct fixture *f = *state;

    write_scan(f);
    test_write_text(f, "p.tsv", HEAD REST);
    test_refuse(f, test_format(f, "%s --set data.mode=sinogram", dry_run), "data.mode");
    test_refuse(f, "run a.cfg --set motion.rigid=estimate", "motion.frame_counts");
    test_refuse(f, "run a.cfg --set motion.rigid=estimat", "\"estimate\"");
    test_refuse(f, test_format(f, "%s --set data.sensitivity=mu.nii", dry_run), "lies still");
    test_write_events(f, "events.npy", &(struct event){{0, 64}, 0}, 1, true, NULL);
    test_refuse(f, dry_run, "have no times");
    test_simulate_tiny(f, "");
    test_refuse(f, dry_run, "is a sinogram");
}

/* The columns' order, other columns, the units, and rows outside the scan change nothing. */
static void the_same_poses_in_another_form_give_the_same_image(void **state)
{
    struct fixture *f = *state;

    write_scan(f);
    test_write_text(f, "p.tsv", HEAD REST "50\t5\t0\t-2.5\t0\t0\t0.0872664626\n");
    test_write_text(f, "q.tsv",
                    "rot_z\tnote\tonset\ttrans_z\ttrans_y\ttrans_x\trot_y\trot_x\r\n"
                    "9\ta\t-20\t1\t1\t1\t0\t0\r\n0\tb\t-3\t0\t0\t0\t0\t0\r\n\r\n"
                    "5\tn/a\t50\t-0.25\t0\t0.5\t0\t0\r\n7\tc\t130\t2\t2\t2\t0\t0\r\n");
    test_succeed(f, "run a.cfg --set motion.rigid=p.tsv --set data.thin.fraction=0.5");
    test_succeed(f,
                 "run a.cfg --set motion.rigid=q.tsv --set data.thin.fraction=0.5 --set "
                 "motion.length_unit=cm --set motion.angle_unit=degrees --set output.image=q.nii");

    const struct volume first = test_volume(f, "out/a.nii"), second = test_volume(f, "q.nii");
    assert_at_most(test_relative_l2(second.values, first.values, volume_voxels(&first)), 1e-4);
    /* 7.5 mm, and 5 degrees at 50 mm. */
    assert_contains(job_read(f, "out/a_motion.tsv"),
                    "framewise_displacement\n0\t0\t0\t0\t0\t0\t0\t0\n"
                    "50\t5\t0\t-2.5\t0\t0\t0.0872664626\t11.8633\n");
    assert_contains(job_read(f, "out/a.json"), "\"LargestDisplacementMM\": 11.");
}

static void the_order_of_the_events_does_not_matter(void **state)
{
    struct fixture *f = *state;
    struct volume images[2];

    test_write_text(f, "p.tsv", HEAD REST "40\t9\t0\t-6\t0\t0\t0.15\n");
    for (int n = 0; n < 2; n++) {
        moving_head_write(f,
                          &(struct moving_head){
                              .count = 1, .decays = 100000, .without_tof = true, .last_first = n});
        test_succeed(f, "run a.cfg --force --set motion.rigid=p.tsv --set recon.subsets=1");
        images[n] = test_volume(f, "out/a.nii");
    }
    assert_at_most(test_relative_l2(images[1].values, images[0].values, volume_voxels(images)),
                   1e-5);
}

SUITE(TEST(the_order_of_the_events_does_not_matter),
      TEST(a_recording_must_reach_the_end_but_a_list_of_moves_need_not),
      TEST(faulty_tables_are_refused_with_their_cause), TEST(data_that_cannot_move_are_refused),
      TEST(the_same_poses_in_another_form_give_the_same_image))
