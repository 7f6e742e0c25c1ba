#include "app/plan/term_input.h"

#include "app/formats/sinogram_file.h"
#include "app/plan/rounding.h"
#include "recon/corrections/component_efficiency.h"
#include "recon/model/stored_term.h"
#include "recon/study/counts.h"

#include <stdlib.h>

static const struct role {
    const char *key;
    struct stored_meaning meaning;
    bool is_factor;
    bool is_estimate; /* interpolated or fitted, so that it may dip below zero */
} roles[ROLE_COUNT] = {
    [ROLE_PROMPTS] = {"data.prompts"},
    [ROLE_DELAYEDS] = {"data.prompts"},
    [ROLE_NORMALISATION] = {"data.normalisation", .meaning.divides = true, .is_factor = true},
    [ROLE_MULTIPLICATIVE] = {"data.multiplicative", .is_factor = true},
    [ROLE_ACF] = {"data.acf", .meaning = {.divides = true, .is_mean = true}, .is_factor = true},
    [ROLE_BACKGROUND] = {"data.background", .is_estimate = true},
    [ROLE_RANDOMS] = {"data.randoms", .is_estimate = true},
    [ROLE_SCATTER] = {"data.scatter", .is_estimate = true},
    [ROLE_ADDITIVE] = {"data.additive", .meaning.is_mean = true, .is_estimate = true},
};

struct term_input {
    const struct role *role;
    const char *path;
    const struct dataset *dataset; /* until the term is made */
    struct diagnostics *diagnostics;
    bool has_tof, noted, doubted, sampled;
    bool is_linear;       /* the method, so that counts may be negative */
    bool fits_scatter;    /* which takes an OSEM, whatever the method */
    float largest_so_far; /* of the pieces with negative values */
    double below, above;  /* likewise, the sums of the values on each side of zero */
    double bins; /* over which the values of a background for each event are spread; or 0 */
    struct sinogram_file *sinogram;
    struct holdout thinning;    /* of the events that a vector is for */
    struct tof_mashing mashing; /* of the file's TOF bins, if that has more than the scan */
    struct efficiency_components components;
    struct term *term;
    struct pool pool;
};

static bool holds_all_pairs(const struct sinogram_shape *shape, const struct sinogram_shape *pairs)
{
    for (int n = 0; n < pairs->segment_count; n++) {
        const int difference = pairs->segments[n].min_difference;
        if (sinogram_shape_plane(shape, max_int(0, -difference), max_int(0, difference)) < 0)
            return false;
    }
    return shape->tangential_bins >= pairs->tangential_bins;
}

static int check_shape(const struct term_input *input, const struct scan *scan, struct error *err)
{
    const struct sinogram_shape *shape = input->sinogram->shape;
    char own[256], wanted[256];

    if (scan->events && shape->arc_bin_mm > 0)
        return error_input(err,
                           "%s is arc-corrected, so it cannot be matched to events; make it "
                           "without arc correction",
                           input->path);
    if (scan->events && sinogram_shape_excess_views(shape) > 0)
        return error_input(err,
                           "the %d views of %s do not divide the scanner's, so they cannot be "
                           "matched to events; make it without view mashing",
                           shape->views, input->path);
    if (scan->listmode ? holds_all_pairs(shape, &scan->shape)
                       : sinogram_shape_equal(shape, &scan->shape))
        return 0;
    sinogram_shape_describe(shape, own, sizeof own);
    sinogram_shape_describe(&scan->shape, wanted, sizeof wanted);
    return error_input(err, "the shapes disagree: %s has %s, but the prompts have %s; %s",
                       input->path, own, wanted,
                       scan->events
                           ? "set data.span, data.max_ring_difference, data.view_mashing and "
                             "data.tangential_bins to match it"
                           : "make it with the prompts as its template");
}

