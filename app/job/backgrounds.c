#include "app/job/backgrounds.h"

#include "app/files/path.h"
#include "app/report/log.h"
#include "app/report/result.h"
#include "recon/corrections/scatter/compton.h"
#include "recon/model/composite_term.h"

#include <string.h>

enum {
    CHUNK_EVENTS = 1 << 22
};

/* NULL if every factor has a value for each crystal pair. */
static const char *per_event_factor(const struct settings *settings)
{
    for (enum term_role role = ROLE_NORMALISATION; role <= ROLE_ACF; role++)
        if (term_input_is_per_event(settings, role))
            return term_input_path(settings, role);
    return NULL;
}

static bool holds_delayeds(const struct scan *scan)
{
    return scan->events ? listmode_summary(scan->events)->events[EVENT_DELAYED] > 0
                        : scan->header.has_randoms;
}

static int check_randoms(const struct settings *settings, const struct scan *scan,
                         struct error *err)
{
    const void *field = &settings->corrections.randoms;
    struct term_input *delayeds = NULL;

    if (!scan_has_sinograms(scan))
        return settings_error(settings, field, err,
                              "randoms cannot be estimated for a scanner that is a table of "
                              "crystals; give them as data.randoms");
    if (!holds_delayeds(scan))
        return settings_error(settings, field, err,
                              "%s holds no delayeds; give the randoms as data.randoms, or set this "
                              "to \"none\"",
                              settings->data.prompts);
    if (!scan->events && term_input_open(settings, scan, ROLE_DELAYEDS, &delayeds, err))
        return -1;
    term_input_close(delayeds);
    return 0;
}

static int check_scatter(const struct settings *settings, const struct scan *scan,
                         struct error *err)
{
    const void *field = &settings->corrections.scatter;
    const struct data_settings *data = &settings->data;
    const char *per_event = term_input_is_per_event(settings, ROLE_RANDOMS)
                                ? data->randoms
                                : per_event_factor(settings);
    struct compton_table table;

    if (!scan_has_sinograms(scan))
        return settings_error(settings, field, err,
                              "scatter cannot be estimated for a scanner that is a table of "
                              "crystals; give it as data.background");
    if (data->background || data->additive)
        return settings_error(settings, field, err,
                              "with data.%s, scatter would count twice; remove one, or name a file "
                              "of randoms alone as data.randoms",
                              data->background ? "background" : "additive");
    if (per_event)
        return settings_error(settings, field, err,
                              "%s has a value for each event, but the fit to the tails needs one "
                              "for every crystal pair; give a sinogram",
                              per_event);
    return compton_table_build(&scan->model.geometry, &table, err)
               ? settings_context(settings, field, err)
               : 0;
}

/* A file cannot tell whether it is in counts, as STIR's is, or in the image's units. */
static int check_additive(const struct plan *plan, struct error *err)
{
    const struct settings *settings = plan->settings;
    const bool stir = plan->scan.convention == LINES_STIR;
    const bool counts_pairs = model_inputs_count_pairs(settings, &plan->scan) &&
                              !plan->scan.listmode &&
                              sinogram_shape_is_compressed(&plan->scan.shape);

    if (stir && plan->frames.count > 1)
        return settings_error(settings, &settings->data.additive, err,
                              "in STIR's convention this holds the counts of one frame; run the "
                              "frames one by one, or give data.background");
    if (!stir && (plan->frames.items->scale != 1 || counts_pairs))
        log_warning(
            "%s is taken to be in the image's units, so the frame's scale (%.4g)%s multiplies it. "
            "If it is in counts, as STIR's additive term is, the image will be wrong: give the "
            "randoms and scatter as data.background, or set projector.convention = \"stir\"",
            settings->data.additive, plan->frames.items->scale,
            counts_pairs ? " times a bin's crystal pairs" : "");
    return 0;
}

static bool count_rates_differ(const struct frames *frames)
{
    double least = INFINITY, most = 0;

    for (const struct frame *frame = frames->items; frame < frames->items + frames->count; frame++)
        if (frame->events > 0 && frame->duration_s > 0) {
            least = fmin(least, (double)frame->events / frame->duration_s);
            most = fmax(most, (double)frame->events / frame->duration_s);
        }
    return most > 1.1 * least;
}

