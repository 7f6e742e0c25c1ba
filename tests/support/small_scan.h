/* A simulated scan that reconstructs in a fraction of a second: an off-centre object with
 * attenuation, uneven efficiencies, gaps and randoms, on a grid with unequal sides. */
#pragma once

#include "recon/data/histogram.h"
#include "recon/data/likelihood.h"
#include "tests/support/suite.h"

struct small_scan_options {
    struct backend *backend;
    bool tof;
    double counts, randoms_fraction, psf_fwhm_mm;
};

struct small_scan {
    struct layout *layout;
    struct system *system;
    struct model model;
    float *truth; /* on the host */
    struct event_list events;
    struct histogram *histogram;
    struct term *prompts;
    struct term *terms[8]; /* all that it owns */
    /* Of the last small_scan_likelihood. */
    struct sensitivity *sensitivity;
    struct measurement *data;
    struct likelihood *likelihood;
};

/* The counts are drawn on the CPU, so that every backend gets the same ones. */
struct small_scan *small_scan_create(struct fixture *f, struct small_scan_options options);
void small_scan_destroy(struct small_scan *scan);

/* Replaces the scan's likelihood. A budget of 0 streams all that can be. */
struct likelihood *small_scan_likelihood(struct fixture *f, struct small_scan *scan, bool listmode,
                                         int subsets, int64_t budget_bytes);