static int check_tof(struct term_input *input, const struct settings *settings,
                     const struct scan *scan, struct error *err)
{
    const int slices = input->sinogram->slices, wanted = tof_slices(&scan->tof);
    const bool may_sum = !input->role->is_factor &&
                         (scan->tof.bins == 0 ? settings_given(settings, &settings->tof.bins)
                                              : slices == scan->tof_mashing.fine);
    const bool even = input->role->is_factor || input->role == &roles[ROLE_RANDOMS] ||
                      input->role == &roles[ROLE_DELAYEDS];

    if (slices > 1 && slices != wanted && !may_sum)
        return error_input(err,
                           "the shapes disagree: %s has %d TOF bins, but the prompts have %d; "
                           "make it with the prompts as its template",
                           input->path, slices, scan->tof.bins);
    if (slices == 1 && wanted > 1 && !even && !settings->data.spread_background)
        return error_input(
            err,
            "%s has no TOF bins, but the prompts have %d, and scatter is not even "
            "over them; give a TOF sinogram, name it as data.randoms if it holds only "
            "randoms, or set data.spread_background = true",
            input->path, wanted);
    if (slices == 1 && scan->tof_dropped > 0 && input->role == &roles[ROLE_ADDITIVE])
        return error_input(err,
                           "%s has no TOF bins, and tof.mashing leaves out the outer ones of the "
                           "prompts; choose a mashing that divides their number",
                           input->path);
    input->has_tof = scan->tof.bins > 0 && (slices > 1 || input->role == &roles[ROLE_PROMPTS]);
    input->mashing = (struct tof_mashing){slices, min_int(slices, wanted)};
    return 0;
}

static int open_vector(struct term_input *input, const struct settings *settings,
                       const struct scan *scan, struct error *err)
{
    int64_t count = 0;

    if (!scan->listmode)
        return error_input(err,
                           "%s has a value for each event, which needs data.mode = \"listmode\"",
                           input->path);
    if (input->dataset->format->read_vector(input->dataset, &input->pool, NULL, &count, err))
        return -1;

    const int64_t events = listmode_summary(scan->events)->events[EVENT_PROMPT];
    if (count != events)
        return error_input(err, "%s has %lld values, but there are %lld events; give one for each",
                           input->path, (long long)count, (long long)events);
    input->has_tof = scan->tof.bins > 0 && input->role != &roles[ROLE_RANDOMS];
    if (input->has_tof && scan->tof_mashing.fine > scan->tof.bins && !input->role->is_factor)
        return error_input(err, "%s has values for unmashed TOF bins; remove tof.mashing",
                           input->path);
    /* A given sensitivity may stand for fewer pairs than the scanner has. */
    if ((input->role == &roles[ROLE_RANDOMS] || input->role == &roles[ROLE_BACKGROUND]) &&
        scan_has_sinograms(scan) && !settings->data.sensitivity.file && !input->dataset->is_rate)
        input->bins =
            (double)sinogram_shape_lines(&scan->shape) * (input->has_tof ? scan->tof.bins : 1);
    return 0;
}

static int open_file(struct term_input *input, const struct settings *settings,
                     const struct scan *scan, enum term_role role, struct error *err)
{
    const struct dataset *dataset = input->dataset;

    if (dataset->content == CONTENT_VECTOR)
        return open_vector(input, settings, scan, err);
    if (dataset->content == CONTENT_PAIRS && scan_has_sinograms(scan))
        return error_input(err,
                           "%s numbers its crystals as CASToR does; set `scanner` to its .geom or "
                           ".hscan file",
                           input->path);
    if (dataset->content == CONTENT_PAIRS)
        return dataset->format->read_pairs(dataset, scanner_crystals(&scan->model.geometry),
                                           &input->pool, NULL, err);
    if (dataset->content == CONTENT_NORMALISATION)
        return dataset->format->read_normalisation(dataset, &input->pool, &input->components, err);

    const bool second_block =
        role == ROLE_DELAYEDS || (role == ROLE_RANDOMS && dataset->header.has_randoms);
    const enum sinogram_block block = second_block ? SINOGRAM_RANDOMS : SINOGRAM_PROMPTS;
    if (dataset->format->open_sinogram(dataset, &scan->model.geometry, block, &input->sinogram,
                                       err))
        return -1;
    if (check_shape(input, scan, err))
        return -1;
    return check_tof(input, settings, scan, err);
}

