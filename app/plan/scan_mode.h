/* Resolves data.mode = "auto". */
#pragma once

#include "app/plan/scan.h"

/* For a scan of events that has its files, its scanner and its TOF bins. The choice depends on
 * neither the device nor the iterations, so that all runs of a study share it. */
bool scan_prefers_list_mode(const struct settings *settings, const struct scan *scan);
