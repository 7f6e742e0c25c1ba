/* What a scan needs if its scanner is a table of crystals: the table in our frame, and the
 * efficiencies of its pairs. */
#pragma once

#include "app/plan/scan.h"

/* Needs the scan's model. For a scanner with rings, it only refuses the keys of tables. */
int crystal_table_place(const struct planning *planning, struct scan *scan, struct error *err);

/* Sets scan->pairs and scan->solid_angle, for any scanner. Needs the scan's files and events. */
int crystal_table_choose_pairs(const struct planning *planning, struct scan *scan,
                               struct error *err);
