/* The folder of output.dicom. The names of a series' files hold its key, which the sidecar has too.
 * No file of another name is ever replaced or removed. Without output.dicom these do nothing. */
#pragma once

#include "app/config/settings.h"
#include "app/report/result.h"

/* Visits one file that stands for the series. */
int series_output_visit(const struct settings *settings, settings_file_visitor *visit,
                        void *context, struct error *err);
/* Refuses a folder with DICOM files of others, or whose series is an input. */
int series_output_check(const struct settings *settings, struct error *err);

/* `made` is the sidecar's own member, or NULL. Clears `complete` unless the folder has all the
 * files that it names, and refuses a folder with another series. */
int series_output_find(const struct settings *settings, const json_t *made, bool *complete,
                       struct error *err);

/* Names the result's series in the sidecar's own member. */
int series_output_sign(const struct result *result, json_t *made, struct error *err);
/* Writes the series, and then removes the one before. After a failure that one is as it was. */
int series_output_write(const struct settings *settings, const struct result *result,
                        struct error *err);
