/* List-mode scans of a head that moves, whose photon pairs are followed one by one with none of the
 * projectors and none of the program's algebra of poses.
 *
 * The head is an ellipsoid of water. It has a folded shell like the cortex, a core, and three hot
 * lesions that break its symmetry. It lies on a bed. Nothing scatters. */
#pragma once

#include "tests/support/study.h"

enum {
    MOVING_HEAD_SECONDS = 100,
    MOVING_HEAD_MOST_ROWS = 40,
};

/* A row is an onset in s, and a pose about the scanner's centre in mm and degrees, in RAS. */
struct moving_head {
    double rows[MOVING_HEAD_MOST_ROWS][7];
    int count;
    bool feet_first, without_tof;
    bool last_first;     /* the events are written in that order */
    bool reverses;       /* the core overtakes the shell; the first tenth has no tracer */
    bool is_ball;        /* the tracer has no folds or lesions, and a full reversal */
    double centre_mm[3]; /* of the scanner, in RAS */
    int decays;
    uint64_t seed;
};

/* Writes events.npy, its true poses.tsv, mu.nii, bed.nii, and a.cfg, which has no motion.rigid and
 * makes out/a.nii. */
void moving_head_write(struct fixture *f, const struct moving_head *head);

/* How far a table of poses is from the true ones, 70 mm from the centre: the error that 95 % of the
 * scan's time stays under. */
double moving_head_pose_error_mm(struct fixture *f, const struct moving_head *head,
                                 const char *name);