struct holdout scan_thinning(const struct settings *settings, const struct scan *scan,
                             enum term_role role)
{
    if (settings->data.thin.fraction == 1)
        return (struct holdout){0};
    return thinning_share(settings->data.thin.fraction, settings->data.thin.replicate,
                          settings->data.thin.seed, 2 * scan->bed + (role == ROLE_DELAYEDS));
}

int term_input_open(const struct settings *settings, const struct scan *scan, enum term_role role,
                    struct term_input **out, struct error *err)
{
    struct term_input *input = calloc(1, sizeof *input);

    if (!input)
        return error_failure(err, "out of memory");
    input->role = &roles[role];
    input->path = scan->paths[role];
    input->dataset = scan->datasets[role];
    if (scan->events && !listmode_summary(scan->events)->has_weights)
        input->thinning = scan_thinning(settings, scan, ROLE_PROMPTS);
    input->is_linear =
        role == ROLE_PROMPTS && !method_is(settings_method(settings), METHOD_STATISTICAL);
    input->fits_scatter = scan_estimates(scan, CORRECTION_SCATTER);
    if (open_file(input, settings, scan, role, err)) {
        term_input_close(input);
        return settings_context(settings, role_field(settings, role), err);
    }
    *out = input;
    return 0;
}

void term_input_close(struct term_input *input)
{
    if (!input)
        return;
    term_destroy(input->term);
    if (input->sinogram)
        input->sinogram->close(input->sinogram);
    pool_release(&input->pool);
    free(input);
}

bool term_input_has_tof(const struct term_input *input)
{
    return input->has_tof;
}

static const char *cure_for_negatives(const struct term_input *input)
{
    if (input->role->is_factor)
        return "a factor must be positive, or 0 for a dead bin";
    if (input->is_linear)
        return "scatter cannot be fitted to precorrected data, so give it as data.scatter, or set "
               "corrections.scatter = \"none\"";
    return "give the counts before any subtraction, and the randoms as data.randoms; or set "
           "recon.algorithm = \"fbp\", which takes precorrected data";
}

static bool is_rounding(struct term_input *input, float minimum, const float *values, int64_t count)
{
    /* STIR marks a dead bin with a factor of 1e20, which says nothing of the others' size. */
    const float dead = 1e19f;

    for (int64_t i = 0; i < count; i++)
        if (values[i] > input->largest_so_far && values[i] < dead)
            input->largest_so_far = values[i];
    return negative_is_rounding(minimum, input->largest_so_far);
}

/* A fit dips a little below zero where there is nothing. A difference of counts does so all over,
 * and is too large without those values. */
static void weigh_negatives(struct term_input *input, float minimum, const float *values,
                            int64_t count)
{
    const double most_share = 0.05;

    for (int64_t i = 0; i < count; i++)
        *(values[i] < 0 ? &input->below : &input->above) += fabsf(values[i]);
    input->doubted = input->below > most_share * input->above;
    if (input->doubted)
        diagnostics_doubt(
            input->diagnostics, "negative-values", input->role->key,
            "%s has many negative values, such as %g, and would be too large with 0 in their "
            "place; give the expected counts, smoothed and without any subtraction",
            input->path, minimum);
    else if (!input->noted)
        diagnostics_note(input->diagnostics, "negative-values", input->role->key,
                         "%s has a few negative values, such as %g; they count as 0", input->path,
                         minimum);
    input->noted = true;
}

static int handle_negatives(struct term_input *input, float minimum, float *values, int64_t count,
                            struct error *err)
{
    if (minimum >= 0 || (input->is_linear && !input->fits_scatter))
        return 0;
    if (!input->doubted && !is_rounding(input, minimum, values, count)) {
        if (!input->role->is_estimate)
            return error_input(err, "%s: %s has negative values, such as %g; %s", input->role->key,
                               input->path, minimum, cure_for_negatives(input));
        weigh_negatives(input, minimum, values, count);
    }
    for (int64_t i = 0; i < count; i++)
        values[i] = fmaxf(values[i], 0);
    return 0;
}

