/* What each step of making a plan works with. */
#pragma once

#include "app/config/settings.h"
#include "app/plan/event_cache.h"
#include "core/diagnostics.h"

struct planning {
    struct settings *settings; /* a copy, in which the steps resolve what the data decide */
    struct event_cache *events;
    struct diagnostics *diagnostics;
    struct pool *pool; /* for all that the plan points to */
};
