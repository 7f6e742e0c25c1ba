/* The picture that a scan is checked by: three planes and a maximum-intensity projection, as
 * radiologists see them, and for a dynamic study its frames and count rates. The volume's axes
 * must run along x, y and z, as those of every output do. */
#pragma once

#include "app/files/picture.h"
#include "app/report/result.h"

/* The pixels belong to the pool. `*plane` receives the transaxial plane that is shown. */
int preview_draw(const struct result *result, struct pool *pool, struct picture *picture,
                 int *plane, struct error *err);
