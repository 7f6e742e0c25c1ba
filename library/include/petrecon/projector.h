/* Joseph's projector over lines with any end points: forward and back, without time of flight
 * (TOF), for TOF sinograms and for TOF events. A projection is a line integral, in the image's unit
 * times mm, and back projection is its adjoint. The same call on the same kind of device gives the
 * same bits, whatever the number of threads. */
#ifndef PETRECON_PROJECTOR_H
#define PETRECON_PROJECTOR_H

#include <petrecon/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Which samples count near a line's ends and far from a TOF bin's centre. */
enum petrecon_cut_rule {
    /* Those between the ends, and within `tof_sigmas` rounded up to whole bins. */
    PETRECON_CUT_DEFAULT = 0,
    /* Those that parallelproj 1.10 takes, with its normalisation. */
    PETRECON_CUT_PARALLELPROJ_1 = 1
};

struct petrecon_projector_options {
    size_t struct_size;
    struct petrecon_grid grid;
    enum petrecon_memory image_memory;
    enum petrecon_cut_rule cut_rule;
};

enum petrecon_line_kind {
    PETRECON_NON_TOF = 0,      /* one value for each line; the tof_ members are not read */
    PETRECON_TOF_SINOGRAM = 1, /* tof_bins values for each line, bins fastest */
    PETRECON_TOF_EVENTS = 2    /* one value for each line, that of its tof_bin */
};

/* TOF distances run along a line from its middle, and are positive towards its first end. A bin's
 * weight is a Gaussian integrated over the bin. An event's bin b is centred at offset + b * width,
 * and a sinogram's bin i at offset + (i - (tof_bins - 1) / 2.0) * width.
 *
 * A line projects to 0 if it misses the grid, has no length, or has an end, a sigma or an offset of
 * its own that cannot be used, such as NaN. */
struct petrecon_lines {
    size_t struct_size;
    enum petrecon_line_kind kind;
    enum petrecon_memory memory; /* of the arrays here, and of the values */
    int64_t count;
    const float *first_mm, *second_mm; /* x, y and z of each line's ends */

    int tof_bins;     /* of a sinogram */
    float tof_bin_mm; /* a bin's width */
    float tof_sigma_mm, tof_offset_mm;
    float tof_sigmas;                /* where the weight is cut off; 3 is usual */
    const int16_t *tof_bin;          /* of each event */
    const float *tof_line_sigma_mm;  /* NULL, or one for each line in place of tof_sigma_mm */
    const float *tof_line_offset_mm; /* likewise for tof_offset_mm */
};

struct petrecon_projector;

enum petrecon_status petrecon_projector_create(struct petrecon_device *device,
                                               const struct petrecon_projector_options *options,
                                               struct petrecon_projector **projector,
                                               struct petrecon_error *error);
void petrecon_projector_destroy(struct petrecon_projector *projector);

/* Overwrites every value. */
enum petrecon_status petrecon_projector_forward(struct petrecon_projector *projector,
                                                const struct petrecon_lines *lines,
                                                const float *image, float *values,
                                                struct petrecon_error *error);
/* Adds to the image. A value that is not finite makes every voxel NaN. */
enum petrecon_status petrecon_projector_back(struct petrecon_projector *projector,
                                             const struct petrecon_lines *lines,
                                             const float *values, float *image,
                                             struct petrecon_error *error);

#ifdef __cplusplus
}
#endif

#endif
