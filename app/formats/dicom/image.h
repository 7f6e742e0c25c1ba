/* One DICOM file of grey images: a slice, or all the frames of an enhanced file. */
#pragma once

#include "app/formats/dicom/dicom.h"
#include "core/pool.h"
#include "core/volume.h"

enum {
    DICOM_UID_SIZE = 72,
    DICOM_MARKS = 6,
};

/* What a series says besides its voxels. Whatever it leaves out is zero, empty or false. */
struct series_facts {
    char modality[17];
    enum patient_position position;
    bool is_mu_map;          /* the mMR's */
    double kvp, scanned_mm;  /* a CT's voltage, and the diameter of its measured field */
    bool is_dynamic;         /* PET in frames or gates */
    int stated_slices;       /* of a PET volume */
    bool has_axis_between;   /* its maker has the scanner's axis between the middle pixels */
    bool has_centre;         /* petrecon wrote it, and with it: */
    double centre_lps_mm[3]; /* the scanner's centre */
};

struct dicom_slice {
    const struct dicom_image *image;
    double position_mm[3];  /* of the first pixel's centre, in L, P, S */
    double direction[2][3]; /* along a row, and down a column */
    double spacing_mm[2];   /* likewise */
    double thickness_mm, slope, intercept;
    bool is_placed;
    uint64_t marks[DICOM_MARKS]; /* hashes of the tags that tell the volumes of a series apart */
    int64_t place;               /* among the volume's slices, once they are stacked */
};

/* Such as "echo time (0018,0081)". */
const char *dicom_mark_name(int mark);

struct dicom_image {
    const char *path;
    struct dicom_slice *slices; /* one for each frame; NULL if the file holds no image */
    struct toolkit_pixels pixels;
    int stored_bits, high_bit;
    bool is_signed, is_localiser;
    const char *unusable; /* what it is, if that cannot be a slice of a volume */
    char series[DICOM_UID_SIZE];
    int series_number;
    int pet_index; /* from 1 */
    struct series_facts facts;
};

/* Reads the header, and checks that the pixels are all there. The image borrows the path. */
int dicom_image_read(const char *path, struct dicom_image *image, struct pool *pool,
                     struct error *err);
/* Puts each slice at its `place` in `values`: CT in HU, and the mMR's mu-map in 1/cm. Adds the
 * numbers as they are stored to `stored_sum`. `values` may be NULL. */
int dicom_image_decode(const struct dicom_image *image, float *values, double *stored_sum,
                       struct error *err);