/* The first values that are read show whether a file holds something other than it should. */
static int check_sample(struct term_input *input, const float *values, int64_t count,
                        struct error *err)
{
    const int64_t sample = input->sampled ? 0 : min_int64(count, 1 << 20);
    float smallest = INFINITY, largest = 0;

    for (int64_t i = 0; i < sample; i++) {
        smallest = values[i] > 0 && values[i] < smallest ? values[i] : smallest;
        largest = values[i] > largest ? values[i] : largest;
    }
    if (!input->sampled && input->sinogram && input->sinogram->is_doubled)
        diagnostics_doubt(
            input->diagnostics, "data-doubled", input->role->key,
            "the data of %s are twice as long as it describes; if they are doubles, set its "
            "\"number of bytes per pixel\" to 8",
            input->path);
    input->sampled = true;
    /* Integers, and whole numbers with their bytes swapped, read as the very smallest floats. */
    if (largest > 0 && largest < 1e-37f)
        return error_input(err,
                           "%s: the values in %s are about %.0e; check the header's byte order and "
                           "number format",
                           input->role->key, input->path, largest);
    if (input->role == &roles[ROLE_ACF] && smallest < 0.9f && largest < 1.1f)
        return error_input(
            err,
            "%s: %s has factors below 1, such as %g; give their inverses. To name the fractions "
            "that survive as data.multiplicative, first multiply them by each bin's efficiency, "
            "which for a compressed bin includes its number of crystal pairs",
            input->role->key, input->path, smallest);
    return 0;
}

static int read_unsummed(struct term_input *input, struct view_range views, float *values,
                         struct error *err)
{
    const struct sinogram_shape *shape = input->sinogram->shape;
    const int64_t count =
        (int64_t)views.count * shape->tangential_bins * shape->planes * input->sinogram->slices;
    float minimum = 0;

    if (input->sinogram->read_views(input->sinogram, views, values, &minimum, err))
        return error_context(err, "%s", input->role->key);
    if (check_sample(input, values, count, err))
        return -1;
    return handle_negatives(input, minimum, values, count, err);
}

static int read_views(void *context, struct view_range views, float *values, struct error *err)
{
    struct term_input *input = context;

    if (input->mashing.fine == input->mashing.mashed)
        return read_unsummed(input, views, values, err);

    const struct sinogram_shape *shape = input->sinogram->shape;
    const int64_t planes = shape->planes, chords = shape->tangential_bins;
    const int64_t rows = chords * input->mashing.mashed;
    struct pool pool = {0};
    float *fine = pool_host(&pool, chords * input->mashing.fine * planes, sizeof *fine, err);
    int rc = fine ? 0 : -1;

    for (int n = 0; n < views.count && rc == 0; n++, values += rows * planes) {
        rc = read_unsummed(input, (struct view_range){views.first + n * views.stride, 1, 1}, fine,
                           err);
        tof_mash_chords(input->mashing, fine, chords, planes, values);
    }
    pool_release(&pool);
    return rc;
}

static int read_bins(struct term_input *input, const int64_t *bins, int64_t count, float *values,
                     struct error *err)
{
    float minimum = 0;

    if (input->sinogram->read_bins(input->sinogram, bins, count, values, &minimum, err))
        return error_context(err, "%s", input->role->key);
    if (check_sample(input, values, count, err))
        return -1;
    return handle_negatives(input, minimum, values, count, err);
}

static int look_up(void *context, const int64_t *bins, int64_t count, float *values,
                   struct error *err)
{
    struct term_input *input = context;
    const struct tof_mashing mashing = input->mashing;
    const int64_t planes = input->sinogram->shape->planes;

    if (mashing.fine == mashing.mashed)
        return read_bins(input, bins, count, values, err);

