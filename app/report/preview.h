/* Three planes of a volume side by side: transaxial, coronal and sagittal. As radiologists see
 * them: the patient's right is on the left, and the front and the head are up or to the left. The
 * volume's axes must run along x, y and z, as those of every output do. Frames are averaged. */
#pragma once

#include "app/files/picture.h"
#include "recon/study/display.h"

/* `outline` may be NULL; the edge of where it is set is drawn in colour. The pixels belong to
 * `pool`. */
int preview_draw(const struct volume *volume, const uint8_t *outline,
                 const struct preview_view *view, struct pool *pool, struct picture *picture,
                 struct error *err);
