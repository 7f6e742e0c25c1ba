#include "app/report/progress.h"

#include "core/clock.h"

#include <stdio.h>

enum {
    BAR_WIDTH = 20,
    LABEL_WIDTH = 32, /* with the bar and the estimate, a line stays within 80 columns */
};

static const double terminal_interval_s = 0.1, log_interval_s = 10;

struct duration_text {
    char text[32];
};

static struct duration_text format_duration(double seconds)
{
    struct duration_text out;
    const long whole = lround(seconds);

    if (seconds < 10)
        snprintf(out.text, sizeof out.text, "%.*f s", seconds < 1 ? 2 : 1, seconds);
    else if (whole < 120)
        snprintf(out.text, sizeof out.text, "%ld s", whole);
    else if (whole < 3600)
        snprintf(out.text, sizeof out.text, "%ld min %ld s", whole / 60, whole % 60);
    else
        snprintf(out.text, sizeof out.text, "%ld h %ld min", whole / 3600, whole / 60 % 60);
    return out;
}

void progress_start(struct progress *progress, const struct log *log, const char *label,
                    int64_t total)
{
    const double now_s = clock_now_s();

    *progress = (struct progress){.log = log, .total = total, .start_s = now_s, .shown_s = now_s};
    snprintf(progress->label, sizeof progress->label, "%s", label);
    log_status(progress->log, "%.*s ...", LABEL_WIDTH, label);
}

void progress_update(struct progress *progress, int64_t done)
{
    const double now_s = clock_now_s();

    if (done <= 0 || done >= progress->total || now_s - progress->shown_s < terminal_interval_s)
        return;
    const bool terminal = log_is_terminal(progress->log);
    if (!terminal && now_s - progress->shown_s < log_interval_s)
        return;
    progress->shown_s = now_s;

    const double fraction = (double)done / (double)progress->total;
    const int percent = (int)(100 * fraction), filled = (int)(BAR_WIDTH * fraction);
    const struct duration_text left =
        format_duration((now_s - progress->start_s) * (1 - fraction) / fraction);
    if (terminal)
        log_status(progress->log, "%.*s [%-*.*s] %2d %%, %s left", LABEL_WIDTH, progress->label,
                   BAR_WIDTH, filled, "####################", percent, left.text);
    else
        log_info(progress->log, "%s: %d %%, %s left", progress->label, percent, left.text);
}

void progress_finish(struct progress *progress)
{
    log_info(progress->log, "%s: %s", progress->label,
             format_duration(clock_now_s() - progress->start_s).text);
}
