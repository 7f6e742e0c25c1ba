/* The input is a PETSIRD file. */
#include "tests/fuzz/table_scan.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    read_table_scan(scratch_save("e.petsird", bytes, size));
    return 0;
}
