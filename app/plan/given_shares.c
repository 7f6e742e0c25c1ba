#include "app/plan/given_shares.h"

#include "app/formats/sinogram_file.h"
#include "recon/study/shares.h"

/* One given file, and the stretch of the scan for which it was made. */
struct sharing {
    const struct settings *settings;
    const struct scan *scan;
    enum term_role role;
    struct interval recorded;
    struct interval made_for;
    struct stretch whole;
    double randoms_constant;

    float *vectors[ROLE_COUNT]; /* read on demand */
    struct pool pool;
};

static int count_events(const struct scan *scan, enum event_kind kind, struct interval window,
                        double *count, struct error *err)
{
    struct listmode_selection *selection = NULL;

    if (listmode_select(scan->events, kind, window.start_ms, window.end_ms, &selection, err))
        return -1;
    *count = (double)listmode_selection_count(selection);
    listmode_selection_destroy(selection);
    return 0;
}

static int take_stretch(const struct sharing *s, struct interval window, struct stretch *stretch,
                        struct error *err)
{
    const int64_t length_ms = window.end_ms - window.start_ms, most = COUNT_OF(stretch->pieces);
    const int64_t piece_ms =
        max_int64(1, divide_up(s->recorded.end_ms - s->recorded.start_ms, most));

    stretch->count = (int)min_int64(most, divide_up(length_ms, piece_ms));
    for (int n = 0; n < stretch->count; n++) {
        const struct interval own = {window.start_ms + length_ms * n / stretch->count,
                                     window.start_ms + length_ms * (n + 1) / stretch->count};
        struct piece *piece = &stretch->pieces[n];

        piece->duration_s = (double)(own.end_ms - own.start_ms) / 1e3;
        if (count_events(s->scan, EVENT_PROMPT, own, &piece->prompts, err) ||
            count_events(s->scan, EVENT_DELAYED, own, &piece->delayeds, err))
            return -1;
    }
    return 0;
}

static struct interval window_of(const struct frame *frame)
{
    return (struct interval){frame->start_ms, frame->end_ms};
}

/* Over the events of a window, which are in order of time. */
static int vector_mean(struct sharing *s, enum term_role role, struct interval window, double *mean,
                       struct error *err)
{
    const struct dataset *file = s->scan->datasets[role];
    double before = 0, count = 0, sum = 0, taken = 0;

    if (!s->vectors[role] &&
        file->format->read_vector(file, &s->pool, &s->vectors[role], &(int64_t){0}, err))
        return -1;
    if (count_events(s->scan, EVENT_PROMPT, (struct interval){INT64_MIN, window.start_ms}, &before,
                     err) ||
        count_events(s->scan, EVENT_PROMPT, window, &count, err))
        return -1;
    for (int64_t n = 0; n < (int64_t)count; n += 1 + (int64_t)count / 10000, taken++)
        sum += s->vectors[role][(int64_t)before + n];
    *mean = taken > 0 ? sum / taken : 0;
    return 0;
}

/* Randoms are much the same in every view, and the shares depend little on their total. */
static int sinogram_randoms(struct sharing *s, double *total, struct error *err)
{
    const struct dataset *dataset = s->scan->datasets[ROLE_RANDOMS];
    struct sinogram_file *file = NULL;
    const int views = 4;

    if (dataset->format->open_sinogram(
            dataset, &s->scan->model.geometry,
            dataset->header.has_randoms ? SINOGRAM_RANDOMS : SINOGRAM_PROMPTS, &file, err))
        return -1;

    const struct sinogram_shape *shape = file->shape;
    const int64_t count = (int64_t)shape->tangential_bins * shape->planes * file->slices;
    float *values = pool_host(&s->pool, count, sizeof *values, err);
    int rc = values ? 0 : -1;
    for (int n = 0; n < views && rc == 0; n++) {
        rc = file->read_views(file, (struct view_range){shape->views * n / views, 1, 1}, values,
                              NULL, err);
        for (int64_t i = 0; i < count; i++)
            *total += (double)values[i] * shape->views / views;
    }
    file->close(file);
    return rc;
}

/* Of the stretch for which the file was made. */
static int count_randoms(struct sharing *s, double *randoms, struct error *err)
{
    const struct scan *scan = s->scan;
    const struct dataset *file = scan->datasets[ROLE_RANDOMS];
    const struct piece total = stretch_total(&s->whole);

    *randoms = total.delayeds;
    if (total.delayeds > 0)
        return 0;
    /* Only to judge whether a background can be shared: this is usual in a patient. */
    if (s->role == ROLE_BACKGROUND)
        *randoms = total.prompts / 4;
    if (!file)
        return 0;
    if (file->content == CONTENT_SINOGRAM)
        return sinogram_randoms(s, randoms, err);
    if (vector_mean(s, ROLE_RANDOMS, s->made_for, randoms, err))
        return -1;
    *randoms *= (double)(scan_has_sinograms(scan)
                             ? sinogram_shape_lines(&scan->shape)
                             : crystal_pair_count(scanner_crystals(&scan->model.geometry)));
    return 0;
}

