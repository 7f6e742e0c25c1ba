/* What a plan holds for CT data. */
#ifndef PETRECON_APP_PLAN_CT_CT_PLAN_H
#define PETRECON_APP_PLAN_CT_CT_PLAN_H

#include "app/config/settings.h"
#include "recon/solvers/analytic/fbp.h"

/* Checks the settings and headers, resolves the defaults, and fills all but the projections. */
int ct_plan_fill(struct settings *settings, struct pool *pool, struct ct_problem *problem,
                 struct error *err);

void ct_plan_describe(const struct settings *settings, const struct ct_problem *problem,
                      void (*print)(const char *format, ...));

static inline const char *ct_units(const struct settings *settings)
{
    return settings->ct.water_per_mm > 0 ? "HU" : "1/mm";
}

static inline struct fbp_options fbp_options_of(const struct settings *settings)
{
    const struct recon_settings *recon = &settings->recon;

    return (struct fbp_options){.ramp = {recon->filter, recon->cutoff},
                                .precision = recon->precision};
}

#endif
