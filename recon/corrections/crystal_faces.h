/* The face that each crystal turns to the field of view: its outward normal, times its area. */
#pragma once

#include "core/pool.h"
#include "projectors/geometry/scanner.h"

struct crystal_faces {
    const float (*face_mm2)[3]; /* on the host; zeros for a virtual crystal */
    double mean_area_mm2;
    double bore_mm; /* twice the mean distance of the faces' planes from the scanner's middle */
};

/* A table has only places, so its faces come from each crystal's neighbours: the plane that holds
 * most of them, and the cell of their lattice in it. */
int crystal_faces_find(const struct scanner *scanner, struct pool *pool,
                       struct crystal_faces *faces, struct error *err);