static bool holds(struct interval outer, struct interval inner)
{
    /* The first and the last event fall a little short of a scan's ends. */
    const int64_t slack_ms = 1 + (inner.end_ms - inner.start_ms) / 200;

    return outer.start_ms <= inner.start_ms + slack_ms && inner.end_ms <= outer.end_ms + slack_ms;
}

static int find_made_for(const struct sharing *s, const struct frame *frame,
                         struct interval *made_for, struct error *err)
{
    const struct number_list *stated = &s->settings->data.background_frames_s;
    const struct frames *frames = &s->scan->frames;
    const struct dataset *file = s->scan->datasets[s->role];
    const bool is_sinogram = file->content == CONTENT_SINOGRAM;
    const struct interval all = {frames->items->start_ms, frames->items[frames->count - 1].end_ms};
    const double file_ms = 1e3 * file->header.acquisition.duration_s;
    const double all_ms = (double)(all.end_ms - all.start_ms);
    double start_s = (double)s->recorded.start_ms / 1e3;

    if (stated->count == 0) {
        const bool fits_frames =
            file_ms <= 1.01 * all_ms && (frames->count == 1 || file_ms >= 0.99 * all_ms);

        *made_for = is_sinogram && fits_frames ? all : s->recorded;
        return 0;
    }
    if (is_sinogram && stated->count > 1)
        return settings_error(s->settings, stated, err, "%s is a sinogram, so give one duration",
                              s->scan->paths[s->role]);
    /* Unless they span the scan, they start with the frames. */
    if (1e3 * number_list_sum(stated) < 0.99 * (double)(s->recorded.end_ms - s->recorded.start_ms))
        start_s = (double)all.start_ms / 1e3;
    for (int n = 0; n < stated->count; start_s += stated->values[n++]) {
        *made_for = (struct interval){
            llround(1e3 * start_s),
            min_int64(llround(1e3 * (start_s + stated->values[n])), s->recorded.end_ms)};
        if (is_sinogram || holds(*made_for, window_of(frame)))
            return 0;
    }
    return settings_error(s->settings, stated, err,
                          "frame %d lies in no single one of these, so the values of its events in "
                          "%s do not belong together; let each frame lie within one",
                          (int)(frame - frames->items) + 1, s->scan->paths[s->role]);
}

static int adopt_made_for(struct sharing *s, struct interval made_for, struct error *err)
{
    double randoms = 0;

    if (made_for.start_ms == s->made_for.start_ms && made_for.end_ms == s->made_for.end_ms)
        return 0;
    s->made_for = made_for;
    if (take_stretch(s, made_for, &s->whole, err) || count_randoms(s, &randoms, err))
        return -1;
    s->randoms_constant = randoms_constant_fit(&s->whole, randoms);
    return 0;
}

static int find_share(struct sharing *s, const struct frame *frame, double *share,
                      struct error *err)
{
    struct interval made_for;
    struct stretch stretch;

    if (find_made_for(s, frame, &made_for, err))
        return -1;
    if (holds(made_for, window_of(frame)) && holds(window_of(frame), made_for))
        return 0;
    if (adopt_made_for(s, made_for, err) || take_stretch(s, window_of(frame), &stretch, err))
        return -1;

    const struct piece own = stretch_total(&stretch), whole = stretch_total(&s->whole);
    const double randoms = stretch_randoms(&stretch, s->randoms_constant);
    const double all_randoms = stretch_randoms(&s->whole, s->randoms_constant);
    const double trues = own.prompts - randoms;
    const double of_trues = trues / (whole.prompts - all_randoms);
    if (!(whole.prompts > 0))
        *share = 0;
    else if (s->role == ROLE_RANDOMS)
        *share = whole.delayeds > 0 ? own.delayeds / whole.delayeds : randoms / all_randoms;
    else
        *share = s->role == ROLE_SCATTER ? of_trues : own.prompts / whole.prompts;

    /* The randoms by which sharing with the trues would be off, beyond what noise explains. */
    const double wrong = fabs(randoms - of_trues * all_randoms) - 3 * randoms / sqrt(own.prompts);
    if (s->role != ROLE_BACKGROUND || !(wrong > 0.04 * trues))
        return 0;
    return settings_error(s->settings, role_field(s->settings, s->role), err,
                          "the count rate of frame %d is not that of the scan, so randoms and "
                          "scatter need different shares, but %s holds their sum; give them as "
                          "data.randoms and data.scatter, or run each frame with its own file",
                          (int)(frame - s->scan->frames.items) + 1, s->scan->paths[s->role]);
}

