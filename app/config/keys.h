/* The table of keys, which drives parsing, checks, --set, the record and the reference page. */
#pragma once

#include "app/config/settings.h"
#include "app/config/value.h"

#include <stdio.h>

struct key;
struct printer;

struct reader {
    const struct key *key;
    struct pool *pool;
    struct error *err;
};

struct key_type {
    const char *description;
    int (*read)(const struct reader *in, const struct value *value, void *field);
    void (*print)(const void *field, struct printer *printer);
};

/* Each with the C type of its field. */
extern const struct key_type type_boolean;       /* bool */
extern const struct key_type type_integer;       /* int */
extern const struct key_type type_count_or_auto; /* int, 0 for "auto" */
extern const struct key_type type_number;        /* double */
extern const struct key_type type_integers;      /* int[n] */
extern const struct key_type type_numbers;       /* double[n] */
extern const struct key_type type_one_or_two;    /* double[2] */
extern const struct key_type type_one_or_three;  /* double[3] */
extern const struct key_type type_number_list;   /* struct number_list */
extern const struct key_type type_calibration;   /* double, or CALIBRATION_FROM_HEADER */
extern const struct key_type type_dead_time;     /* struct dead_time_setting */
extern const struct key_type type_choices;       /* uint64_t, with a bit for each of `words` */
extern const struct key_type type_weights;       /* struct weights_setting */
extern const struct key_type type_choice;        /* an enum in the order of `words` */
extern const struct key_type type_potential;     /* const char * */
extern const struct key_type type_text;          /* const char * */
extern const struct key_type type_name;          /* char[n] */
extern const struct key_type type_input;         /* const char *: a file that is read */
extern const struct key_type type_series;        /* const char *: the same, or a DICOM folder */
extern const struct key_type type_output;        /* const char *: a path that is written */
extern const struct key_type type_scanner;       /* const char *: a preset or a file */
extern const struct key_type type_poses;         /* const char *: "estimate" or a file */
extern const struct key_type type_volume;        /* struct volume_setting; `words` are keywords */
extern const struct key_type type_volume_list;   /* struct volume_list */
extern const struct key_type type_beds;          /* struct bed_list */
extern const struct key_type type_curves;        /* struct curve_list */

/* When a key has an effect, where its `needs` cannot say it. */
struct condition {
    const char *text;                               /* completes "it is used only with ..." */
    bool (*holds)(const struct settings *settings); /* NULL if the traits say it all */
    unsigned has, lacks; /* a trait that the method must have, and one that it must not */
    bool harmless;       /* a key that fails it draws a note, never an error */
};

bool condition_holds(const struct condition *condition, const struct settings *settings);

extern const struct condition with_pet, with_one_bed, with_events, with_rings, with_simulate;
extern const struct condition with_iterations, with_pet_solver, with_tolerance, with_prior;
extern const struct condition with_osl, with_ct, with_cone_beam, with_pose_file,
    with_motion_estimate;
extern const struct condition with_ramp, with_fbp, with_pet_fbp, with_fdk_or_sirt, with_sirt;

/* recon.algorithm, but with the default that suits CT data. */
int intended_algorithm(const struct settings *settings);

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order in which rows read */
struct key {
    const char *name;
    size_t offset, size;
    const struct key_type *type;
    enum stage stage;
    const char *doc;

    double low, high; /* the range of each number */
    bool above_low;   /* `low` itself is refused */
    const char *const *words;

    const char *fallback;         /* the default, as it would follow --set */
    const char *otherwise;        /* for the reference: what happens if there is no value */
    const struct condition *when; /* NULL for always */
    /* Other keys that must be set and have an effect, such as "ct.flats", "!image.like" or
     * "prior.potential=rdp image.initial". Each is a number, choice, text, file or volume. */
    const char *needs;
    bool required;      /* when it has an effect */
    bool nan_if_absent; /* for a number in a bed, where 0 is a value like any other */
};

/* The members of a group are next to each other. */
extern const struct key keys[];
extern const int key_count;
/* The members of one bed and of one curve. Each array ends in a row without a name. */
extern const struct key bed_keys[], curve_keys[];

/* The row's index, or -1. */
int key_find(const char *name);
/* Whether `name` is `group`, or inside it. */
bool key_is_in(const char *name, const char *group);

bool key_has_effect(const struct key *key, const struct settings *settings);
/* Whether it has an effect and a value. */
bool key_is_in_force(int k, const struct settings *settings);
/* Completes "it is used only with ...". Empty for a key that always has an effect. */
struct condition_text {
    char text[192];
};
struct condition_text key_condition(const struct key *key);

/* For a key that has an effect, and a value from `origin`. */
bool key_is_in_fingerprint(const struct key *key, enum value_origin origin,
                           const struct settings *settings);

/* "1 to 100", "above 0", or "" if the key has no range. */
void key_describe_range(const struct key *key, char *text, size_t size);

/* Prints docs/settings.md. */
void reference_print(FILE *stream);

/* Where printed values go; any of the three may be in use. */
struct printer {
    const struct key *key; /* that is being printed: a row of `keys`, or a member of its groups */
    FILE *stream;
    const char *folder; /* paths are printed from here; NULL leaves them absolute */

    uint64_t hash; /* of all that was printed */

    settings_file_visitor *visit; /* is shown each input file until `status` is set */
    void *context;
    const char *name; /* of the row of `keys` */
    struct error *err;
    int status;
};

void print_key(int k, const struct settings *settings, struct printer *printer);
void print_text(struct printer *printer, const char *text);
void print_quoted(struct printer *printer, const char *text);
void print_path(struct printer *printer, const char *path);
