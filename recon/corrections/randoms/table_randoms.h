/* Randoms from the delayed window for a table of crystals: the product of two singles rates, for
 * every pair that is in coincidence. One estimator serves frame after frame. */
#pragma once

#include "recon/model/term.h"

struct table_randoms;

/* A pair is in coincidence if its `efficiency` is above 0. That term must take any pair, and is
 * borrowed for as long as the estimator or one of its terms lasts. */
int table_randoms_create(struct term *efficiency, struct table_randoms **out, struct error *err);
void table_randoms_destroy(struct table_randoms *randoms);

/* Adds delayeds from a device array. Those of pairs that are not in coincidence are left out. */
int table_randoms_add(struct table_randoms *randoms, const struct event *events, int64_t count,
                      struct error *err);
/* From the delayeds added since the last call: the expected counts in a whole line, and their sum.
 * With many delayeds the rates are nearly the maximum-likelihood ones. With few, each is drawn to
 * the mean of the crystals next to it in the table, and that to the scanner's. */
int table_randoms_fit(struct table_randoms *randoms, struct term **out, double *total,
                      struct error *err);
