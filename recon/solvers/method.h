/* A reconstruction method, and the driver that runs any of them: it keeps the report of each
 * iteration, goes on from where it is, and saves and restores the method's state. */
#pragma once

#include "core/diagnostics.h"
#include "recon/solvers/analytic/fbp.h"
#include "recon/solvers/method_table.h"
#include "recon/solvers/solver.h"

enum method_trait {
    METHOD_FOR_PET = 1 << 0,
    METHOD_FOR_PARALLEL_BEAM = 1 << 1,
    METHOD_FOR_CONE_BEAM = 1 << 2,
    METHOD_ITERATIVE = 1 << 3,
    METHOD_STATISTICAL = 1 << 4, /* works on a likelihood, which has subsets and can be split */
    METHOD_PENALISED = 1 << 5,
    METHOD_MULTIPLICATIVE = 1 << 6, /* a voxel that is zero stays zero */
    METHOD_CONVERGENT = 1 << 7,     /* starts from the pilot image, and stops at a tolerance */
};

/* A statistical method reads the first group, and any other the second. All is borrowed. */
struct solver_problem {
    struct backend *backend;
    int iterations; /* in all */

    struct likelihood *likelihood;
    struct gibbs *penalty; /* or NULL */
    const float *initial;  /* on the host, or NULL */
    /* One pass of OSEM, on the device; NULL on failure. */
    const float *(*pilot)(void *context, struct error *err);
    void *pilot_context;
    double tolerance, max_distance; /* as in struct svrg_options */
    bool damped;                    /* as in struct osem_options */
    uint64_t seed;

    struct ct_problem integrals;
    struct fbp_options fbp;
    bool nonnegative;
};

/* A named number or flag. A list of them ends at a NULL name. */
struct figure {
    const char *name;
    double value;
    bool is_flag;
};

enum {
    FIGURES_MAX = 12
};

/* NaN if there is none of that name. */
double figure_value(const struct figure *figures, const char *name);

/* With the reports, all that a method needs to go on. The images are on the host, end to end. */
struct solver_state {
    struct figure figures[FIGURES_MAX];
    const float *images;
};

struct method_memory {
    int64_t device_bytes; /* with everything on the device */
    int64_t least_bytes;  /* in sections; a statistical method has none */
    int64_t host_bytes;
    bool projects_twice; /* it holds a second projection of each batch */
};

/* Start it zeroed. */
struct solver {
    const struct method *method;
    const float *image; /* on the device for a statistical method, else on the host */
    int64_t voxels;
    struct iteration_report *reports;
    int iterations;
    bool converged;
    bool in_mid_cycle; /* the state is too large to be saved after this iteration */
    void *own;         /* the method's */
    struct pool pool;
};

struct method {
    const char *title; /* in the sidecar */
    unsigned traits;
    int default_iterations;
    int state_images;
    const char *state_name; /* under which a checkpoint has the figures; NULL for none */

    /* Of a problem that has only its descriptions, and a grid in `integrals`. */
    struct method_memory (*memory)(const struct solver_problem *problem, enum backend_kind kind,
                                   int subsets);
    int (*start)(struct solver *solver, const struct solver_problem *problem,
                 struct diagnostics *diagnostics, struct error *err);
    /* Iterates from solver->iterations on, and reports each iteration to the monitor. */
    int (*advance)(struct solver *solver, const struct solver_problem *problem,
                   const struct solver_monitor *monitor, struct error *err);

    /* The rest may be NULL. The saved images belong to the pool or to the solver. */
    int (*save)(struct solver *solver, struct pool *pool, struct solver_state *state,
                struct error *err);
    int (*restore)(struct solver *solver, const struct solver_state *state, struct error *err);
    void (*describe)(const struct solver *solver, struct figure figures[FIGURES_MAX],
                     struct diagnostics *diagnostics);
    void (*destroy)(void *own);
};

#define METHOD_DECLARATION(name) extern const struct method method_##name;
METHOD_TABLE(METHOD_DECLARATION)
#undef METHOD_DECLARATION

/* Both in the table's order, and ending in NULL. */
extern const struct method *const methods[];
extern const char *const method_names[];

static inline bool method_is(const struct method *method, unsigned traits)
{
    return (method->traits & traits) == traits;
}

/* A solver keeps its work unless it has gone beyond the problem's iterations, so release it when
 * the problem changes in any other way. */
static inline bool solver_goes_on(const struct solver *solver, const struct method *method,
                                  const struct solver_problem *problem)
{
    return solver->method == method && solver->iterations <= problem->iterations;
}

/* Starts the solver unless it goes on, and makes room for its reports. */
int solver_prepare(struct solver *solver, const struct method *method,
                   const struct solver_problem *problem, struct diagnostics *diagnostics,
                   struct error *err);

/* `after_iteration` may be NULL. It stops the solver by failing. */
struct solver_observer {
    struct watcher watcher;
    int (*after_iteration)(void *context, struct solver *solver, struct error *err);
    void *context;
};

int solver_advance(struct solver *solver, const struct solver_problem *problem,
                   const struct solver_observer *observer, struct error *err);
/* Leaves it zeroed. */
void solver_release(struct solver *solver);
