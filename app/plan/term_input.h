/* The counts and corrections that settings name, as terms: a sinogram, a value for each event, or
 * a component normalisation. */
#ifndef PETRECON_APP_PLAN_TERM_INPUT_H
#define PETRECON_APP_PLAN_TERM_INPUT_H

#include "app/plan/scan.h"
#include "recon/model/term.h"

enum term_role {
    ROLE_PROMPTS,
    ROLE_DELAYEDS, /* the second block of the prompts' sinogram */
    ROLE_NORMALISATION,
    ROLE_MULTIPLICATIVE,
    ROLE_ACF,
    ROLE_BACKGROUND,
    ROLE_RANDOMS,
    ROLE_ADDITIVE,
    ROLE_COUNT,
};

/* The role's file, or NULL. */
const char *term_input_path(const struct settings *settings, enum term_role role);
bool term_input_is_per_event(const struct settings *settings, enum term_role role);

struct term_input;

/* Checks the file's header and length against the scan. The scan is not borrowed. */
int term_input_open(const struct settings *settings, const struct scan *scan, enum term_role role,
                    struct term_input **out, struct error *err);
/* Accepts NULL. */
void term_input_close(struct term_input *input);

bool term_input_has_tof(const struct term_input *input);
/* Makes the term, once. It belongs to the input. */
struct term *term_input_term(struct term_input *input, const struct layout *layout,
                             struct error *err);

#endif
