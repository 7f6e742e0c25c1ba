/* What the files of the binding share. */
#pragma once

#include "app/binding/binding.h"
#include "app/job/workspace.h"
#include "recon/data/operator.h"

#include <locale.h>

struct loaded_model {
    struct config *config;
    struct event_cache events;
    struct plan *plan;
    const struct part *part;
    struct log log;
    struct watcher canceller;
    struct stopwatch stopwatch; /* has the backend */
    struct workspace *workspace;
    struct solver_problem problem;
    struct data_operator *op;
    const float *initial;
    json_t *diagnostics;
    char *description;
    struct pool pool;
};

/* Refuses a sweep. */
int binding_load_config(const struct binding_config *given, enum settings_command command,
                        bool is_for_model, struct config **out, struct error *err);

/* The caller's locale may have decimal commas, so this thread leaves it while it reads files. */
locale_t binding_enter_c_locale(void);
void binding_leave_c_locale(locale_t callers);

/* To be freed; NULL on failure. */
char *model_describe(const struct loaded_model *model, struct error *err);
