/* From the slices of one series to the volume that they make. */
#pragma once

#include "app/formats/dicom/image.h"
#include "app/formats/volume.h"

/* Sorts the slices by where they lie, gives each its `place`, and fills all of `volume` but its
 * values. The step between slices need not be normal to them: a tilted gantry gives a shear.
 * Refuses slices that are unlike, repeated or unevenly spaced, and names them and `path`. */
int dicom_stack(const char *path, struct dicom_slice **slices, int count, struct volume *volume,
                struct error *err);

/* The angle between the slices' normal and the step from one to the next. */
double dicom_stack_tilt_deg(const struct volume *volume);
