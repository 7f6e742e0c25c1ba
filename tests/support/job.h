/* Runs of the program in the background, and what tests of sweeps and clusters share. */
#pragma once

#include "tests/support/study.h"

#include <sys/types.h>

struct job {
    pid_t pid;
    const char *log;
};

/* Starts `launcher` (which may be "") with the program, the arguments and the fixture's device. */
struct job job_start(struct fixture *f, const char *launcher, const char *arguments);
/* The status of a job that a signal killed is 128 plus its number. */
struct program_result job_finish(struct fixture *f, struct job job);

bool job_has_mpi(struct fixture *f);
/* Fails unless mpirun ends with `status`, and skips the test in a build without MPI. */
struct program_result job_run_ranks(struct fixture *f, int ranks, int status,
                                    const char *arguments);

/* Runs the program until a file is renamed to `name` in the folder "out"; SIGCONT lets it go on.
 * The kernel halts it at each renaming, so the test does not depend on timing. */
struct job job_halt_at(struct fixture *f, const char *arguments, const char *name);
/* The same, and then signals it and waits for its end. */
struct program_result job_interrupt(struct fixture *f, const char *arguments, const char *name,
                                    int signal_number);

/* Simulates a tiny scan of 60 s into "scan", and writes "a.cfg", for OSL into "out/b.nii". */
void job_write_study(struct fixture *f, const char *simulate_options);

void job_assert_same_image(struct fixture *f, const char *first, const char *second);
/* That "out" holds no checkpoint and no hidden file. */
void job_assert_tidy(struct fixture *f);
int job_count(const char *text, const char *part);
/* How often the messages say that a step has ended. A slow one also reports its progress. */
int job_count_steps(const char *messages, const char *step);
const char *job_read(struct fixture *f, const char *name);
