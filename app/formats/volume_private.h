/* Between app/formats/volume.c and the formats that it reads. */
#ifndef PETRECON_APP_FORMATS_VOLUME_PRIVATE_H
#define PETRECON_APP_FORMATS_VOLUME_PRIVATE_H

#include "app/formats/volume.h"

/* Each fills a zeroed volume, with its values only if asked. What is not finite is left for the
 * caller to refuse, as is an affine of zeros, which stands for none. */
int nifti_load(const char *path, bool with_values, struct volume *volume, struct error *err);
int interfile_image_load(const char *path, bool with_values, struct volume *volume,
                         char data_path[PATH_MAX], struct error *err);

/* Sets the sizes (three axes and the frames), or refuses them. */
int volume_set_size(const char *path, const int64_t size[4], struct volume *volume,
                    struct error *err);

#endif
