#include "recon/corrections/scatter/fit.h"

/* The unknowns are the sources' gains over that of the image, and then the even counts over a unit
 * of their own. */
enum {
    EVEN = SCATTER_SOURCES,
    UNKNOWNS,
    ROUNDS = 12,
    WIDE_ROUNDS = 3, /* these let the counts lead, so that the priors cannot hold a false optimum */
    SWEEPS = 500,
};

/* Student's distribution. With few degrees of freedom it holds an unknown that the counts hardly
 * move, and lets go of one that they move far. */
struct belief {
    double spread, freedom;
};

/* For the activity beyond an end, and the level of the randoms. Given activity yields only to a
 * gross misfit, such as that of a wrong unit. */
static const struct belief carried = {0.3, 2}, given = {0.02, 50}, randoms_level = {0.03, 2};
/* For an unknown that is left to the counts. */
static const double free_spread = 0.3;
/* However many counts the tails hold, the shapes of their scatter and randoms are no better than
 * this. */
static const double scatter_error = 0.01, randoms_error = 0.002;
/* The simulation's noise in some lines is this, over the root of the decays times the lines' share
 * of the scatter. */
static const double decay_noise = 3;
/* Lines with less of the scatter than this get only a few simulated photons, and cannot show that
 * there is none. */
static const double least_telling_share = 0.003;
/* A group is an outlier if it is off by this many standard deviations, which include an error of
 * its own. */
static const double outlier_deviations = 4, group_error = 0.15;

/* The function x' matrix x / 2 - x' vector. */
struct quadratic {
    double matrix[UNKNOWNS][UNKNOWNS], vector[UNKNOWNS];
    double scatter; /* that is simulated in the lines that it rests on */
};

struct problem {
    const struct fit_evidence *evidence;
    struct fit_prior prior;
    struct fit_sums all, tails;
    double inflation;  /* of the tails' variance, by the errors of shape */
    double tail_error; /* of the scale in the tails, as a measure of that in all lines */
    double units[UNKNOWNS];
};

static double scatter_of(const struct fit_sums *sums)
{
    return (double)sums->scatter[SOURCE_INSIDE] + sums->scatter[SOURCE_LOW] +
           sums->scatter[SOURCE_HIGH];
}

static double share_of_tails(const struct problem *problem)
{
    return fmax(scatter_of(&problem->tails) / scatter_of(&problem->all), 1e-3);
}

/* Gives the counts for a unit of each unknown, and returns those for x. */
static double fill_row(const struct problem *problem, const struct fit_sums *sums,
                       const double x[UNKNOWNS], double row[UNKNOWNS])
{
    double counts = 0;

    for (int k = 0; k < UNKNOWNS; k++) {
        row[k] = problem->units[k] * (k == EVEN ? sums->even : sums->scatter[k]);
        counts += x[k] * row[k];
    }
    return counts;
}

static void add_square(struct quadratic *cost, const double row[UNKNOWNS], double counts,
                       double weight)
{
    for (int k = 0; k < UNKNOWNS; k++) {
        cost->vector[k] += weight * row[k] * counts;
        for (int j = 0; j < UNKNOWNS; j++)
            cost->matrix[k][j] += weight * row[k] * row[j];
    }
}

/* The image can take up any counts in lines that cross the activity, so those tell
 * only if they hold clearly fewer than their scatter alone. Tails that are clearly too full hold
 * true pairs after all, and fade out. */
static void add_misfit(const struct problem *problem, const struct fit_sums *sums, bool are_tails,
                       const double x[UNKNOWNS], struct quadratic *misfit)
{
    if (!(sums->scatter[SOURCE_INSIDE] > 0))
        return;

    double row[UNKNOWNS];
    const double known =
        sums->background + (are_tails ? problem->units[SOURCE_INSIDE] * sums->trues : 0);
    const double modelled = known + fill_row(problem, sums, x, row);
    const double expected = fmax(modelled, 0.1 * row[SOURCE_INSIDE]);
    if (!(expected > 0 && (are_tails || sums->prompts < expected)))
        return;

    const double excess =
        (sums->prompts - expected) /
        (outlier_deviations * sqrt(1 + expected + pow(group_error * expected, 2)));
    const double outlying = excess > 0 ? excess * excess : 0;
    if (!are_tails && excess >= -1)
        return;
    add_square(misfit, row, sums->prompts - known,
               1 / (problem->inflation * expected * (1 + outlying * outlying)));
    misfit->scatter += scatter_of(sums);
}

/* Minus the Poisson log-likelihood around x. */
static struct quadratic misfit_around(const struct problem *problem, const double x[UNKNOWNS])
{
    struct quadratic misfit = {{{0}}, {0}, 0};

