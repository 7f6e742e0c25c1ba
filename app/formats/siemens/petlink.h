/* The 32-bit words of Siemens' PETLINK list mode. Their top bits are 00 for a delayed event and 01
 * for a prompt, each with a bin's address; 100 for a time in ms; 101 for the singles of a bucket;
 * anything else for other tags. The address counts the bins of a Siemens sinogram of span 1. */
#pragma once

#include <stdint.h>

#define PETLINK_DELAYED UINT32_C(0)
#define PETLINK_PROMPT (UINT32_C(1) << 30)
#define PETLINK_ADDRESSES (UINT32_C(1) << 30)
#define PETLINK_TIME_TAG (UINT32_C(1) << 31)
#define PETLINK_TIMES (UINT32_C(1) << 29)
#define PETLINK_SINGLES_TAG (UINT32_C(5) << 29)
/* The low bits are the rate over the header's scale factor, and those above them the bucket. */
#define PETLINK_SINGLES_RATES (UINT32_C(1) << 19)
#define PETLINK_SINGLES_SCALE 8
