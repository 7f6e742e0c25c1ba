/* List-mode scans whose photon pairs are followed one by one, with none of the projectors or the
 * program's decay arithmetic.
 *
 * The patient is a long rod of 100 mm diameter, whose axis lies at R = 15 mm. Above S = -40 mm it
 * is water; below, it does not attenuate and may have another activity. Nothing scatters. */
#pragma once

#include "app/formats/acquisition.h"
#include "tests/support/study.h"

struct photon_scan {
    double upper_bq_per_ml, lower_bq_per_ml; /* at time zero */
    double half_life_s, positrons;           /* for each decay */
    double start_s, duration_s;
    double offset_mm;     /* of the bed */
    double randoms_per_s; /* as many are written as delayeds */
    struct acquisition header;
};

/* Writes NAME.l.hdr and NAME.l to the scratch folder. */
void photon_scan_write(struct fixture *f, const char *name, const struct photon_scan *scan);

/* Writes the rod's mu.nii, and site.cfg with it, a grid, a solver and out/a.nii as the image. */
void photon_scan_write_site(struct fixture *f);

/* The scanner's corrections.calibration, from the solid angle of two crystals. */
double photon_scan_calibration(void);

/* The mean of a frame in the rod's core, between two values of S. */
double photon_scan_mean(const struct volume *image, int frame, double low_mm, double high_mm);
