/* The input is a table of poses. */
#include "app/formats/poses.h"
#include "tests/fuzz/scratch.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct pool pool = {0};
    struct error err = {0};
    struct pose_table table;

    if (accepted(poses_read(scratch_save("a.tsv", bytes, size), &pool, &table, &err), &err)) {
        require(table.count > 0);
        for (int n = 0; n < table.count; n++) {
            require(n == 0 || table.rows[n].onset_s > table.rows[n - 1].onset_s);
            for (int k = 0; k < POSE_PARAMETERS; k++)
                require(isfinite(table.rows[n].values[k]));
        }
    }
    pool_release(&pool);
    return 0;
}
