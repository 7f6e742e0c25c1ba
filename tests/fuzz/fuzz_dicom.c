/* The input is one DICOM file or raw container, and then a folder: another file begins wherever a
 * preamble does. */
#include "app/formats/dicom/pet_writer.h"
#include "app/formats/dicom/series.h"
#include "tests/fuzz/scratch.h"
#include "tests/support/formats.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static void check_row(void *context, const char *key, const char *value)
{
    (void)context;
    require(key && value);
}

static void read_all(const char *path)
{
    const struct scanner small = {.rings = 3, .crystals_per_ring = 8};
    struct series_header header;
    struct dicom_loan loan;
    struct pool pool = {0};
    struct error err = {0};
    const struct dataset *dataset = dataset_open(path, CONTENT_ANY, &pool, &err);

    if (accepted(dataset ? 0 : -1, &err))
        accepted(dataset_describe(dataset, &small, &(struct fact_sink){.put = check_row}, &err),
                 &err);
    if (accepted(dicom_series_probe(path, &header, &err), &err))
        require(volume_voxels(&header.volume) > 0 && header.volume.frames > 0);
    accepted(dicom_loan_read(path, &loan, &err), &err);
    pool_release(&pool);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const char *const names[] = {"s/a.dcm", "s/b.dcm", "s/c.dcm", "s/d.dcm"};
    const size_t skipped = 2 * (size_t)DICOM_MAGIC_BYTES;
    int files = 0;

    read_all(scratch_save("one", bytes, size));
    mkdir("s", 0777);
    for (int n = 0; n < COUNT_OF(names); n++) {
        const uint8_t *magic =
            size > skipped ? memmem(bytes + skipped, size - skipped, "DICM", 4) : NULL;
        const size_t length = magic ? (size_t)(magic + 4 - bytes) - DICOM_MAGIC_BYTES : size;

        remove(names[n]);
        if (length > 0)
            scratch_save(names[files++], bytes, length);
        bytes += length;
        size -= length;
    }
    if (files > 1)
        read_all("s");
    return 0;
}
