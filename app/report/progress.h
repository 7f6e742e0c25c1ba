/* The progress of one long step: a bar with the time left on a terminal, and in a log a plain line
 * every ten seconds. Nothing is shown under --quiet. */
#ifndef PETRECON_APP_REPORT_PROGRESS_H
#define PETRECON_APP_REPORT_PROGRESS_H

#include <stdint.h>

struct progress {
    char label[96];
    int64_t total;
    double start_s, shown_s;
};

void progress_start(struct progress *progress, const char *label, int64_t total);
/* `done` of the total; cheap enough to call after every subset. */
void progress_update(struct progress *progress, int64_t done);
/* Leaves the line "label: 1.2 s". A step that fails need not call it. */
void progress_finish(struct progress *progress);

#endif
