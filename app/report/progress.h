/* The progress of one long step: a bar with the time left on a terminal, and in a log a plain line
 * every ten seconds. Nothing is shown under --quiet. */
#pragma once

#include "app/report/log.h"

struct progress {
    const struct log *log;
    char label[32];
    int64_t total;
    double start_s, shown_s;
};

void progress_start(struct progress *progress, const struct log *log, const char *label,
                    int64_t total);
/* `done` of the total; cheap enough to call after every subset. */
void progress_update(struct progress *progress, int64_t done);
/* Leaves the line "label: 1.2 s". A step that fails need not call it. */
void progress_finish(struct progress *progress);
