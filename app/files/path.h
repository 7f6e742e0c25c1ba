/* Paths. Only path_absolute and path_from_here look at the disk. */
#pragma once

#include "core/pool.h"

#include <limits.h>

/* What follows the last slash. */
const char *path_name(const char *path);
/* In any letter case. */
bool path_ends_with(const char *path, const char *suffix);

/* "." for a bare name. */
int path_folder(const char *path, char folder[PATH_MAX], struct error *err);
/* `name` as seen from the folder of `file`; an absolute name stays as it is. */
int path_beside(const char *file, const char *name, char path[PATH_MAX], struct error *err);
/* Puts `suffix` in place of the extension, of which ".nii.gz" is one: "" gives the stem. */
int path_with_suffix(const char *path, const char *suffix, char result[PATH_MAX],
                     struct error *err);

/* `name` as seen from the absolute `folder`. Symbolic links to folders are resolved, so ".." can be
 * worked out from the result's text. The file need not exist. NULL on failure. */
char *path_absolute(const char *folder, const char *name, struct pool *pool, struct error *err);
/* The same, from the working directory. */
char *path_from_here(const char *name, struct pool *pool, struct error *err);
