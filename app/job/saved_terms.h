/* The sinograms and sensitivity images that output.save asks for, beside the image. */
#pragma once

#include "app/files/output.h"
#include "app/job/workspace.h"

/* Calls `visit` with the key and the path of each header and data file, until one call fails. */
int saved_terms_visit(const struct settings *settings, settings_file_visitor *visit, void *context,
                      struct error *err);

/* Whether all the files exist. One that another program wrote is an input error. */
int saved_terms_find(const struct settings *settings, bool *complete, struct error *err);

/* Adds those of a part that is loaded. */
int saved_terms_write(const struct plan *plan, const struct part *part, struct workspace *workspace,
                      const struct steps *steps, struct outputs *outputs, struct error *err);
