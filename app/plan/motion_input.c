#include "app/plan/motion_input.h"

#include "recon/motion/estimate/estimate.h"
#include "recon/motion/scanner_field.h"
#include "recon/solvers/method.h"

/* It holds 10 mm and 10 degrees at once. An estimate is not known when the support is chosen. */
static const double usual_travel_mm = 30;

/* Each holds the head's attenuation in one pose. */
static int check_terms(const struct settings *s, const struct scan *scan, struct error *err)
{
    const char *const *field = s->data.acf                ? &s->data.acf
                               : s->data.additive         ? &s->data.additive
                               : s->data.sensitivity.file ? &s->data.sensitivity.file
                                                          : NULL;
    const char *path = scan_included_attenuation(scan);

    if (s->data.multiplicative && !settings_have_maps(s) &&
        s->corrections.attenuation != ATTENUATION_NONE)
        field = &s->data.multiplicative;
    if (!path)
        path = field                   ? *field
               : scan->paths[ROLE_ACF] ? scan->paths[ROLE_ACF]
                                       : scan->paths[ROLE_ADDITIVE];
    if (!path)
        return 0;
    return settings_error(
        s, &s->motion.rigid, err,
        "%s was made for a head that lies still, and cannot follow its motion. "
        "Give the parts in its place: data.mu_map or data.ct, data.normalisation, "
        "and data.background",
        path);
}

int motion_check_data(const struct settings *s, const struct scan *scan, struct error *err)
{
    const void *key = &s->motion.rigid;

    if (!s->motion.rigid)
        return 0;
    if (!scan->header.has_events)
        return settings_error(s, key, err,
                              "%s is a sinogram, which no longer says when each count came; motion "
                              "can be corrected only in list mode. Give the events, or remove this",
                              scan->paths[ROLE_PROMPTS]);
    if (s->data.mode == MODE_SINOGRAM)
        return settings_error(
            s, &s->data.mode, err,
            "motion.rigid moves each event, which a sinogram cannot; remove this, "
            "or set it to \"listmode\"");
    if (s->beds.count > 0)
        return settings_error(s, key, err,
                              "a body over several beds does not move as one; remove this, or "
                              "reconstruct the head's bed as data.prompts");
    if (!method_is(settings_method(s), METHOD_STATISTICAL))
        return settings_error(s, &s->recon.algorithm, err,
                              "motion.rigid needs list mode, and so \"osem\", \"osl\" or \"svrg\"");
    if (s->output.save.sensitivity && s->frames.durations_s.count > 1)
        return settings_error(s, &s->output.save.sensitivity, err,
                              "with motion.rigid each frame has its own; remove this, or run one "
                              "frame");
    if (s->projector.convention == CONVENTION_STIR)
        return settings_error(s, &s->projector.convention, err,
                              "motion.rigid needs list mode, and so \"physical\"");
    return 0;
}

static int plan_estimate(const struct settings *s, const struct scan *scan,
                         struct motion_input *motion, struct error *err)
{
    const struct listmode_summary *summary = listmode_summary(scan->events);
    const double share = s->data.thin.fraction;
    const int64_t prompts = llround(share * (double)summary->events[EVENT_PROMPT]);

    motion->travel_mm = usual_travel_mm;
    motion->frame_events =
        s->motion.frame_counts > 0
            ? llround(s->motion.frame_counts)
            : estimate_frame_events(prompts,
                                    llround(share * (double)summary->events[EVENT_DELAYED]),
                                    scan->tof.bins > 1);
    if (prompts >= 2 * motion->frame_events)
        return 0;
    return settings_error(
        s, &s->motion.frame_counts, err,
        "the scan's %lld prompts do not fill two short frames of %lld; lower this, "
        "or give motion.rigid a file of poses",
        (long long)prompts, (long long)motion->frame_events);
}

int motion_input_plan(const struct planning *planning, const struct scan *scan,
                      struct motion_input *motion, struct error *err)
{
    const struct settings *s = planning->settings;
    const struct pose still = pose_identity();

    if (!s->motion.rigid)
        return 0;
    if (!listmode_summary(scan->events)->has_times)
        return settings_error(s, &s->motion.rigid, err,
                              "the events of %s have no times, so motion cannot be corrected; %s",
                              scan->paths[ROLE_PROMPTS],
                              scan->header.pairs ? "give list mode in place of a histogram"
                                                 : "add them as a fourth column");
    if (scan->clock.recorded.end_ms - scan->clock.recorded.start_ms > INT32_MAX)
        return settings_error(s, &s->motion.rigid, err, "the scan may last at most 24 days");
    if (check_terms(s, scan, err))
        return -1;
    if (settings_estimate_motion(s))
        return plan_estimate(s, scan, motion, err);
    if (poses_input_read(planning, scan, &motion->table, err) ||
        poses_to_track(&motion->table, scan, planning->pool, &motion->track, err))
        return -1;
    for (int n = 0; n < motion->track.count && !track_is_still(&motion->track); n++)
        motion->travel_mm = fmax(fmax(motion->travel_mm, usual_travel_mm),
                                 pose_distance_mm(&still, &motion->track.poses[n], (double[3]){0}));
    return 0;
}

void motion_add_memory(const struct settings *settings, const struct motion_input *motion,
                       struct scan *scan)
{
    struct workload *workload = &scan->workload;
    int64_t held_bytes = 0, passing_bytes = 0;

    if (motion->travel_mm == 0)
        return;
    scanner_field_bytes(&scan->system, workload->scanner, &held_bytes, &passing_bytes);
    if (settings_estimate_motion(settings))
        passing_bytes = max_int64(
            passing_bytes,
            estimate_bytes(workload->scanner, listmode_summary(scan->events)->events[EVENT_PROMPT],
                           motion->frame_events));
    /* The maps again for the bed, for an anchor and for scatter; and each event's pose and factor.
     */
    workload->held_bytes += held_bytes + passing_bytes +
                            (INT64_C(16) << 20) * 3 * workload->mu_maps +
                            motion->track.count * (int64_t)sizeof(struct rigid);
    workload->mu_maps *= 3;
    workload->flat_terms += 2;
}
