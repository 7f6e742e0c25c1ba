#include "tests/support/table_file.h"

#include "tests/support/program.h"

int table_file_read(struct fixture *f, const char *path, struct table_file *file)
{
    struct listmode_file *list = NULL;

    *file = (struct table_file){.dataset = dataset_open(path, CONTENT_EVENTS, &f->pool, &f->err)};
    if (!file->dataset)
        return -1;
    file->header = &file->dataset->header;
    if (listmode_open(file->dataset, &file->header->scanner, file->header->tof.bins, &list,
                      &f->err))
        return -1;
    for (enum event_kind kind = EVENT_PROMPT; kind <= EVENT_DELAYED; kind++) {
        struct listmode_selection *all = NULL;

        assert_ok(f, listmode_select(list, kind, LISTMODE_ALL_TIMES, &all, &f->err));
        file->count[kind] = listmode_selection_count(all);
        file->events[kind] = test_host(f, file->count[kind] + 1, sizeof(struct event));
        listmode_read(all, 0, file->count[kind], file->events[kind], NULL);
        listmode_selection_destroy(all);
    }
    file->start_ms = listmode_summary(list)->start_ms;
    file->end_ms = listmode_summary(list)->end_ms;
    listmode_close(list);
    return 0;
}

/* References have three decimals. */
void table_file_check_crystal(const struct table_file *file, int crystal, const double mm[3])
{
    for (int axis = 0; axis < 3; axis++)
        assert_near(file->header->scanner.table_mm[crystal][axis], mm[axis], 1e-3);
}

void table_file_copy_castor(struct fixture *f)
{
    const char *folder = test_data_path(f, "open-formats/castor-points");
    const char *script = test_format(f, "cp '%s'/* . && chmod u+w * && gunzip *.gz", folder);

    assert_int_equal(test_shell(f, script).status, 0);
}
