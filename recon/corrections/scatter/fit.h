/* Fits the simulated scatter to the prompts: one scale, and the activity beyond each end.
 *
 * Every unknown keeps its physical value unless the counts demand another. An error in the level
 * of the randoms is fitted too, so that it is not taken for scatter. */
#pragma once

#include "core/portable.h"

/* Where the decays lie: among the rings, or beyond one of their ends. */
enum scatter_source {
    SOURCE_INSIDE,
    SOURCE_LOW,
    SOURCE_HIGH,
    SCATTER_SOURCES,
};

/* Counts in some lines. `even` has the shape of the randoms: it is the background if there is one,
 * and else the efficiency. */
struct fit_sums {
    float prompts, trues, background, even, scatter[SCATTER_SOURCES];
};

PORTABLE void fit_sums_add(struct fit_sums *sums, const struct fit_sums *more)
{
    sums->prompts += more->prompts;
    sums->trues += more->trues;
    sums->background += more->background;
    sums->even += more->even;
    for (int source = 0; source < SCATTER_SOURCES; source++)
        sums->scatter[source] += more->scatter[source];
}

/* The tails are the lines that miss all activity. */
struct fit_group {
    struct fit_sums crossing, tails;
};

struct fit_evidence {
    const struct fit_group *groups;
    int count;
    bool has_background;
};

/* What multiplies each of those sums in the expected counts. */
struct fit_gains {
    double image, scatter[SCATTER_SOURCES], even;
};

struct scatter_fit {
    double scale;       /* the estimate over the simulation */
    double counts;      /* the estimate's sum */
    double fraction;    /* that, over the prompts less the background */
    double outside;     /* the share of the estimate that comes from beyond the rings */
    double even_excess; /* counts like randoms that the background lacks, over those prompts */
    double data_weight; /* how far the counts can set the scale: from 0 to 1 */
    bool limited;       /* they asked for an implausibly large scale */
    bool is_absent;     /* they clearly hold no scatter */
    bool may_be_absent; /* they are too few to rule that out */
};

struct fit_prior {
    double scale_spread, scale_limit; /* how far it usually lies from 1, and the most it may be */
    double tail_error;    /* how well tails that held all the scatter would tell the scale */
    double decays;        /* that were followed from among the rings */
    bool end_is_given[2]; /* the activity just beyond the low and the high end */
};

BEGIN_C_DECLS

void scatter_fit_solve(const struct fit_evidence *evidence, struct fit_prior prior,
                       struct fit_gains *gains, struct scatter_fit *fit);

END_C_DECLS
