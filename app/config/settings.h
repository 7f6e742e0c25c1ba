/* Everything that a config file can say, checked and with its defaults filled in.
 *
 * A field has the name of its key: settings->recon.iterations. app/config/keys.c has a row for
 * each, so a new key is a field here and a row there. Paths are absolute. A key that has no value
 * is zero or NULL, and one that has no effect on this run has its default. Functions that take a
 * `field` want its address: settings_given(settings, &settings->recon.subsets). */
#pragma once

#include "app/config/scanner_model.h"
#include "app/formats/acquisition.h"
#include "core/placement.h"
#include "core/pool.h"
#include "recon/solvers/method.h"

enum {
    KEYS_MAX = 224,
    SETTINGS_MAX_EXTENDS = 16,
    SETTINGS_MAX_FILE_BYTES = 1 << 20,
    SETTINGS_MAX_FRAMES = 4096,
    SETTINGS_MAX_BEDS = 64,
    SWEEP_MAX_POINTS = 10000,
    SWEEP_MAX_RECONSTRUCTIONS = 1000000, /* the frames or beds of all points */
    SIMULATE_MAX_CURVES = 63,
    SUBSETS_AUTO = 0,
};

struct number_list {
    const double *values;
    int count;
};

static inline double number_list_sum(const struct number_list *list)
{
    double sum = 0;

    for (int n = 0; n < list->count; n++)
        sum += list->values[n];
    return sum;
}

enum volume_keyword {
    VOLUME_NO_KEYWORD,
    VOLUME_AUTO,     /* prior.kappa */
    VOLUME_NEMA,     /* simulate.phantom */
    VOLUME_CYLINDER, /* simulate.phantom */
    VOLUME_BRAIN,    /* simulate.phantom */
    VOLUME_HESSIAN,  /* prior.kappa */
};

/* A file, or for some keys a keyword in its place. */
struct volume_setting {
    const char *file;
    enum volume_align align;
    enum volume_keyword keyword;
};

struct volume_list {
    const struct volume_setting *items;
    int count;
};

/* As struct gibbs_options wants them. */
struct weights_setting {
    int box[3];
    const float *values;
};

struct tof_settings {
    double fwhm_ps, bin_ps, sigmas;
    int bins, mashing;
    bool reversed;
    bool whole_groups;
};

enum data_mode {
    MODE_SINOGRAM,
    MODE_LISTMODE,
    MODE_AUTO, /* a plan resolves it */
};

enum compression {
    COMPRESSION_AUTO,
    COMPRESSION_SUM,
    COMPRESSION_MEAN,
};

enum map_ends {
    MAP_ENDS_AUTO,
    MAP_ENDS_REPEAT,
    MAP_ENDS_AIR,
};

enum additive_units {
    ADDITIVE_UNSAID,
    ADDITIVE_IN_IMAGE_UNITS,
    ADDITIVE_IN_COUNTS,
};

struct data_settings {
    const char *prompts;
    enum data_mode mode;
    double duration_s;
    int span, max_ring_difference, view_mashing, tangential_bins;
    enum compression compression;
    const char *normalisation, *multiplicative, *acf;
    struct volume_list mu_map;
    struct volume_setting ct;
    double ct_kvp;
    enum map_ends mu_map_ends;
    const char *background, *randoms, *scatter, *additive;
    enum additive_units additive_units;
    struct number_list background_frames_s;
    bool spread_background;
    struct volume_setting outside_activity;
    struct volume_setting sensitivity;
    bool sensitivity_shared;
    struct {
        double fraction;
        int seed;
    } holdout;
    struct {
        double fraction;
        int replicate, seed;
    } thin;
};

enum beam {
    BEAM_UNSAID,
    BEAM_CONE,
    BEAM_PARALLEL,
};

enum angle_unit {
    ANGLES_IN_DEGREES,
    ANGLES_IN_RADIANS,
};

struct ct_settings {
    const char *projections, *flats, *darks;
    enum beam beam;
    const char *vectors, *angles;
    enum angle_unit angle_unit;
    double arc_deg;
    int views[2];
    double pixel_mm[2];
    double axis_column, central_row, source_axis_mm, source_detector_mm;
    double image_centre_mm[3];
    double water_per_mm;
};

enum image_support {
    SUPPORT_AUTO,
    SUPPORT_GRID,
    SUPPORT_FIELD,
};

