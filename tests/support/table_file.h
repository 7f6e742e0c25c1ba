/* Opens list mode whose file brings a table of crystals, and reads all of it. */
#pragma once

#include "app/formats/listmode.h"
#include "recon/corrections/pair_efficiency.h"
#include "tests/support/suite.h"

/* All of it belongs to the fixture's pool. */
struct table_file {
    const struct dataset *dataset;
    const struct scan_header *header;
    struct event *events[2]; /* by their kind */
    int64_t count[2], start_ms, end_ms;
};

/* Returns -1, with the fixture's error, if the file is refused. */
int table_file_read(struct fixture *f, const char *path, struct table_file *file);

void table_file_check_crystal(const struct table_file *file, int crystal, const double mm[3]);

/* Copies CASToR's test data to the scratch folder, unpacked. */
void table_file_copy_castor(struct fixture *f);