/* The fit to the tails takes an error in the randoms for scatter, and so multiplies it. */
static void warn_of_poor_randoms(const struct plan *plan)
{
    const struct settings *settings = plan->settings;
    const struct data_settings *data = &settings->data;
    const bool fits_tails = settings->corrections.scatter != SCATTER_NONE;

    if (settings->corrections.randoms == RANDOMS_NONE && holds_delayeds(&plan->scan) &&
        !(data->randoms || data->background || data->additive) &&
        (fits_tails || !settings_given(settings, &settings->corrections.randoms)))
        log_warning("%s holds delayeds, but randoms are not corrected; set corrections.randoms = "
                    "\"delayeds\"",
                    path_name(data->prompts));
    if (fits_tails && data->randoms && count_rates_differ(&plan->frames))
        log_warning(
            "the frames' count rates differ, so their shares of data.randoms are inexact, "
            "and the scatter fit multiplies that error; run each frame with its own randoms");
}

int backgrounds_check(const struct plan *plan, struct workload *workload, struct error *err)
{
    const struct settings *settings = plan->settings;
    const struct scan *scan = &plan->scan;
    const int64_t crystals = scanner_crystals(&scan->model.geometry);

    if (settings->data.additive && check_additive(plan, err))
        return -1;
    if (settings->corrections.randoms != RANDOMS_NONE) {
        if (check_randoms(settings, scan, err))
            return -1;
        workload->has_offset = true;
        workload->flat_terms++;
        workload->held_bytes += crystals * (int64_t)(sizeof(int64_t) + 2 * sizeof(float));
    }
    if (settings->corrections.scatter != SCATTER_NONE) {
        if (check_scatter(settings, scan, err))
            return -1;
        workload->has_offset = true;
        /* Its own values, and their sum with the randoms. */
        *(scan->tof.bins > 0 ? &workload->tof_terms : &workload->flat_terms) += 2;
    }
    warn_of_poor_randoms(plan);
    return 0;
}

static int create_singles(struct backgrounds *backgrounds, const struct backgrounds_request *r,
                          struct error *err)
{
    const struct settings *settings = r->plan->settings;
    struct term *efficiency = r->inputs->efficiency;
    const struct layout *layout = efficiency->layout;
    struct pool pool = {0};

    if (!(settings->data.normalisation || settings->data.multiplicative) ||
        per_event_factor(settings))
        return randoms_create(layout, NULL, &backgrounds->singles, err);

    float *live = pool_host(&pool, scanner_crystals(&layout->scanner), sizeof *live, err);
    const bool failed = !live || randoms_find_dead_crystals(efficiency, live, err) ||
                        randoms_create(layout, live, &backgrounds->singles, err);
    pool_release(&pool);
    return failed ? -1 : 0;
}

static int fit_delayed_events(struct backgrounds *backgrounds, const struct backgrounds_request *r,
                              struct error *err)
{
    struct listmode_selection *selection = NULL;

    if (listmode_select(r->plan->scan.events, EVENT_DELAYED, r->frame->start_ms, r->frame->end_ms,
                        &selection, err))
        return -1;

    const int64_t total = listmode_selection_count(selection);
    struct pool pool = {.backend = r->inputs->factor->layout->backend};
    struct event *host = pool_host(&pool, min_int64(total, CHUNK_EVENTS), sizeof *host, err);
    struct event *events = pool_alloc(&pool, min_int64(total, CHUNK_EVENTS), sizeof *events, err);
    bool failed = pool.failed;

    for (int64_t first = 0; first < total && !failed; first += CHUNK_EVENTS) {
        const int64_t count = min_int64(CHUNK_EVENTS, total - first);

        listmode_read(selection, first, count, host, NULL);
        failed = backend_upload(pool.backend, events, host, count, sizeof *host, err) ||
                 randoms_add_delayeds(backgrounds->singles, events, count, err);
    }
    failed = failed || randoms_from_events(backgrounds->singles, &backgrounds->randoms,
                                           &backgrounds->randoms_counts, err);
    pool_release(&pool);
    listmode_selection_destroy(selection);
    return failed ? -1 : 0;
}

