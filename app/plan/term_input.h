/* The counts and corrections that settings name, as terms: a sinogram, a value for each event, or
 * a component normalisation. */
#pragma once

#include "app/plan/scan.h"
#include "recon/data/thinning.h"
#include "recon/model/term.h"

/* The counts of ROLE_PROMPTS or ROLE_DELAYEDS that data.thin takes; a fraction of 0 for all. */
struct holdout scan_thinning(const struct settings *settings, const struct scan *scan,
                             enum term_role role);

struct term_input;

/* Checks the file's header and length against the scan. The scan must last until the term is made.
 */
int term_input_open(const struct settings *settings, const struct scan *scan, enum term_role role,
                    struct term_input **out, struct error *err);
/* Accepts NULL. */
void term_input_close(struct term_input *input);

bool term_input_has_tof(const struct term_input *input);
/* Makes the term, once. It belongs to the input, and warns of doubtful values as it reads them. */
struct term *term_input_term(struct term_input *input, const struct layout *layout,
                             struct diagnostics *diagnostics, struct error *err);
