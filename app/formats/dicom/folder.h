/* The DICOM files of a folder. */
#pragma once

#include "app/files/text.h"

/* Adds the paths, by name, of the files that begin like DICOM or are named .dcm or .ima. It leaves
 * out hidden files, DICOMDIR and what is in other folders. `subfolder`, which may be NULL, gets the
 * first of those folders, or NULL. */
int dicom_list_folder(const char *folder, struct text_list *paths, const char **subfolder,
                      struct pool *pool, struct error *err);
