/* Corrections that come in the file of the prompts, as CASToR's do. */
#pragma once

#include "app/plan/scan.h"

/* Gives them their roles in a scan whose files are open. It refuses a correction that would count
 * twice, and one that the events have but the sensitivity would lack. */
int included_terms_assign(const struct settings *settings, struct scan *scan, struct error *err);