    for (int n = 0; n < problem->evidence->count; n++) {
        add_misfit(problem, &problem->evidence->groups[n].tails, true, x, &misfit);
        add_misfit(problem, &problem->evidence->groups[n].crossing, false, x, &misfit);
    }
    return misfit;
}

/* Of the Gaussian that stands for a belief at this distance from its middle. */
static double prior_precision(double away, struct belief belief)
{
    return (belief.freedom + 1) / (belief.freedom * belief.spread * belief.spread + away * away);
}

static struct belief widened(struct belief belief, double width)
{
    return (struct belief){width * belief.spread, belief.freedom};
}

/* Ties unknown k to another, or with `other` negative to a value. */
static void add_prior(struct quadratic *cost, const double x[UNKNOWNS], int k, int other,
                      double value, struct belief belief)
{
    const double precision = prior_precision(x[k] - (other < 0 ? value : x[other]), belief);

    cost->matrix[k][k] += precision;
    if (other < 0) {
        cost->vector[k] += precision * value;
        return;
    }
    cost->matrix[other][other] += precision;
    cost->matrix[k][other] -= precision;
    cost->matrix[other][k] -= precision;
}

/* Coordinate descent, which keeps to the bounds. */
static void minimise(const struct problem *problem, const struct quadratic *cost,
                     double x[UNKNOWNS])
{
    const double least[UNKNOWNS] = {[EVEN] = problem->evidence->has_background ? -1 : 0};
    const double most[UNKNOWNS] = {problem->prior.scale_limit, INFINITY, INFINITY, INFINITY};

    for (int sweep = 0; sweep < SWEEPS; sweep++)
        for (int k = 0; k < UNKNOWNS; k++) {
            double slope = -cost->vector[k];

            for (int j = 0; j < UNKNOWNS; j++)
                slope += cost->matrix[k][j] * x[j];
            x[k] = fmin(fmax(x[k] - slope / cost->matrix[k][k], least[k]), most[k]);
        }
}

/* The image's gain makes the trues and the scatter sum to the counts. If the last estimate was too
 * small, the image is too bright and its scatter too large. Without this gain the turns would
 * oscillate, and diverge once half of the counts are scatter. It tends to 1 as they converge. */
static void balance(struct problem *problem, const double x[UNKNOWNS])
{
    const struct fit_sums *all = &problem->all;
    const double net = all->prompts - all->background - x[EVEN] * problem->units[EVEN] * all->even;
    double modelled = all->trues;

    for (int source = 0; source < SCATTER_SOURCES; source++)
        modelled += x[source] * all->scatter[source];
    for (int source = 0; source < SCATTER_SOURCES; source++)
        problem->units[source] = fmax(net, 0) / modelled;
}

/* The first rounds have priors that are `widening` times as wide. */
static void solve(struct problem *problem, double widening, double x[UNKNOWNS])
{
    const struct belief scale = {hypot(problem->prior.scale_spread, problem->tail_error), 2};

    for (int round = 0; round < ROUNDS; round++) {
        const double width = round < WIDE_ROUNDS ? widening : 1;
        struct quadratic cost = misfit_around(problem, x);

        add_prior(&cost, x, SOURCE_INSIDE, -1, 1, widened(scale, width));
        add_prior(&cost, x, EVEN, -1, 0, widened(randoms_level, width));
        for (int end = 0; end < 2; end++)
            add_prior(&cost, x, SOURCE_LOW + end, SOURCE_INSIDE, 0,
                      problem->prior.end_is_given[end] ? given : widened(carried, width));
        minimise(problem, &cost, x);
        balance(problem, x);
    }
}

/* What the counts alone say of one scale for all sources. */
struct opinion {
    double scale, deviation;
};

/* The even counts may be off by `even_spread`. */
static struct opinion opinion_of(const struct quadratic *misfit, double even_spread)
{
    const double slack = even_spread * even_spread;
    const double even_variance = slack / (1 + slack * misfit->matrix[EVEN][EVEN]);
    double own = 0, mixed = 0, pull = 0;

    for (int k = 0; k < SCATTER_SOURCES; k++) {
        for (int j = 0; j < SCATTER_SOURCES; j++)
            own += misfit->matrix[k][j];
        mixed += misfit->matrix[k][EVEN];
        pull += misfit->vector[k];
    }

    const double precision = own - mixed * mixed * even_variance;
    if (!(precision > 0))
        return (struct opinion){1, INFINITY};
    return (struct opinion){(pull - mixed * misfit->vector[EVEN] * even_variance) / precision,
                            1 / sqrt(precision)};
}

