/* The fields of a BIDS-PET sidecar, and the files that make a folder a BIDS data set. */
#pragma once

#include "app/files/output.h"
#include "app/plan/plan.h"

#include <jansson.h>

/* `parts` has the entry that the sidecar's own member holds for each frame or bed. It warns of
 * required fields that it cannot fill. */
json_t *bids_describe(const struct plan *plan, const json_t *parts, struct diagnostics *diagnostics,
                      struct error *err);

/* If the image is in ROOT/sub-X[/ses-Y]/pet, adds those of ROOT/dataset_description.json and
 * ROOT/.bidsignore that do not exist. */
int bids_complete_data_set(const char *image_path, struct outputs *outputs, struct error *err);

/* The place for a file that names the inputs, whose paths may hold a patient's name: the image's
 * own, or in a data set the same below ROOT/sourcedata/petrecon. */
int bids_private_path(const char *image_path, char path[PATH_MAX], struct error *err);