static int fit_delayed_sinogram(struct backgrounds *backgrounds,
                                const struct backgrounds_request *r, struct error *err)
{
    struct term_input *input = NULL;

    if (term_input_open(r->plan->settings, &r->plan->scan, ROLE_DELAYEDS, &input, err))
        return -1;

    struct term *delayeds = term_input_term(input, r->inputs->factor->layout, err);
    const int rc =
        delayeds ? randoms_from_sinogram(backgrounds->singles, delayeds, &backgrounds->randoms,
                                         &backgrounds->randoms_counts, err)
                 : -1;
    term_input_close(input);
    return rc;
}

static int estimate_randoms(struct backgrounds *backgrounds, const struct backgrounds_request *r,
                            struct error *err)
{
    struct step step;

    step_begin(&step, r->timings, "randoms");
    if ((!backgrounds->singles && create_singles(backgrounds, r, err)) ||
        (r->plan->scan.events ? fit_delayed_events(backgrounds, r, err)
                              : fit_delayed_sinogram(backgrounds, r, err)) ||
        step_end(&step, r->inputs->factor->layout->backend, err))
        return -1;
    log_info("randoms: %.0f counts", backgrounds->randoms_counts);
    if (r->plan->scan.tof_dropped == 0)
        return 0;
    return scaled_term_create(backgrounds->randoms->layout, backgrounds->randoms,
                              (float)(1 - r->plan->scan.tof_dropped), &backgrounds->kept_randoms,
                              err);
}

/* In Monte Carlo scans of heads and bodies, multiple scatter makes the scale 1.2 to 1.6. */
static void report_scatter(const struct scatter_fit *fit)
{
    log_info("scatter: %.0f counts, %.1f %% of the prompts less randoms, %.2f times single scatter",
             fit->counts, 100 * fit->fraction, fit->scale);
    if (fit->limited || fit->scale > 1.7)
        log_warning(
            "the tails hold far more counts than scatter explains, which makes the image too "
            "low; are the randoms missing or too few, or is the attenuation map truncated "
            "or misplaced?");
    else if (fit->scale < 2.0 / 3)
        log_warning("the tails hold far fewer counts than scatter explains; are the randoms too "
                    "many, scanner.energy_window_kev wrong, or the data already corrected?");
    else if (fit->tail_weight < 0.1 && fit->fraction > 0.35)
        log_warning("the tails are too narrow or too empty to fit, so multiple scatter is missed; "
                    "in a body this large that makes the image too high");
}

static int estimate_scatter(struct backgrounds *backgrounds, const struct backgrounds_request *r,
                            struct error *err)
{
    const struct model_inputs *inputs = r->inputs;
    const struct layout *layout = inputs->factor->layout;
    const struct scatter_loop_options options = {.maps = inputs->maps,
                                                 .map_count = inputs->map_count,
                                                 .factor = inputs->factor,
                                                 .efficiency = inputs->efficiency,
                                                 .ranks = r->ranks};
    struct step step;
    const struct scatter_loop_frame frame = {.prompts = r->counts->term,
                                             .events = r->counts->list,
                                             .background = backgrounds->unscattered,
                                             .scale = r->frame->scale,
                                             .budget_bytes = r->budget_bytes,
                                             .watcher = step_begin(&step, r->timings, "scatter")};

    if ((!backgrounds->loop && scatter_loop_create(layout, &options, &backgrounds->loop, err)) ||
        scatter_loop_run(backgrounds->loop, &frame, &backgrounds->scatter_fit, err) ||
        step_end(&step, layout->backend, err))
        return -1;
    backgrounds->scatter = scatter_loop_counts(backgrounds->loop);
    report_scatter(&backgrounds->scatter_fit);
    return 0;
}

/* Leaves `sum` NULL if all parts are. */
static int add(const struct layout *layout, struct term *a, struct term *b, struct term *c,
               struct term **sum, struct error *err)
{
    return a || b || c ? sum_term_create(layout, (struct term *[]){a, b, c}, 3, sum, err) : 0;
}