struct image_settings {
    int size[3];
    double voxel_mm[3];
    struct volume_setting like, initial;
    double fov_radius_mm;
    enum image_support support;
    /* Not keys: whether "auto" must keep to the grid, and whether the plan went beyond it. */
    bool keeps_to_grid, has_margins;
    const char *scanner_centre_from;
    double scanner_centre_mm[3];
};

enum convention_choice {
    CONVENTION_PHYSICAL,
    CONVENTION_STIR,
};

struct projector_settings {
    double psf_fwhm_mm[3];
    enum convention_choice convention;
    bool exact_sensitivity;
};

struct recon_settings {
    int algorithm; /* its place in `methods` */
    int iterations;
    int subsets; /* or SUBSETS_AUTO */
    double tolerance;
    int seed;
    enum ramp_window filter;
    double cutoff;
    enum stack_precision precision;
    int max_ring_difference, supersampling;
    bool nonnegative, damping;
    double memory_limit_mb, checkpoint_s;
};

struct prior_settings {
    const char *potential; /* NULL unless the algorithm has a prior */
    double strength, beta, gamma, epsilon, relative_epsilon, scalar, delta;
    struct weights_setting weights;
    bool only_2d;
    struct volume_setting kappa;
    struct {
        struct volume_setting image;
        int neighbours;
    } bowsher;
};

enum randoms_method {
    RANDOMS_AUTO,
    RANDOMS_NONE,
    RANDOMS_DELAYEDS,
};

enum scatter_method {
    SCATTER_AUTO,
    SCATTER_NONE,
    SCATTER_SSS,
    SCATTER_MC,
};

enum attenuation_choice {
    ATTENUATION_AUTO,
    ATTENUATION_NONE,
};

enum dead_time_method {
    DEAD_TIME_AUTO,
    DEAD_TIME_SINGLES,
    DEAD_TIME_NONE,
    DEAD_TIME_GIVEN,
};

struct dead_time_setting {
    const double *values; /* the given factors */
    int count;
    enum dead_time_method method;
};

/* Until a plan has read the factor. */
#define CALIBRATION_FROM_HEADER (-1.0)

struct corrections_settings {
    enum randoms_method randoms;
    enum scatter_method scatter;
    /* No key. A plan resolves "auto" to a method or "none", and sets this if it did. */
    bool scatter_is_auto;
    enum attenuation_choice attenuation;
    bool decay, solid_angle;
    double decay_time_s, calibration;
    struct dead_time_setting dead_time;
    struct {
        double bq_per_ml, diameter_mm;
    } cylinder;
};

/* The facts of a header that study.overrule can declare to be wrong. */
enum header_fact {
    FACT_ISOTOPE,
    FACT_DOSE,
    FACT_INJECTION,
    FACT_CLOCK,
    FACT_DURATION,
    FACT_POSITION,
    FACT_BED_OFFSET,
};

struct study_settings {
    uint64_t overrule; /* a bit for each enum header_fact, and then for the id of each doubt */
    const char *isotope, *tracer;
    double injected_mbq, weight_kg;
    enum patient_position position;
    const char *time_zero, *injection_time, *administration, *body_part;
    double scan_start_s, injection_start_s;
    double injected_mass_ug, specific_activity_mbq_per_ug, injected_ml;
    struct {
        double mbq, start_s, ml_per_s;
    } infusion;
};

/* Files that a bed does not name are NULL: those of `data` then serve it. */
struct bed_settings {
    const char *prompts;
    double offset_mm; /* NaN if it is not given, until a plan resolves it */
    double start_s;
    double duration_s; /* 0: from the data */
    const char *acf, *background, *randoms, *scatter, *additive;
};

struct bed_list {
    const struct bed_settings *items;
    int count;
};

struct frames_settings {
    double start_s;
    struct number_list durations_s;
};

enum pose_lengths {
    POSE_LENGTHS_UNSAID,
    POSE_LENGTHS_MM,
    POSE_LENGTHS_CM,
    POSE_LENGTHS_M,
};

enum pose_angles {
    POSE_ANGLES_UNSAID,
    POSE_ANGLES_RADIANS,
    POSE_ANGLES_DEGREES,
};

struct motion_settings {
    const char *rigid; /* an absolute path, or "estimate"; NULL for none */
    enum pose_lengths length_unit;
    enum pose_angles angle_unit;
    double frame_counts;
};

struct metrics_settings {
    struct volume_setting reference, regions;
    int background;
    struct {
        double ratio;
    } nema;
};

