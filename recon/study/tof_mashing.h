/* Mashing divides the time window of the data's TOF bins into fewer, wider bins. */
#pragma once

#include "projectors/geometry/event.h"

/* The middle `fine` bins of the data become `mashed` equal ones; both are 0 without time of flight.
 * Unless `mashed` divides `fine`, some fine bins lie across an edge, and are shared by length. */
struct tof_mashing {
    int fine, mashed;
};

/* Bins no wider than `factor` of the `bins`. Those of events run from -n to n, so their number is
 * odd. With `whole_groups` they are exactly that wide, and the outer bins may be left over. */
struct tof_mashing tof_mashing_of(int bins, int factor, bool events, bool whole_groups);

/* The variance that the sharing adds to a time, in squared fine bins. */
double tof_mashing_variance(struct tof_mashing mashing);

/* An event of a shared bin goes to one side by lot, so counts stay Poisson. `first` numbers the
 * first event, and decides the lots. Events beyond the fine bins end beyond the mashed ones. */
void tof_mash_events(struct tof_mashing mashing, struct event *events, int64_t first,
                     int64_t count);

/* The fine bins that make up a mashed one, both counted from 0. Parts after its last have no share.
 */
struct tof_part {
    int bin;
    float share;
};
int tof_mashing_most_parts(struct tof_mashing mashing);
struct tof_part tof_mashing_part(struct tof_mashing mashing, int mashed_bin, int part);

/* From [chord][fine bin][plane] to [chord][mashed bin][plane]. */
void tof_mash_chords(struct tof_mashing mashing, const float *fine, int64_t chords, int64_t planes,
                     float *mashed);
