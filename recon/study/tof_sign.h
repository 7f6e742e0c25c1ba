/* Tells from events whether their TOF bins have the wrong sign. */
#pragma once

#include "projectors/geometry/scanner.h"
#include "projectors/geometry/tof.h"
#include "recon/study/counts.h"

/* The right sign puts the most likely points where the activity is, and the wrong one spreads them
 * about the middle. So the right one has more pairs of points that share a cell. *reversed is set
 * only if the other sign wins clearly, which a centred, even object allows neither. Several
 * threads read at once. */
int tof_sign_test(const struct scanner *scanner, const struct tof *tof,
                  const struct event_reader *reader, bool *reversed, struct error *err);
