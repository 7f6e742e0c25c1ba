/* A whole-body scan. Each bed position has a plan of its own, whose grid is a run of the planes of
 * the whole image; the whole image is centred between the two outermost positions. */
#ifndef PETRECON_APP_PLAN_BEDS_H
#define PETRECON_APP_PLAN_BEDS_H

#include "app/plan/plan.h"

struct bed {
    struct plan plan;
    int first_plane; /* of the whole image; the bed's planes may reach beyond its ends */

    struct settings settings; /* as for a scan of this bed alone */
    struct event_cache events;
};

/* Fills a plan that has only its settings so far. It gets one frame, which spans all beds. */
int beds_plan(struct plan *whole, struct error *err);
void beds_release(struct plan *whole);

/* Warns of beds that will not match. */
void beds_warn(const struct plan *whole);
void beds_describe(const struct plan *whole, void (*print)(const char *format, ...));

/* The whole image's grid, in the scanner of a bed position. */
struct grid beds_whole_grid(const struct plan *whole, int bed);

#endif
