/* Writes a gzip file with all threads. */
#ifndef PETRECON_APP_FILES_GZIP_H
#define PETRECON_APP_FILES_GZIP_H

#include "app/files/output.h"

/* The whole file: one gzip member that holds `head` and then `body`. Its bytes do not depend on the
 * number of threads. */
int gzip_write(struct output_file *file, const void *head, size_t head_size, const void *body,
               size_t body_size, struct error *err);

#endif
