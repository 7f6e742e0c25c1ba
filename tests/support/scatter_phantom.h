/* The scan for which tests/data holds STIR's single scatter: see the README there. */
#pragma once

#include "recon/corrections/scatter/transport.h"
#include "tests/support/suite.h"

/* The arrays are on the host, in the fixture's pool. The caller destroys the layout. */
struct scatter_phantom {
    struct layout *layout;
    int64_t lines;
    struct mu_map mu;
    float *activity; /* on the grid of `mu`; 1 in the background */
    float *scatter;  /* STIR's, in mm; without TOF */
};

/* `tof` may be NULL. */
struct scatter_phantom scatter_phantom_create(struct fixture *f, const struct tof *tof);

/* Expected counts, without TOF, with efficiencies that vary by 30 % and some dead lines. */
struct scatter_scan {
    float *efficiency, *trues, *scatter, *randoms;
};

struct scatter_scan scatter_phantom_scan(struct fixture *f, const struct scatter_phantom *phantom,
                                         float counts_per_mm);
/* Poisson counts. */
float *scatter_scan_prompts(struct fixture *f, const struct scatter_scan *scan, int64_t lines,
                            uint64_t seed);
/* Prompts as events, in an order that does not follow their lines. */
struct event *scatter_scan_events(struct fixture *f, const struct layout *layout,
                                  const float *prompts, int64_t *count);

struct scatter_recipe {
    const struct mu_map *maps;
    int map_count;
    struct activity activity;
    enum scatter_orders orders;
    int64_t decays;
};

/* The scatter in mm for all of a layout's bins, and for the events if there are any. */
struct simulated_scatter {
    float *bins, *events;
};

struct simulated_scatter simulate_scatter(struct fixture *f, const struct layout *layout,
                                          struct scatter_recipe recipe, const struct event *events,
                                          int64_t event_count);
/* All orders of the phantom's own, with enough decays for sums over some thousand lines. */
struct scatter_recipe scatter_phantom_recipe(const struct scatter_phantom *phantom);

/* The counts in a line of a cylinder for each decay per mm^2 along it: two crystals' faces, seen
 * from each other. */
double geometric_efficiency_mm2(const struct layout *layout, int64_t line);

/* The layout's crystals on the host, to make a table of. They and the phantom are moved off the
 * origin. */
float (*scatter_phantom_move(struct fixture *f, struct scatter_phantom *phantom))[3];
/* A layout like the phantom's, for a table of its crystals. The caller destroys it. */
struct layout *scatter_phantom_table(struct fixture *f, const struct scatter_phantom *phantom,
                                     float (*crystal_mm)[3]);
