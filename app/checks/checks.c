#include "app/checks/checks.h"

void checks_run(enum check_moment moment, struct facts facts, struct diagnostics *out)
{
#define ROW(moment, name) {moment, name},
    static const struct {
        enum check_moment moment;
        void (*run)(const struct facts *facts, struct diagnostics *out);
    } checks[] = {CHECK_TABLE(ROW)};

    facts.settings = facts.plan->settings;
    if (facts.part)
        facts.scan = facts.part->scan;
    for (int n = 0; n < COUNT_OF(checks); n++)
        if (checks[n].moment == moment)
            checks[n].run(&facts, out);
}

void checks_run_on_plan(struct plan *plan)
{
    for (int n = 0; n < plan->scan_count; n++)
        checks_run(CHECK_SCAN, (struct facts){.plan = plan, .scan = &plan->scans[n]},
                   &plan->diagnostics);
    if (!plan_is_ct(plan))
        checks_run(CHECK_PLAN, (struct facts){.plan = plan}, &plan->diagnostics);
}
