/* The geometry of a CT scan, from the settings, their tables and the projections' header. */
#pragma once

#include "app/plan/planning.h"
#include "projectors/ct/geometry.h"

/* Resolves the defaults in the settings. The geometry has only the views that ct.views keeps, and
 * they belong to the pool. */
int ct_geometry_read(const struct planning *planning, struct ct_geometry *geometry,
                     struct error *err);

/* The key that the views' angles come from, for messages. */
const void *ct_geometry_source(const struct settings *settings);