struct output_settings {
    const char *image, *label;
    const char *dicom, *dicom_like;
    double filter_fwhm_mm[3];
    bool suv;
    struct {
        bool randoms, scatter, acf, sensitivity;
    } save;
};

enum simulate_format {
    SIMULATE_SINOGRAM,
    SIMULATE_EVENTS,
    SIMULATE_PETLINK,
};

/* Straight between its points, which are in order of time, and level beyond them. */
struct curve_setting {
    struct number_list regions, times_s, bq_per_ml;
};

struct curve_list {
    const struct curve_setting *items;
    int count;
};

struct simulate_settings {
    struct volume_setting phantom, mu_map, regions;
    double length_mm, bq_per_ml;
    struct curve_list curves;
    struct number_list bed_offsets_mm;
    double counts, randoms_fraction, singles_variation, singles_per_s;
    bool scatter;
    int seed;
    enum simulate_format format;
    bool ct;
    const char *folder;
};

enum settings_command {
    SETTINGS_FOR_RUN,
    SETTINGS_FOR_SIMULATE,
};

/* Where a key's value came from. */
enum value_origin {
    ORIGIN_NONE, /* it has no value */
    ORIGIN_USER, /* a config file, --set or the sweep */
    ORIGIN_DATA,
    ORIGIN_DEFAULT, /* fixed, or computed from other keys */
};

/* A copy made by assignment is independent: all that the pointers lead to is constant, and lasts
 * as long as the config. */
struct settings {
    struct scanner_model scanner; /* scanner.geometry.rings is 0 if none is named */
    struct tof_settings tof;
    struct data_settings data;
    struct ct_settings ct;
    struct image_settings image;
    struct projector_settings projector;
    struct recon_settings recon;
    struct prior_settings prior;
    struct corrections_settings corrections;
    struct study_settings study;
    struct bed_list beds;
    struct frames_settings frames;
    struct motion_settings motion;
    struct metrics_settings metrics;
    struct output_settings output;
    struct simulate_settings simulate;

    enum settings_command command;
    bool prompts_are_sinogram; /* by their content */
    bool is_for_model;         /* a caller projects for itself: see app/binding */

    /* Private to app/config. The arrays go by row of the key table. */
    uint8_t origins[KEYS_MAX];          /* enum value_origin */
    const struct value *const *given;   /* what the user wrote, and where */
    const struct value *image_as_given; /* with its placeholders */
    const struct settings *defaults;
    const struct settings *loaded; /* before a plan resolved anything; NULL once they are pinned */
};

/* A change to a key invalidates its own stage and all later ones. */
enum stage {
    STAGE_GEOMETRY,    /* the scanner, its bins, and where the patient lies */
    STAGE_DATA,        /* the counts, cut into frames and beds */
    STAGE_CORRECTIONS, /* factors and backgrounds */
    STAGE_IMAGE,       /* the grid and the projector */
    STAGE_SENSITIVITY, /* subsets and their sensitivities */
    STAGE_PRIOR,
    STAGE_SOLVER,
    STAGE_ITERATIONS,
    STAGE_OUTPUT, /* the post-filter, metrics and what is only recorded */
    STAGE_NONE,   /* leaves the result as it is, such as the output's name */
};

/* The `path` of a config that is given as text, for messages. */
#define SETTINGS_TEXT_NAME "<config>"

struct settings_request {
    const char *path;
    const char *const *overrides; /* "KEY=VALUE", as after --set */
    int override_count;
    enum settings_command command;
    const char *text;           /* if set, the config; its paths start from the working folder */
    const char *fallback_image; /* an absolute output.image for a config that has none, or NULL */
    bool is_for_model;
};

/* One reconstruction that a config asks for. */
struct config_point {
    struct settings settings;  /* in a sweep, output.image has the point's values in its name */
    const char *const *values; /* as text, one for each swept key */

    const char *scan_folder; /* if keys of `simulate` are swept; else NULL */
    bool repeats_scan;       /* of an earlier point */

    int group; /* of points that differ only in their noise, if the config has groups */
    const char *group_name; /* such as "_strength-3" */
};

