/* A factor of a span-1 layout, summed over wider segments. */
#pragma once

#include "recon/model/term.h"

/* `wide` has the chords and the ring differences of the factor's layout. The factor has no TOF bins
 * and is borrowed. Its smooth parts, such as attenuation, are taken on a bin's mean line; the rest
 * is summed exactly. The term has no events. */
int wide_term_create(struct term *factor, const struct layout *wide, struct term **out,
                     struct error *err);
