#include "app/files/file.h"
#include "app/files/output.h"
#include "app/files/path.h"
#include "app/files/picture.h"
#include "tests/app/formats/samples.h"

#include <dirent.h>
#include <omp.h>
#include <png.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static int count_entries(const char *folder)
{
    DIR *directory = opendir(folder);
    int count = -2;

    assert_that(directory);
    while (readdir(directory))
        count++;
    closedir(directory);
    return count;
}

static void paths_are_taken_apart(void **state)
{
    struct fixture *f = *state;
    static const char *const cases[][4] = {
        /* path, folder, stem, "d.s" beside it */
        {"a.b/c d.NII.gz", "a.b", "a.b/c d", "a.b/d.s"},
        {"x.1.nii", ".", "x.1", "d.s"},
        {"/é.hs", "/", "/é", "/d.s"},
        {"a.b//.c", "a.b", "a.b//.c", "a.b//d.s"},
    };
    char result[PATH_MAX];

    for (int n = 0; n < COUNT_OF(cases); n++) {
        assert_ok(f, path_folder(cases[n][0], result, &f->err));
        assert_string_equal(result, cases[n][1]);
        assert_ok(f, path_with_suffix(cases[n][0], "", result, &f->err));
        assert_string_equal(result, cases[n][2]);
        assert_ok(f, path_beside(cases[n][0], "d.s", result, &f->err));
        assert_string_equal(result, cases[n][3]);
    }
    assert_ok(f, path_beside("a/b", "/c", result, &f->err));
    assert_string_equal(result, "/c");
    assert_refused(f, path_beside("a/b", test_format(f, "%5000d", 1), result, &f->err), "longer");
}

static void only_files_are_mapped(void **state)
{
    struct fixture *f = *state;
    const char *pipe = test_scratch_path(f, "pipe"), *link = test_scratch_path(f, "link");
    const char *empty = sample_text(f, "empty", "");
    struct mapped_file file;

    assert_that(mkfifo(pipe, 0600) == 0 && symlink(empty, link) == 0);
    assert_refused(f, file_map(test_scratch_path(f, "absent"), &file, &f->err), "absent: No such");
    assert_refused(f, file_map(f->folder, &file, &f->err), "is a folder");
    assert_refused(f, file_map(pipe, &file, &f->err), "is a pipe");
    assert_ok(f, file_map(link, &file, &f->err));
    assert_that(file.bytes && file.size == 0);
    file_unmap(&file);
    assert_that(file_same(empty, link) && !file_same(empty, pipe) &&
                !file_same("absent", "absent"));
}

static void checksum_sees_every_piece_with_any_threads(void **state)
{
    struct fixture *f = *state;
    const int size = (9 << 20) + 5, threads = omp_get_max_threads();
    uint8_t *bytes = test_host(f, size, 1);
    uint64_t sums[4];

    for (int n = 0; n < 4; n++) {
        bytes[5 << 20] = n == 2;
        bytes[size - 1] = n == 3;
        omp_set_num_threads(n + 1);
        assert_ok(f, file_checksum(test_write_file(f, "data", bytes, size), &sums[n], &f->err));
    }
    omp_set_num_threads(threads);
    assert_that(sums[0] == sums[1] && sums[0] != sums[2] && sums[0] != sums[3]);
}

static void outputs_appear_together(void **state)
{
    struct fixture *f = *state;
    const char *old = sample_text(f, "old", "before"), *deep = test_scratch_path(f, "a/b c/new");
    struct outputs outputs = {0};

    assert_ok(f, output_check(deep, &f->err));
    assert_int_equal(count_entries(f->folder), 1);
    assert_ok(f, outputs_write(&outputs, old, "lost", 4, &f->err));
    assert_refused(f, outputs_write(&outputs, old, "", 0, &f->err), "both named");
    outputs_discard(&outputs);
    assert_int_equal(count_entries(f->folder), 1);

    assert_ok(f, outputs_write(&outputs, old, "after", 5, &f->err));
    FILE *stream = outputs_stream(&outputs, deep, &f->err);
    assert_that(stream);
    fputs("printed", stream);
    assert_that(!file_exists(deep));
    assert_string_equal(test_read_file(f, old, NULL), "before");
    assert_ok(f, outputs_commit(&outputs, &f->err));
    assert_string_equal(test_read_file(f, old, NULL), "after");
    assert_string_equal(test_read_file(f, deep, NULL), "printed");
    assert_int_equal(count_entries(f->folder), 2);

    assert_refused(f, output_check(f->folder, &f->err), "is a folder");
    assert_refused(f, output_check(test_scratch_path(f, "old/x.nii"), &f->err), "Not a directory");
    assert_refused(f, output_check(test_scratch_path(f, "new/"), &f->err), "name of the file");
}