/* A config file with all that it extends. Without a sweep it has one point and no swept keys. */
struct config {
    const char *path;
    const char *output_image; /* as the file gives it */
    struct config_point *points;
    const char *const *swept_keys;
    const char *const *files; /* the configs and tables that were read: no output may replace one */
    const char *const *notes; /* on keys that were set aside, for the caller to print */
    int point_count, swept_key_count, file_count, note_count;
    int group_count;  /* 0 unless some points are replicates of each other */
    struct pool pool; /* holds all of the above */
};

static inline bool config_is_sweep(const struct config *config)
{
    return config->swept_key_count > 0;
}

/* Whether points that differ only in that key are replicates. */
bool config_key_draws_noise(const char *key);

/* Checks every point, and that the input files it names can be read. */
int config_load(const struct settings_request *request, struct config **out, struct error *err);
/* Accepts NULL. The name config_destroy belongs to libconfig. */
void config_unload(struct config *config);

/* The key's name, such as "recon.subsets". */
const char *settings_key(const struct settings *settings, const void *field);
enum value_origin settings_origin(const struct settings *settings, const void *field);

static inline bool settings_given(const struct settings *settings, const void *field)
{
    return settings_origin(settings, field) == ORIGIN_USER;
}

static inline bool settings_has(const struct settings *settings, const void *field)
{
    return settings_origin(settings, field) != ORIGIN_NONE;
}

/* Call one of these after assigning a value from the data, or a computed default, so that the
 * record shows it. A key that the user gave keeps that origin. An assigned path must be absolute
 * and outlive the settings. */
void settings_resolved(struct settings *settings, const void *field);
void settings_defaulted(struct settings *settings, const void *field);

/* Leaves a key without a value. Returns its name if it had been given, and else NULL. */
const char *settings_set_aside(struct settings *settings, void *field);

/* Puts "brain.cfg:12: recon.subsets: " before the message in `err`. */
void settings_add_context(const struct settings *settings, const void *field, struct error *err);
#define settings_context(settings, field, err)                                                     \
    (settings_add_context(settings, field, err), error_status())
/* An input error with that context; evaluates to -1. */
#define settings_error(settings, field, err, ...)                                                  \
    (error_set(err, ERROR_INPUT, __VA_ARGS__), settings_context(settings, field, err))

/* Makes every value the user's, for a config that is written on their behalf. */
void settings_pin(struct settings *settings);

/* A config for `run` that repeats these settings. It sets what the user set, and has the values of
 * the data and the defaults as comments, so that other data bring their own. Paths are written
 * from `folder`, where it will be saved, unless they share only the root with it. */
const char *settings_record(const struct settings *settings, const char *folder, struct pool *pool,
                            struct error *err);

/* Equal for settings that agree in all keys of the stages up to and including `last`. It covers
 * the names of files, not their contents, and changes when a key is resolved. A key that is newer
 * than 0.1.1 counts only when it is not at its default, so stored checkpoints stay valid. */
uint64_t settings_fingerprint(const struct settings *settings, enum stage last);
/* The same with paths as seen from data.prompts, so that it lasts when their folder is moved. */
uint64_t settings_data_fingerprint(const struct settings *settings, enum stage last);
/* That of all stages, with the inputs' paths as seen from the output: a folder that holds both
 * may be moved. */
uint64_t settings_result_fingerprint(const struct settings *settings);

static inline const struct method *settings_method(const struct settings *settings)
{
    return methods[settings->recon.algorithm];
}

/* A fraction has only so many disjoint replicates. */
static inline bool settings_thinning_exists(const struct settings *settings)
{
    return settings->data.thin.replicate * settings->data.thin.fraction <= 1 + 1e-9;
}

static inline bool settings_estimate_motion(const struct settings *settings)
{
    return settings->motion.rigid && settings->motion.rigid[0] != '/';
}

static inline bool settings_have_maps(const struct settings *settings)
{
    return settings->data.mu_map.count > 0 || settings->data.ct.file;
}

/* The frames of all beds, which are reconstructed one by one. */
static inline int settings_parts(const struct settings *settings)
{
    return max_int(1, settings->frames.durations_s.count) * max_int(1, settings->beds.count);
}

/* Calls `visit` with each input file that a key names, until one call fails. */
typedef int settings_file_visitor(void *context, const char *key, const char *path,
                                  struct error *err);
int settings_visit_inputs(const struct settings *settings, settings_file_visitor *visit,
                          void *context, struct error *err);

/* Whether the key or group of that name holds a path, to an input or an output. A column
 * that fills in paths counts as one, unless the image is named by it. */
bool settings_value_is_path(const struct settings *settings, const char *name);
