#include "tests/support/job.h"

#include "app/files/file.h"
#include "app/job/cluster/mpi/calls.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static struct job launch(struct fixture *f, const char *before, const char *launcher,
                         const char *arguments)
{
    char program[PATH_MAX];

    assert_that(realpath(test_format(f, "%s/petrecon", test_build_folder(f)), program));

    const char *line = test_format(f, "cd '%s' && %s exec %s '%s' %s --device %s >job-$$.log 2>&1",
                                   f->folder, before, launcher, program, arguments, f->device);
    const pid_t pid = fork();
    if (pid == 0) {
        execl("/bin/sh", "sh", "-c", line, NULL);
        _exit(127);
    }
    assert_that(pid > 0);
    return (struct job){pid, test_format(f, "job-%d.log", pid)};
}

struct job job_start(struct fixture *f, const char *launcher, const char *arguments)
{
    return launch(f, "", launcher, arguments);
}

struct program_result job_finish(struct fixture *f, struct job job)
{
    int status = 0;

    assert_that(waitpid(job.pid, &status, 0) == job.pid);
    return (struct program_result){WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                                   "", job_read(f, job.log)};
}

bool job_has_mpi(struct fixture *f)
{
    return file_exists(test_format(f, "%s/" MPI_MODULE_FILE, test_build_folder(f)));
}

/* The time limit turns ranks that wait for each other into a failure. It has room for racecheck. */
struct program_result job_run_ranks(struct fixture *f, int ranks, int status, const char *arguments)
{
    const char *launcher = test_format(
        f, "timeout 900 mpirun --allow-run-as-root --oversubscribe --bind-to none -n %d", ranks);

    if (!job_has_mpi(f))
        skip();

    const struct program_result result = job_finish(f, job_start(f, launcher, arguments));
    if (result.status != status)
        check_failed(__FILE__, __LINE__, "%d ranks of %s ended with %d:\n%s", ranks, arguments,
                     result.status, result.messages);
    return result;
}

static void await_halt(struct fixture *f, struct job job, const char *name)
{
    int status = 0;

    assert_that(waitpid(job.pid, &status, WUNTRACED) == job.pid);
    if (!WIFSTOPPED(status))
        check_failed(__FILE__, __LINE__, "it ended without %s:\n%s", name, job_read(f, job.log));
}

struct job job_halt_at(struct fixture *f, const char *arguments, const char *name)
{
    const char *folder = test_scratch_path(f, "out");
    const struct job job = launch(f, "kill -STOP $$ &&", "", arguments);
    const int watch = inotify_init1(IN_CLOEXEC);

    await_halt(f, job, name);
    mkdir(folder, 0777);
    assert_that(inotify_add_watch(watch, folder, IN_MOVED_TO) >= 0 &&
                fcntl(watch, F_SETFL, O_ASYNC) == 0 && fcntl(watch, F_SETOWN, job.pid) == 0 &&
                fcntl(watch, F_SETSIG, SIGSTOP) == 0);
    while (!file_exists(test_format(f, "%s/%s", folder, name))) {
        assert_that(kill(job.pid, SIGCONT) == 0);
        await_halt(f, job, name);
    }
    close(watch);
    return job;
}

struct program_result job_interrupt(struct fixture *f, const char *arguments, const char *name,
                                    int signal_number)
{
    const struct job job = job_halt_at(f, arguments, name);

    assert_that(kill(job.pid, signal_number) == 0 && kill(job.pid, SIGCONT) == 0);
    return job_finish(f, job);
}

void job_write_study(struct fixture *f, const char *simulate_options)
{
    test_write_text(
        f, "simulate.cfg",
        "scanner = { rings = 3; crystals_per_ring = 64; radius_mm = 200; ring_pitch_mm = 10; };\n"
        "image = { size = (23, 21, 5); voxel_mm = (11, 12, 5); };\n"
        "simulate = { phantom = \"cylinder\"; counts = 3e4; folder = \"scan\"; };\n");
    test_write_text(f, "a.cfg",
                    "extends = \"scan/reconstruct.cfg\";\n"
                    "recon = { algorithm = \"osl\"; iterations = 3; subsets = 3; };\n"
                    "prior = { potential = \"rdp\"; beta = 1e-5; };\n"
                    "output = { image = \"out/b.nii\"; };\n");
    test_succeed(f, test_format(f, "simulate simulate.cfg --force %s", simulate_options));
}

void job_assert_same_image(struct fixture *f, const char *first, const char *second)
{
    const struct volume a = test_volume(f, first), b = test_volume(f, second);
    const int64_t count = volume_voxels(&a) * a.frames;

    assert_that(test_dot(a.values, a.values, count) > 0);
    if (count != volume_voxels(&b) * b.frames ||
        memcmp((const void *)a.values, b.values, (size_t)count * sizeof *a.values) != 0)
        check_failed(__FILE__, __LINE__, "%s and %s differ", first, second);
}

void job_assert_tidy(struct fixture *f)
{
    DIR *folder = opendir(test_scratch_path(f, "out"));
    const char *left = NULL;

    assert_that(folder);
    for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder))
        if (strstr(entry->d_name, ".checkpoint") ||
            (entry->d_name[0] == '.' && strlen(entry->d_name) > 2))
            left = test_format(f, "%s", entry->d_name);
    closedir(folder);
    if (left)
        check_failed(__FILE__, __LINE__, "out/%s was left behind", left);
}

int job_count(const char *text, const char *part)
{
    int count = 0;

    for (text = strstr(text, part); text; text = strstr(text + 1, part))
        count++;
    return count;
}

int job_count_steps(const char *messages, const char *step)
{
    char start[64];
    int count = 0;

    snprintf(start, sizeof start, "\n%s: ", step);
    for (const char *line = strstr(messages, start); line; line = strstr(line + 1, start))
        count += line[1 + strcspn(line + 1, "%\n")] != '%';
    return count;
}

const char *job_read(struct fixture *f, const char *name)
{
    return test_read_file(f, test_scratch_path(f, name), NULL);
}