/* The limit on a file's size stands in for a full disk. */
static void a_full_disk_harms_nothing(void **state)
{
    struct fixture *f = *state;
    const char *first = sample_text(f, "first", "one"), *second = sample_text(f, "second", "two");
    struct outputs outputs = {0};
    struct rlimit usual;
    int status[3];

    assert_that(getrlimit(RLIMIT_FSIZE, &usual) == 0);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){8, usual.rlim_max});
    status[0] = outputs_write(&outputs, first, "more than eight", 15, &f->err);
    outputs_discard(&outputs);
    status[1] = outputs_write(&outputs, first, "fits", 4, &f->err);
    FILE *stream = outputs_stream(&outputs, second, &f->err);
    if (stream)
        fputs("more than eight", stream);
    status[2] = outputs_commit(&outputs, &f->err);
    setrlimit(RLIMIT_FSIZE, &usual);

    assert_that(status[0] == -1 && status[1] == 0 && status[2] == -1);
    assert_that(f->err.kind == ERROR_FAILURE && strstr(f->err.message, second));
    assert_string_equal(test_read_file(f, first, NULL), "one");
    assert_string_equal(test_read_file(f, second, NULL), "two");
    assert_int_equal(count_entries(f->folder), 2);
}

static int wait_for(pid_t child)
{
    int status = 0;

    assert_that(child > 0 && waitpid(child, &status, 0) == child);
    return status;
}

static void a_read_only_folder_is_refused(void **state)
{
    struct fixture *f = *state;
    const char *path = test_scratch_path(f, "locked/new/x.nii");

    assert_that(chmod(f->folder, 0755) == 0 && mkdir(test_scratch_path(f, "locked"), 0555) == 0);
    const pid_t child = fork();
    if (child == 0) {
        /* Root may write anywhere. */
        if (geteuid() == 0 && setuid(65534) != 0)
            _exit(77);
        _exit(output_check(path, &f->err) && strstr(f->err.message, "Permission denied") ? 0 : 1);
    }
    const int status = wait_for(child);
    if (WEXITSTATUS(status) == 77)
        skip();
    assert_int_equal(status, 0);
}

static void a_killed_job_harms_nothing(void **state)
{
    struct fixture *f = *state;
    const char *path = sample_text(f, "result", "old");
    struct outputs outputs = {0};

    const pid_t child = fork();
    if (child == 0) {
        if (!outputs_write(&outputs, path, "half", 4, &f->err))
            raise(SIGKILL);
        _exit(1);
    }
    assert_that(WIFSIGNALED(wait_for(child)));
    assert_string_equal(test_read_file(f, path, NULL), "old");
    assert_ok(f, outputs_write(&outputs, path, "new", 3, &f->err) ||
                     outputs_commit(&outputs, &f->err));
    assert_string_equal(test_read_file(f, path, NULL), "new");
}

static void two_jobs_do_not_mix_their_files(void **state)
{
    enum {
        FILES = 40
    };
    struct fixture *f = *state;
    struct outputs jobs[2] = {{0}, {0}};
    struct error errors[2];
    const char *paths[FILES];
    int failures = 0;

    /* In opposite orders, any overlap of the two commits would leave a mixture. */
    for (int n = 0; n < FILES; n++)
        paths[n] = test_scratch_path(f, test_format(f, "%d", n));
    for (int n = 0; n < FILES; n++)
        assert_ok(f, outputs_write(&jobs[0], paths[n], "first", 5, &f->err) ||
                         outputs_write(&jobs[1], paths[FILES - 1 - n], "second", 6, &f->err));
#pragma omp parallel for num_threads(2) reduction(+ : failures)
    for (int job = 0; job < 2; job++)
        failures -= outputs_commit(&jobs[job], &errors[job]);

    assert_int_equal(failures, 0);
    assert_int_equal(count_entries(f->folder), FILES);
    for (int n = 1; n < FILES; n++)
        assert_string_equal(test_read_file(f, paths[n], NULL), test_read_file(f, paths[0], NULL));
}

static void pictures_keep_their_pixels(void **state)
{
    struct fixture *f = *state;
    const char *path = test_scratch_path(f, "picture.png");
    uint8_t pixels[7 * 5 * 3], decoded[sizeof pixels];

    for (size_t i = 0; i < sizeof pixels; i++)
        pixels[i] = (uint8_t)(i * 37);
    for (int channels = 1; channels <= 3; channels += 2) {
        struct outputs outputs = {0};
        png_image image = {.version = PNG_IMAGE_VERSION};

        assert_ok(
            f, picture_write(&outputs, path, &(struct picture){7, 5, channels, pixels}, &f->err) ||
                   outputs_commit(&outputs, &f->err));
        assert_that(png_image_begin_read_from_file(&image, path));
        assert_that(image.width == 7 && image.height == 5);
        assert_int_equal(PNG_IMAGE_SAMPLE_CHANNELS(image.format), channels);
        assert_that(png_image_finish_read(&image, NULL, decoded, 0, NULL));
        assert_memory_equal(decoded, pixels, (size_t)channels * 7 * 5);
    }
}

SUITE(TEST(paths_are_taken_apart), TEST(only_files_are_mapped),
      TEST(checksum_sees_every_piece_with_any_threads), TEST(outputs_appear_together),
      TEST(a_full_disk_harms_nothing), TEST(a_read_only_folder_is_refused),
      TEST(a_killed_job_harms_nothing), TEST(two_jobs_do_not_mix_their_files),
      TEST(pictures_keep_their_pixels))
