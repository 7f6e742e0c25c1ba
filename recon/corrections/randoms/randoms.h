/* Random coincidences from the delayed window, smoothed by fitting a singles rate to each crystal.
 * One estimator serves frame after frame: add a frame's delayeds, then take its term. */
#pragma once

#include "recon/model/term.h"

struct randoms;

/* `crystal_efficiency` is a host array with 0 for each dead crystal, or NULL if only virtual
 * crystals are dead. A layout without sinograms is an input error. */
int randoms_create(const struct layout *layout, const float *crystal_efficiency,
                   struct randoms **out, struct error *err);
void randoms_destroy(struct randoms *randoms);

/* Adds events from a device array. Those outside the layout or on a dead crystal are left out, and
 * TOF bins are ignored. */
int randoms_add_delayeds(struct randoms *randoms, const struct event *events, int64_t count,
                         struct error *err);

/* Both give a term without TOF: the expected counts in a whole line, positive for every pair of
 * live crystals unless there were no delayeds. `total`, which may be NULL, gets its sum. */

/* From the events added since the last call. */
int randoms_from_events(struct randoms *randoms, struct term **out, double *total,
                        struct error *err);
/* From a sinogram of delayeds on the same layout, with or without TOF. */
int randoms_from_sinogram(struct randoms *randoms, struct term *delayeds, struct term **out,
                          double *total, struct error *err);

/* Fills a host array for randoms_create from an efficiency term: a crystal gets 0 if all bins
 * that hold it are 0. */
int randoms_find_dead_crystals(struct term *efficiency, float *crystal_efficiency,
                               struct error *err);
