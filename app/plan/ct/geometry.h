/* The geometry of a CT scan, from the settings, their tables and the projections' header. */
#ifndef PETRECON_APP_PLAN_CT_GEOMETRY_H
#define PETRECON_APP_PLAN_CT_GEOMETRY_H

#include "app/config/settings.h"
#include "projectors/ct/geometry.h"

/* Resolves the defaults in the settings. The geometry has only the views that ct.views keeps, and
 * they belong to the pool. */
int ct_acquisition_read(struct settings *settings, struct pool *pool, struct ct_geometry *geometry,
                        struct error *err);

/* The key that the views' angles come from, for messages. */
const void *ct_acquisition_source(const struct settings *settings);

#endif
