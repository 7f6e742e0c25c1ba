/* List-mode events from a uniform elliptical cylinder, 350 mm by 250 mm, as long as the scanner. */
#pragma once

#include "projectors/geometry/event.h"
#include "projectors/geometry/scanner.h"
#include "projectors/geometry/tof.h"

/* Fills a host array, the same on every call. The scanner is a cylinder or a polygon. */
void cylinder_events(const struct scanner *scanner, const struct tof *tof, int64_t count,
                     struct event *events);
