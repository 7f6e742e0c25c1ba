/* The last steps from a solver's image to the one that is written. */
#pragma once

#include "core/backend.h"
#include "core/grid.h"
#include "core/volume.h"
#include "recon/study/frame.h"
#include "recon/study/support.h"

/* Overwrites a host array with a device image after a Gaussian filter, which may be none. */
int postfilter_download(struct backend *backend, const struct grid *grid, const double fwhm_mm[3],
                        const float *image, float *host, struct error *err);

/* The same for an image within a larger grid, as inset_crop cuts it, into the values of a volume of
 * one frame. */
int frame_download(struct backend *backend, struct inset inset, bool masks, const double fwhm_mm[3],
                   const float *whole, const struct volume *frame, struct error *err);

/* Converts a host array from 1/mm in place. */
void attenuation_to_hounsfield(double water_per_mm, float *values, int64_t count);

/* Converts a host array from Bq/mL in place. */
void activity_to_suv(double suv_per_bq_per_ml, float *values, int64_t count);

/* Joins the images of bed positions. Where they overlap, each counts by its sensitivity times its
 * exposure, which is how many counts a unit of activity gave it. All arrays are on the host. These
 * two are on the whole grid, and start as zeros. */
struct blend {
    struct grid grid;
    float *image, *weights;
};

/* A run of the whole grid's planes, which may reach beyond its ends. */
struct blend_bed {
    int first_plane, planes;
    const float *image, *sensitivity;
    double exposure_share; /* of all beds' */
};

void blend_add(struct blend *blend, const struct blend_bed *bed);

/* An image of a uniform cylinder, from whose activity a calibration follows. */
struct cylinder_scan {
    struct grid grid;
    const float *values; /* on the host, [frame][z][y][x] */
    const struct frame *frames;
    int frame_count;
    double diameter_mm;
};

/* Finds the cylinder in an image that was made with the factor `used`, and gives the factor at
 * which its middle would hold `bq_per_ml`. An image without one is an input error. */
int cylinder_calibrate(const struct cylinder_scan *scan, double bq_per_ml, double used,
                       double *factor, struct error *err);