/* A sinogram holds the counts of the whole scan, unless it was made for the only frame. Randoms
 * and scatter follow the prompts more closely than they follow the clock. */
static int share_given(const struct backgrounds_request *r, enum term_role role, struct term *given,
                       struct term **out, struct error *err)
{
    const struct plan *plan = r->plan;
    const char *path = term_input_path(plan->settings, role);
    const int64_t prompts =
        plan->scan.events ? listmode_summary(plan->scan.events)->events[EVENT_PROMPT] : 0;
    struct scan_header header;
    double share = 1;

    if (!given)
        return 0;
    if (r->frame->events < prompts && !term_input_is_per_event(plan->settings, role)) {
        if (scan_header_read(path, &header, err))
            return -1;
        if (plan->frames.count > 1 || header.acquisition.duration_s > 1.01 * r->frame->duration_s)
            share = (double)r->frame->events / (double)prompts;
        log_note(
            "the frame has %.3g %% of the scan's prompts, and takes %.3g %% of the counts in %s",
            100.0 * (double)r->frame->events / (double)prompts, 100 * share, path_name(path));
    }
    if (!given->has_tof)
        share *= 1 - plan->scan.tof_dropped;
    return scaled_term_create(given->layout, given, (float)share, out, err);
}

static void drop_terms(struct backgrounds *backgrounds)
{
    term_destroy(backgrounds->total);
    term_destroy(backgrounds->unscattered);
    term_destroy(backgrounds->kept_randoms);
    term_destroy(backgrounds->randoms);
    term_destroy(backgrounds->given_background);
    term_destroy(backgrounds->given_randoms);
    *backgrounds = (struct backgrounds){.singles = backgrounds->singles, .loop = backgrounds->loop};
}

int backgrounds_estimate(struct backgrounds *backgrounds, const struct backgrounds_request *request,
                         struct error *err)
{
    const struct corrections_settings *corrections = &request->plan->settings->corrections;
    const struct model_inputs *inputs = request->inputs;
    const struct layout *layout = inputs->factor->layout;
    const int64_t window_ms[2] = {request->frame->start_ms, request->frame->end_ms};

    if (backgrounds->estimated && memcmp(backgrounds->window_ms, window_ms, sizeof window_ms) == 0)
        return 0;
    drop_terms(backgrounds);
    if ((corrections->randoms != RANDOMS_NONE && estimate_randoms(backgrounds, request, err)) ||
        share_given(request, ROLE_BACKGROUND, inputs->background, &backgrounds->given_background,
                    err) ||
        share_given(request, ROLE_RANDOMS, inputs->randoms, &backgrounds->given_randoms, err) ||
        add(layout, backgrounds->given_background, backgrounds->given_randoms,
            backgrounds->kept_randoms ? backgrounds->kept_randoms : backgrounds->randoms,
            &backgrounds->unscattered, err) ||
        (corrections->scatter != SCATTER_NONE && estimate_scatter(backgrounds, request, err)) ||
        add(layout, backgrounds->unscattered, backgrounds->scatter, NULL, &backgrounds->total, err))
        return -1;
    backgrounds->estimated = true;
    memcpy(backgrounds->window_ms, window_ms, sizeof window_ms);
    return 0;
}

int backgrounds_describe(const struct backgrounds *backgrounds, json_t *frame, struct error *err)
{
    const struct scatter_fit *fit = &backgrounds->scatter_fit;
    int status = 0;

    if (backgrounds->randoms)
        status |= json_object_set_new(frame, "Randoms", result_number(backgrounds->randoms_counts));
    if (backgrounds->scatter) {
        status |= json_object_set_new(frame, "Scatter", result_number(fit->counts));
        status |= json_object_set_new(frame, "ScatterFraction", result_number(fit->fraction));
        status |= json_object_set_new(frame, "ScatterScale", result_number(fit->scale));
    }
    return status == 0 ? 0 : error_failure(err, "out of memory");
}

void backgrounds_release(struct backgrounds *backgrounds)
{
    drop_terms(backgrounds);
    scatter_loop_destroy(backgrounds->loop);
    randoms_destroy(backgrounds->singles);
    *backgrounds = (struct backgrounds){0};
}
