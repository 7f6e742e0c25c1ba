/* The numbers that a prior came to, in the log, the sidecar and the record. */
#pragma once

#include "app/config/settings.h"
#include "app/report/log.h"
#include "app/report/result.h"
#include "recon/study/prior.h"

/* Adds them to a part's entry in the sidecar. Returns 0, or -1 for lack of memory. */
int prior_report_to_json(const struct prior_scales *scales, json_t *entry);

/* These two say what prior.strength stands for, if it is set. */
void prior_report_log(const struct settings *settings, const struct prior_scales *scales,
                      const struct log *log);
/* In comments, so that other data get their own beta from the same record. */
int prior_report_extend_record(const struct settings *settings, struct result *result,
                               struct error *err);