/* Values for the whole scan are as large in one frame as in another. */
static int check_made_for_scan(struct sharing *s, struct error *err)
{
    const struct frames *frames = &s->scan->frames;
    const struct frame *least = NULL, *most = NULL;
    double means[2] = {0};

    for (const struct frame *frame = frames->items; frame < frames->items + frames->count; frame++)
        if (frame->events >= 100) {
            least = !least || frame->events < least->events ? frame : least;
            most = !most || frame->events > most->events ? frame : most;
        }
    if (least == most)
        return 0;
    if (vector_mean(s, s->role, window_of(least), &means[0], err) ||
        vector_mean(s, s->role, window_of(most), &means[1], err))
        return -1;
    if (means[1] <= means[0] * fmax(1.2, sqrt((double)most->events / (double)least->events)))
        return 0;
    return settings_error(
        s->settings, &s->settings->data.background_frames_s, err,
        "the values in %s grow with a frame's counts, so they seem to be made for "
        "each frame; set this to the durations of those frames, or else to that "
        "of the whole scan",
        s->scan->paths[s->role]);
}

/* STIR's templates claim one second, whatever they are filled with. */
static void check_duration(const struct sharing *s, double taken_s, struct diagnostics *diagnostics)
{
    const struct dataset *file = s->scan->datasets[s->role];
    const double file_s = file->header.acquisition.duration_s;

    if (file->content != CONTENT_SINOGRAM || !(file_s > 0 && taken_s > 0) || file_s == 1 ||
        (!s->scan->events && taken_s == 1))
        return;
    /* A list's own header often claims more than was recorded, and lends that to its corrections.
     */
    if (file_s < 0.95 * taken_s || (!s->scan->events && taken_s < 0.95 * file_s))
        diagnostics_doubt(
            diagnostics, "background-duration",
            settings_key(s->settings, role_field(s->settings, s->role)),
            "%s was made for %g s, but the prompts last %g s; give the file of this scan%s",
            s->scan->paths[s->role], file_s, taken_s,
            s->scan->events
                ? ", or if it is that of the first seconds, set data.background_frames_s"
                : "");
}

static int share_file(struct sharing *s, double (*shares)[ROLE_COUNT],
                      struct diagnostics *diagnostics, struct error *err)
{
    const struct frames *frames = &s->scan->frames;
    double least = INFINITY, most = 0;

    s->made_for = (struct interval){0};
    if (s->scan->datasets[s->role]->content == CONTENT_VECTOR &&
        s->settings->data.background_frames_s.count == 0 && check_made_for_scan(s, err))
        return -1;
    if (s->settings->data.background_frames_s.count == 0) {
        struct interval taken;

        if (find_made_for(s, frames->items, &taken, err))
            return -1;
        taken = (struct interval){max_int64(taken.start_ms, s->recorded.start_ms),
                                  min_int64(taken.end_ms, s->recorded.end_ms)};
        check_duration(s, (double)(taken.end_ms - taken.start_ms) / 1e3, diagnostics);
    }
    for (int n = 0; n < frames->count; n++) {
        const struct frame *frame = &frames->items[n];

        if (frame->end_ms <= frame->start_ms)
            shares[n][s->role] = 0;
        else if (find_share(s, frame, &shares[n][s->role], err))
            return -1;
        least = fmin(least, shares[n][s->role]);
        most = fmax(most, shares[n][s->role]);
    }
    if (least != 1 || most != 1)
        diagnostics_note(diagnostics, "background-shared",
                         settings_key(s->settings, role_field(s->settings, s->role)),
                         "a frame takes from %.3g %% to %.3g %% of the counts in %s", 100 * least,
                         100 * most, s->scan->paths[s->role]);
    return 0;
}

int given_shares_plan(const struct planning *planning, struct scan *scan, struct error *err)
{
    const struct listmode_summary *summary = scan->events ? listmode_summary(scan->events) : NULL;
    double(*shares)[ROLE_COUNT] =
        pool_host(planning->pool, scan->frames.count, sizeof *shares, err);
    struct sharing s = {.settings = planning->settings, .scan = scan};
    int rc = 0;

    if (!shares)
        return -1;
    scan->given_shares = shares;
    for (int n = 0; n < scan->frames.count * ROLE_COUNT; n++)
        shares[n / ROLE_COUNT][n % ROLE_COUNT] = 1;
    if (summary)
        s.recorded = (struct interval){summary->start_ms, summary->end_ms};
    for (s.role = ROLE_BACKGROUND; s.role <= ROLE_SCATTER && rc == 0; s.role++) {
        const struct dataset *file = scan->datasets[s.role];

        for (int n = 0; file && file->is_rate && n < scan->frames.count; n++)
            shares[n][s.role] = scan->frames.items[n].duration_s - scan->frames.items[n].lost_s;
        if (file && !summary)
            check_duration(&s, scan->header.acquisition.duration_s, planning->diagnostics);
        if (file && !file->is_rate && summary && summary->has_times)
            rc = share_file(&s, shares, planning->diagnostics, err);
    }
    pool_release(&s.pool);
    return rc;
}
