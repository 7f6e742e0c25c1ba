/* Between a table of poses, which is in the patient's RAS and on the frames' clock, and a track,
 * which is in the scanner and on the clock of the events. */
#pragma once

#include "app/formats/poses.h"
#include "app/plan/scan.h"
#include "recon/motion/track.h"

/* Reads the file of motion.rigid into mm and radians. It refuses one whose units or times cannot be
 * those of the scan, which must have its frames. */
int poses_input_read(const struct planning *planning, const struct scan *scan,
                     struct pose_table *table, struct error *err);

/* In both, the arrays belong to the pool. */
int poses_to_track(const struct pose_table *table, const struct scan *scan, struct pool *pool,
                   struct track *track, struct error *err);
/* Rounds to a ten-thousandth of a mm. The table passes the checks of poses_input_read. */
int poses_of_track(const struct track *track, const struct scan *scan, struct pool *pool,
                   struct pose_table *table, struct error *err);
