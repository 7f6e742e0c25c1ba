#include "app/job/stop.h"

#include "core/clock.h"

#include <signal.h>
#include <stdatomic.h>

/* 0 until then. A signal handler has no other way to tell the program. */
static atomic_llong requested_ms;

static long long now_ms(void)
{
    return (long long)(1e3 * clock_now_s()) + 1;
}

void stop_request(void)
{
    atomic_compare_exchange_strong(&requested_ms, &(long long){0}, now_ms());
}

/* Launchers such as timeout and mpirun deliver one signal twice in quick succession. */
static void on_signal(int number)
{
    stop_request();
    if (now_ms() - requested_ms >= 1000) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

void stop_catch_signals(void)
{
    const struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};

    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    /* Some schedulers warn with these before they kill. */
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGUSR2, &action, NULL);
    sigaction(SIGXCPU, &action, NULL);
}

bool stop_requested(void)
{
    return requested_ms != 0;
}

int stop_check(double patience_s, struct error *err)
{
    if (stop_requested() && (double)(now_ms() - requested_ms) >= 1e3 * patience_s)
        return error_failure(err, "stopped by a signal; run the same command to go on");
    return 0;
}
