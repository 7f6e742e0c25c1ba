#include "app/report/log.h"
#include "app/report/progress.h"
#include "tests/support/program.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A step that is a quarter done after a minute, with stderr sent to `descriptor`. */
static void report_to(int descriptor, bool quiet)
{
    const int saved = dup(STDERR_FILENO);
    struct log log = {.stream = stderr, .quiet = quiet};
    struct diagnostics found = {0};
    struct progress progress;

    assert_that(saved >= 0 && descriptor >= 0 && dup2(descriptor, STDERR_FILENO) >= 0);
    progress_start(&progress, &log, "OSEM", 100);
    progress.start_s -= 60;
    progress.shown_s -= 60;
    progress_update(&progress, 25);
    log_note(&log, "%d subsets", 3);
    diagnostics_warn(&found, "few", "recon.subsets", "few counts");
    log_diagnostics(&log, &found);
    progress_finish(&progress);
    diagnostics_release(&found);
    log_release(&log);
    assert_that(dup2(saved, STDERR_FILENO) >= 0);
    close(saved);
}

static const char *report_to_file(struct fixture *f, bool quiet)
{
    const char *path = test_scratch_path(f, "log");
    const int descriptor = creat(path, 0600);

    report_to(descriptor, quiet);
    close(descriptor);
    return test_read_file(f, path, NULL);
}

static void a_log_gets_plain_lines_and_quiet_leaves_warnings(void **state)
{
    const char *log = report_to_file(*state, false);

    assert_contains(log, "OSEM: 25 %, 3 min ");
    assert_contains(log, " s left\nnote: 3 subsets\nwarning: few counts [few]\nOSEM: 6");
    assert_null(strpbrk(log, "\r\033"));
    assert_string_equal(report_to_file(*state, true), "warning: few counts [few]\n");
}

static void a_terminal_gets_a_bar_that_messages_replace(void **state)
{
    const int terminal = posix_openpt(O_RDWR | O_NOCTTY);
    char shown[1024] = "";

    (void)state;
    if (terminal < 0)
        skip();
    assert_that(terminal >= 0 && unlockpt(terminal) == 0 && setenv("TERM", "xterm", 1) == 0);

    const int screen = open(ptsname(terminal), O_WRONLY | O_NOCTTY);
    report_to(screen, false);
    close(screen);
    for (size_t used = 0; read(terminal, shown + used, sizeof shown - 1 - used) > 0;)
        used = strlen(shown);
    close(terminal);
    assert_contains(shown, "OSEM [#####               ] 25 %, 3 min ");
    assert_contains(shown, " s left\r\033[Knote: 3 subsets");
}

SUITE(TEST(a_log_gets_plain_lines_and_quiet_leaves_warnings),
      TEST(a_terminal_gets_a_bar_that_messages_replace))
