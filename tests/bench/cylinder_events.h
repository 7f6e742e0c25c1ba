/* List-mode events from a uniform elliptical cylinder, 350 mm by 250 mm, as long as the scanner. */
#ifndef PETRECON_TESTS_BENCH_CYLINDER_EVENTS_H
#define PETRECON_TESTS_BENCH_CYLINDER_EVENTS_H

#include "projectors/geometry/event.h"
#include "projectors/geometry/scanner.h"
#include "projectors/geometry/tof.h"

/* Fills a host array, the same on every call. The scanner is a cylinder or a polygon. */
void cylinder_events(const struct scanner *scanner, const struct tof *tof, int64_t count,
                     struct event *events);

#endif
