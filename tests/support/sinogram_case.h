/* Small sinogram projections for tests, from host arrays to host arrays. */
#pragma once

#include "projectors/sinogram_projector.h"
#include "tests/support/suite.h"

struct sinogram_case {
    struct backend *backend;
    struct sinogram_lines lines;
    struct sinogram_projector_options options; /* all but `lines` */
    struct view_range views;
    struct line_gains gains; /* optional, on the device */
};

/* All views of a scanner, on the backend under test. */
struct sinogram_case sinogram_case_of(struct fixture *f, const struct scanner *scanner,
                                      struct sinogram_binning binning, struct grid grid);
/* Three views of a ring of 120 mm radius with 81 planes, and an uneven grid that is off centre. */
struct sinogram_case sinogram_case_usual(struct fixture *f);
struct tof sinogram_case_tof(int bins, double bin_ps, double fwhm_ps);

int64_t sinogram_case_values(const struct sinogram_case *c);
int64_t sinogram_case_voxels(const struct sinogram_case *c);
bool sinogram_case_uses_sheets(struct fixture *f, const struct sinogram_case *c);
/* Into an array of NaN. */
float *sinogram_case_forward(struct fixture *f, const struct sinogram_case *c, const float *image);
/* Into an image of zeros. */
float *sinogram_case_back(struct fixture *f, const struct sinogram_case *c, const float *values);
