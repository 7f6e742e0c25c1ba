/* The input is a .npy file or a text table. */
#include "app/formats/table.h"
#include "tests/fuzz/scratch.h"
#include "tests/support/formats.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    const char *path = scratch_save(size > 0 && bytes[0] == 0x93 ? "a.npy" : "a.txt", bytes, size);
    struct pool pool = {0};
    struct error err = {0};
    struct table table;
    float *values = NULL;
    int64_t count = 0;

    if (accepted(npy_read_vector(path, &pool, &values, &count, &err), &err))
        require(numbers_find_non_finite(values, count) < 0);
    for (int columns = 0; columns <= 3; columns++)
        if (accepted(table_read(path, columns, &pool, &table, &err), &err))
            for (int64_t i = 0; i < table.rows * table.columns; i++)
                require(isfinite(table.values[i]));
    pool_release(&pool);
    return 0;
}
