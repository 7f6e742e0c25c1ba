/* What the scatter estimate is told of the activity beyond a bed's rings: data.outside_activity,
 * and coarse images of the neighbouring beds. Each of those is made from its own bed alone, so that
 * no result depends on the order of the parts, or on where a job was resumed. */
#pragma once

#include "app/plan/plan.h"
#include "app/plan/volume_input.h"
#include "recon/study/backgrounds.h"

/* Start it zeroed. */
struct outside_activity {
    struct read_volume given;
    struct activity *images; /* by part; without values until it has been surveyed */
    struct affine_image *volumes;
    struct pool pool;
};

/* Whether `other` belongs to a bed near that of `part`, and has yet to be surveyed. */
bool outside_activity_lacks(const struct outside_activity *outside, const struct part *part,
                            const struct part *other, const struct plan *plan);
/* Copies a part's coarse image. */
int outside_activity_keep(struct outside_activity *outside, const struct plan *plan,
                          const struct part *part, struct activity image, struct error *err);

/* Gives the request its volumes, which last until the next call. */
int outside_activity_list(struct outside_activity *outside, const struct plan *plan,
                          const struct part *part, struct scatter_request *request,
                          struct error *err);
void outside_activity_release(struct outside_activity *outside);
