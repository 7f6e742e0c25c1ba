/* The part of dataset_describe that concerns a table of crystals. */
#pragma once

#include "app/formats/format.h"

/* Of a scan: its crystals, its TOF bins, and the corrections that it holds. */
void describe_table(const struct fact_sink *sink, const struct dataset *dataset);
/* Of a scanner's own file, or of factors for its pairs. */
int describe_table_part(const struct fact_sink *sink, const struct dataset *dataset,
                        struct pool *pool, struct error *err);
