/* The corrections that output.save asks for, as sinograms beside the image. */
#ifndef PETRECON_APP_JOB_SAVED_TERMS_H
#define PETRECON_APP_JOB_SAVED_TERMS_H

#include "app/files/output.h"
#include "app/job/workspace.h"

/* Refuses to save what the settings do not compute. */
int saved_terms_check(const struct settings *settings, struct error *err);

/* Calls `visit` with the key and the path of each header and data file, until one call fails. */
int saved_terms_visit(const struct settings *settings, settings_file_visitor *visit, void *context,
                      struct error *err);

/* Whether all the files exist. One that another program wrote is an input error. */
int saved_terms_find(const struct settings *settings, bool *complete, struct error *err);

/* Adds those of the workspace's frame, which is part `part` of the frames or beds of `settings`. */
int saved_terms_write(const struct settings *settings, int part, const struct plan *plan,
                      struct workspace *workspace, struct outputs *outputs, struct error *err);

#endif