    struct pool pool = {0};
    int64_t *fine_bins = pool_host(&pool, count, sizeof *fine_bins, err);
    float *fine = pool_host(&pool, count, sizeof *fine, err);
    float *shares = pool_host(&pool, count, sizeof *shares, err);
    int rc = pool.failed ? -1 : 0;
    for (int k = 0; k < tof_mashing_most_parts(mashing) && rc == 0; k++) {
#pragma omp parallel for
        for (int64_t i = 0; i < count; i++) {
            const int64_t row = bins[i] / planes, chord = row / mashing.mashed;
            const struct tof_part part = tof_mashing_part(mashing, (int)(row % mashing.mashed), k);

            shares[i] = part.share;
            fine_bins[i] = bins[i] < 0 || part.share == 0
                               ? -1
                               : (chord * mashing.fine + part.bin) * planes + bins[i] % planes;
        }
        rc = read_bins(input, fine_bins, count, fine, err);
        for (int64_t i = 0; i < count; i++)
            values[i] = (k > 0 ? values[i] : 0) + shares[i] * fine[i];
    }
    pool_release(&pool);
    return rc;
}

/* A bin expects at least as many events as its background, so the events' inverse values sum to at
 * least the number of bins. That shows only for even values, since bins with hardly any background
 * have no event. The margin allows for gaps and dead crystals. */
static void check_level(const struct term_input *input, const float *values, int64_t count)
{
    double sum = 0, inverses = 0, taken = 0;
    float least = INFINITY;

    for (int64_t i = 0; i < count && input->bins > 0; i += 1 + count / 10000, taken++) {
        least = fminf(least, values[i]);
        sum += values[i];
        inverses += values[i] > 0 ? 1 / values[i] : 0;
    }
    if (taken > 1000 && least > 0.05 * sum / taken &&
        inverses / taken * (double)count < 0.5 * input->bins)
        diagnostics_doubt(
            input->diagnostics, "background-too-large", input->role->key,
            "the values in %s stand for %.2g times the counts; give the expected counts of each "
            "event's %s",
            input->path, input->bins * taken / inverses / (double)count,
            input->has_tof ? "TOF bin, or name those of its whole line as data.randoms" : "line");
}

static int create_vector_term(struct term_input *input, const struct layout *layout,
                              struct error *err)
{
    float *values = NULL, minimum = 0;
    int64_t count = 0;

    if (input->dataset->format->read_vector(input->dataset, &input->pool, &values, &count, err))
        return error_context(err, "%s", input->role->key);
    for (int64_t i = 0; i < count; i++)
        minimum = values[i] < minimum ? values[i] : minimum;
    if (check_sample(input, values, count, err) ||
        handle_negatives(input, minimum, values, count, err))
        return -1;
    check_level(input, values, count);
    if (input->thinning.fraction > 0)
        thinning_compact(&input->thinning, count, values);
    return event_vector_term_create(layout, values, input->has_tof, input->role->meaning,
                                    &input->term, err);
}

static void create_pair_term(struct term_input *input, const struct layout *layout,
                             struct error *err)
{
    struct pool pool = {0};
    float *listed = NULL;

    if (input->dataset->format->read_pairs(input->dataset, scanner_crystals(&layout->scanner),
                                           &pool, &listed, err) ||
        pair_efficiency_create(layout, &(struct pair_model){.listed = listed}, &input->term, err))
        error_add_context(err, "%s", input->role->key);
    pool_release(&pool);
}

struct term *term_input_term(struct term_input *input, const struct layout *layout,
                             struct diagnostics *diagnostics, struct error *err)
{
    input->diagnostics = diagnostics;
    if (input->sinogram) {
        const struct sinogram_source source = {.shape = input->sinogram->shape,
                                               .has_tof = input->has_tof,
                                               .read = read_views,
                                               .context = input,
                                               .look_up =
                                                   input->sinogram->read_bins ? look_up : NULL};
        sinogram_term_create(layout, &source, input->role->meaning, &input->term, err);
    } else if (input->dataset->content == CONTENT_NORMALISATION) {
        if (component_efficiency_create(layout, &input->components, &input->term, err))
            error_add_context(err, "%s: %s", input->role->key, input->path);
    } else if (input->dataset->content == CONTENT_PAIRS) {
        create_pair_term(input, layout, err);
    } else {
        create_vector_term(input, layout, err);
    }
    return input->term;
}