/* The scale may well be near 0, and is surely not 1. The less of the scatter the lines hold, the
 * more roughly they are simulated, and the nearer it must be. */
static bool denies_scatter(struct opinion opinion, double share)
{
    return share > least_telling_share &&
           opinion.scale < fmin(0.2, 5 * share) + 2 * opinion.deviation &&
           opinion.scale < 1 - 4 * opinion.deviation;
}

/* Divides a scale's distance from 1 between the detector and the error of the tails. */
static double hold_scale(const struct problem *problem, double fitted)
{
    const double variance = problem->tail_error * problem->tail_error;
    const struct belief detector = {problem->prior.scale_spread, 2};
    double away = fitted - 1;

    for (int round = 0; round < 4 * ROUNDS; round++)
        away = (fitted - 1) / (1 + variance * prior_precision(away, detector));
    return 1 + away;
}

static void set_errors(struct problem *problem, double simulation_error)
{
    const struct fit_sums *tails = &problem->tails;
    const double scatter = problem->units[SOURCE_INSIDE] * scatter_of(tails);
    const double randoms = fmax(tails->background, tails->prompts - scatter);

    problem->inflation = 1 + (pow(hypot(scatter_error, simulation_error) * scatter, 2) +
                              pow(randoms_error * randoms, 2)) /
                                 (1 + scatter + randoms);
    problem->tail_error = problem->prior.tail_error / sqrt(share_of_tails(problem));
    if (problem->evidence->has_background)
        problem->units[EVEN] = 1;
    else if (tails->even > 0)
        problem->units[EVEN] = scatter / tails->even;
}

static void weigh_counts(const struct problem *problem, const double x[UNKNOWNS],
                         struct scatter_fit *fit)
{
    const struct quadratic misfit = misfit_around(problem, x);
    const struct opinion opinion = opinion_of(&misfit, free_spread);
    const double share = misfit.scatter / scatter_of(&problem->all);

    /* Without a background, randoms could only make the scatter less. */
    fit->is_absent =
        denies_scatter(opinion, share) ||
        (!problem->evidence->has_background && denies_scatter(opinion_of(&misfit, 0), share));
    fit->may_be_absent = opinion.scale < 0.2 + 4 * opinion.deviation;
    fit->data_weight =
        1 / (1 + pow(hypot(opinion.deviation, problem->tail_error) / free_spread, 2));
}

void scatter_fit_solve(const struct fit_evidence *evidence, struct fit_prior prior,
                       struct fit_gains *gains, struct scatter_fit *fit)
{
    struct problem problem = {.evidence = evidence, .prior = prior};
    const struct fit_sums *all = &problem.all;
    double x[UNKNOWNS] = {1, 1, 1, 0};

    for (int n = 0; n < evidence->count; n++) {
        fit_sums_add(&problem.all, &evidence->groups[n].crossing);
        fit_sums_add(&problem.all, &evidence->groups[n].tails);
        fit_sums_add(&problem.tails, &evidence->groups[n].tails);
    }
    *fit = (struct scatter_fit){.scale = 1};

    *gains = (struct fit_gains){.image = 1};
    if (!(scatter_of(all) > 0 && all->trues > 0))
        return;
    balance(&problem, x);
    /* The simulation's noise cannot hide that there is no scatter. */
    set_errors(&problem, 0);
    weigh_counts(&problem, x, fit);
    set_errors(&problem, decay_noise / sqrt(prior.decays * share_of_tails(&problem)));
    solve(&problem, fmin(fmax(sqrtf(problem.tails.prompts) / 10, 1), 10), x);

    const double fitted = x[SOURCE_INSIDE];
    fit->limited = fitted >= prior.scale_limit && fit->data_weight > 0.5;
    fit->scale = hold_scale(&problem, fitted);
    for (int source = 0; source < SCATTER_SOURCES; source++)
        x[source] = fit->scale * (fitted > 0 ? x[source] / fitted : 1);
    balance(&problem, x);
    for (int source = 0; source < SCATTER_SOURCES; source++) {
        gains->scatter[source] = problem.units[source] * x[source];
        fit->counts += gains->scatter[source] * all->scatter[source];
    }
    gains->even = x[EVEN] * problem.units[EVEN];
    /* The image keeps some activity, or OSEM could never bring it back. */
    gains->image = fmax(problem.units[SOURCE_INSIDE], 0.1);
    if (fit->counts > 0)
        fit->outside =
            1 - gains->scatter[SOURCE_INSIDE] * all->scatter[SOURCE_INSIDE] / fit->counts;
    if (all->prompts > all->background) {
        fit->fraction = fit->counts / (all->prompts - all->background);
        fit->even_excess = gains->even * all->even / (all->prompts - all->background);
    }
}
