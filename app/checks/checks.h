/* Advice on inputs and results that may not be what the user meant. A check only reads facts and
 * adds diagnostics. From CHECK_LOADED on, those may be doubts: see app/plan/doubts.h. */
#pragma once

#include "app/checks/table.h"
#include "app/report/part_report.h"

enum check_moment {
    CHECK_SCAN,   /* for each bed of a PET plan */
    CHECK_PLAN,   /* for a PET plan as a whole */
    CHECK_LOADED, /* for each part, with the first half of its report */
    CHECK_SOLVED, /* for each part, with all of it */
    CHECK_RESULT,
};

/* What a moment does not have is NULL. */
struct facts {
    const struct plan *plan;
    const struct settings *settings;
    const struct scan *scan;
    const struct part *part;
    const struct part_report *report;
    const struct result *result;
};

#define CHECK_DECLARATION(moment, name)                                                            \
    void name(const struct facts *facts, struct diagnostics *out);
CHECK_TABLE(CHECK_DECLARATION)
#undef CHECK_DECLARATION

/* The settings and a part's scan are filled in. */
void checks_run(enum check_moment moment, struct facts facts, struct diagnostics *out);
/* CHECK_SCAN and CHECK_PLAN, into the plan's own list. */
void checks_run_on_plan(struct plan *plan);
