/* The peer's side of a comparison. */
#pragma once

#include "tests/bench/bench.h"
#include "tests/bench/peer.h"

/* Times the projection of the lines that are set, on CUDA at the fastest of the block sizes 32 to
 * 512, and prints a line. Forward projection leaves its result in `values`; back projection adds
 * to `image` many times. */
int peer_time_forward(struct bench *bench, const struct peer *peer, const float *image,
                      float *values, struct timing *timing);
int peer_time_back(struct bench *bench, const struct peer *peer, const float *values, float *image,
                   struct timing *timing);
