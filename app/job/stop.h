/* SIGINT and SIGTERM ask the run to stop where nothing is left half done. */
#pragma once

#include "core/error.h"

enum {
    /* For a solver to end its iteration and save it. Slurm kills 30 s after its SIGTERM. */
    STOP_PATIENCE_S = 15
};

/* Another signal, a second or more after the first, ends the process at once. */
void stop_catch_signals(void);
/* For a signal that reached another rank. */
void stop_request(void);
bool stop_requested(void);
/* Fails once a stop was requested at least `patience_s` ago. */
int stop_check(double patience_s, struct error *err);
