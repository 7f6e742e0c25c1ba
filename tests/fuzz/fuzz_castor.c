/* The input is a header, the scanner files "s.geom" and "t.hscan" with "t.lut", and the data file
 * "d", in this order. "@@" stands between them. */
#include "tests/fuzz/table_scan.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const char *const names[] = {"e.Cdh", "s.geom", "t.hscan", "t.lut", "d"};

    for (int n = 0; n < COUNT_OF(names); n++) {
        const uint8_t *mark =
            n + 1 < COUNT_OF(names) && size > 0 ? memmem(bytes, size, "@@", 2) : NULL;
        const size_t length = mark ? (size_t)(mark - bytes) : size;

        scratch_save(names[n], bytes, length);
        bytes += mark ? length + 2 : length;
        size -= mark ? length + 2 : length;
    }
    read_table_scan(names[0]);
    return 0;
}
