/* The input is a checkpoint. */
#include "app/job/checkpoint_file.h"
#include "tests/fuzz/scratch.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    const char *path = scratch_save("c", bytes, size);
    struct checkpoint_file checkpoint;
    struct error err = {0};

    if (accepted(checkpoint_file_open(path, &checkpoint, &err), &err)) {
        const uint8_t *end = (const uint8_t *)(checkpoint.values + checkpoint.count);

        require(checkpoint.count >= 0 && end <= checkpoint.file.bytes + checkpoint.file.size);
        accepted(checkpoint_file_verify(path, &checkpoint, &err), &err);
    }
    checkpoint_file_close(&checkpoint);
    return 0;
}
