#include "app/formats/table.h"
#include "tests/app/formats/samples.h"
#include "tests/support/formats.h"

static const double numbers[] = {1.5, -2, 30, 4, 0.25, -600};

static void assert_table(struct fixture *f, const char *path, int columns)
{
    struct table table;

    assert_ok(f, table_read(path, columns, &f->pool, &table, &f->err));
    assert_int_equal(table.rows * columns, COUNT_OF(numbers));
    assert_memory_equal(table.values, numbers, sizeof numbers);
}

static void tables_as_people_save_them(void **state)
{
    static const char *const tables[] = {
        "1.5 -2 30\n4 0.25 -600\n",
        "\xef\xbb\xbfx,y,z\r\n1.5,-2,30\r\n4,.25,-6e2\r\n,,\r\n",
        "Crystals of ring 1\n\n\"x1\";\"x2\";\"x3\"\r\"1.5\";\"-2\";\"+30\";\r4;0.25;-600",
        "\"1.5,-2,30\"\n\"4\" \"0.25\" \"-600\" # 5\" apart, \"or so\n",
        "0,1,2\n1.5,-2,30\n4,0.25,-600\n",
        "1.5, -2; 30\n4 0.25; -600\n",
        "# x y z\n  1.5\t-2\t30  # first\n\n4, 0.25 , -600,\n",
    };
    static const char *const lists[] = {
        "angle (deg)\n1.5\n-2\n30\n4\n0.25\n-600",
        "1.5,\n-2,\n30,\n4,\n0.25,\n-600\n",
        "1.5,-2,30,4,0.25,-600\n",
        "1.5,-2,30,4,0.25,-600 # degrees\n",
        "1.5, -2, 30, 4, 0.25, -600",
        "info\n1.5 -2 30 4 0.25 -600\n",
    };
    struct fixture *f = *state;

    for (int n = 0; n < COUNT_OF(tables); n++)
        assert_table(f, sample_text(f, "t.csv", tables[n]), 3);
    for (int n = 0; n < COUNT_OF(lists); n++)
        assert_table(f, sample_text(f, "t.txt", lists[n]), 1);
    assert_table(f, sample_npy(f, "<f8", false, 2, 3, numbers), 3);
    assert_table(f, sample_npy(f, ">f4", true, 2, 3, numbers), 3);
    assert_table(f, sample_npy(f, "<f4", false, 1, 6, numbers), 1);
}

static void doubtful_tables_are_refused(void **state)
{
    static const struct {
        const char *text;
        int columns;
        const char *message;
    } faults[] = {
        {"0\n0,5\n1\n", 1, "line 2: this looks like a decimal comma"},
        {"0,0 0,5 1,0\n", 1, "decimal comma"},
        {"1,5;2;3\n", 3, "decimal comma"},
        {"1,5\t2\n", 3, "decimal comma"},
        {"\xff\xfe\x31", 1, "UTF-16"},
        {"1 2 3\n4 5\n", 3, "line 2: there are 2 numbers"},
        {"1 2 3\n4\n", 1, "one number a line"},
        {"1,,3\n", 3, "line 1: a cell is empty"},
        {"x,y,z\nn/a,2,3\n4,5,6\n", 3, "line 2: \"n/a\""},
        {"#DIV/0!\n1\n", 1, "line 1: \"#DIV/0!\""},
        {"Z (mm),Y (mm),X (mm)\n1,2,3\n", 3, "order x, y, z"},
        {"nan\n1\n", 1, "\"nan\" is not a finite number"},
        {"1\n2deg\n", 1, "\"2deg\""},
        {"1\nend\n", 1, "\"end\""},
        {"angle\n", 1, "no numbers"},
    };
    struct fixture *f = *state;
    struct table table;

    for (int n = 0; n < COUNT_OF(faults); n++) {
        const char *path = sample_text(f, "t.txt", faults[n].text);

        assert_refused(f, table_read(path, faults[n].columns, &f->pool, &table, &f->err),
                       faults[n].message);
    }
    const char *path = sample_npy(f, "<f8", false, 3, 2, numbers);
    assert_refused(f, table_read(path, 3, &f->pool, &table, &f->err), "3 x 2");
}

static void vectors_are_read_back(void **state)
{
    struct fixture *f = *state;
    const char *path = test_scratch_path(f, "v.npy");
    const float *values = test_random(f, 1001, 1, -1, 1);
    struct outputs outputs = {0};
    float *again = NULL;
    int64_t count = 0;

    assert_ok(f, npy_write_vector(&outputs, path, values, 1001, &f->err) ||
                     outputs_commit(&outputs, &f->err));
    assert_ok(f, npy_read_vector(path, &f->pool, &again, &count, &f->err));
    assert_int_equal(count, 1001);
    assert_memory_equal(again, values, 1001 * sizeof *again);

    path = sample_npy(f, ">f8", false, 3, 1, (const double[]){1, 2, 1e300});
    assert_refused(f, npy_read_vector(path, &f->pool, &again, &count, &f->err), "index 2");
    path = sample_npy(f, "<f8", false, 3, 2, numbers);
    assert_refused(f, npy_read_vector(path, &f->pool, &again, &count, &f->err), "3 x 2");
}

static void bad_arrays_are_refused(void **state)
{
    /* Each edit keeps the header's length. */
    static const char *const faults[][3] = {
        {"NUMPY", "numpy", "not a .npy file"},
        {"'<f8'", "'<c8'", "unusual type"},
        {"'<f8'", "'|O' ", "unusual type"},
        {"'<f8'", "[('a'", "unusual type"},
        {"(6, 1), }", "(3,2,1),}", "one or two dimensions"},
        {"(6, 1), }", "(-6,1), }", "one or two dimensions"},
        {"(6, 1), }        ", "(9000000000000,)}", "truncated"},
    };
    struct fixture *f = *state;

    for (int n = 0; n < COUNT_OF(faults); n++) {
        size_t size = 0;
        char *bytes = test_read_file(f, sample_npy(f, "<f8", false, 6, 1, numbers), &size);
        char *place = memmem(bytes, size, faults[n][0], strlen(faults[n][0]));
        float *values = NULL;
        int64_t count = 0;

        assert_that(place);
        memmove(place, faults[n][1], strlen(faults[n][0]));
        const char *path = test_write_file(f, "bad.npy", bytes, size);
        assert_refused(f, npy_read_vector(path, &f->pool, &values, &count, &f->err), faults[n][2]);
    }
}

SUITE(TEST(tables_as_people_save_them), TEST(doubtful_tables_are_refused),
      TEST(vectors_are_read_back), TEST(bad_arrays_are_refused))
