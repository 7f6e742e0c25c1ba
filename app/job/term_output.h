/* Saving a term as a sinogram that STIR reads. */
#pragma once

#include "app/formats/interfile/sinogram_writer.h"
#include "recon/model/term.h"

/* Adds `path` (.hs) and its data to `outputs`. `acquisition` may be NULL. */
int term_write(struct outputs *outputs, const char *path, struct term *term,
               const struct acquisition *acquisition, struct error *err);
/* The same for 1 / term, which makes correction factors of attenuation. */
int term_write_inverse(struct outputs *outputs, const char *path, struct term *term,
                       const struct acquisition *acquisition, struct error *err);
