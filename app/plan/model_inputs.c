#include "app/plan/model_inputs.h"

#include "app/plan/given_sensitivity.h"

int model_inputs_check(const struct settings *settings, const struct scan *scan,
                       struct workload *workload, struct error *err)
{
    const char *per_event = scan_per_event_file(scan, ROLE_NORMALISATION, ROLE_ACF);
    const int crystals = scanner_crystals(&scan->model.geometry);
    int factors = settings_have_maps(settings) + (scan_has_sinograms(scan) ? 0 : 2);

    workload->has_offset = settings->corrections.randoms != RANDOMS_NONE ||
                           settings->corrections.scatter != SCATTER_NONE;
    for (enum term_role role = ROLE_NORMALISATION; role < ROLE_COUNT; role++) {
        struct term_input *input = NULL;

        if (!scan->paths[role])
            continue;
        if (term_input_open(settings, scan, role, &input, err))
            return -1;
        const bool has_tof = term_input_has_tof(input);
        term_input_close(input);

        if (scan->datasets[role]->content == CONTENT_PAIRS)
            workload->held_bytes += triangle_size(crystals) * (int64_t)sizeof(float);
        if (role > ROLE_ACF) {
            workload->has_offset = true;
            *(has_tof ? &workload->tof_terms : &workload->flat_terms) += 1;
        } else {
            factors++;
            workload->tof_factor |= has_tof;
        }
    }
    if (per_event && !settings->data.sensitivity.file)
        return settings_error(settings, &settings->data.sensitivity, err,
                              "%s has a factor for each event, which cannot give the sensitivity "
                              "image; name one here, or give factors for all crystal pairs",
                              per_event);
    workload->held_bytes += pair_efficiency_bytes(&scan->pairs, crystals) +
                            (scan->solid_angle ? crystals * (int64_t)sizeof(float[3]) : 0);
    if (scan->events && listmode_summary(scan->events)->has_weights)
        workload->held_bytes += 2 * workload->events * (int64_t)sizeof(float);
    if (settings->data.sensitivity.file && !scan->listmode && !sensitivity_is_shared(settings))
        workload->held_bytes += 2 * grid_voxels(&scan->system.grid) * (int64_t)sizeof(float);
    workload->flat_terms += scan->frames.has_live_patterns;
    /* A product holds one part beside its result. */
    *(workload->tof_factor ? &workload->tof_terms : &workload->flat_terms) +=
        1 + (factors > 1 && !workload->has_offset);
    return 0;
}

int model_inputs_load(const struct settings *settings, const struct scan *scan,
                      const struct frame *frame, const struct layout *layout,
                      const struct maps_input *maps, struct model_inputs *inputs,
                      struct diagnostics *diagnostics, struct error *err)
{
    for (enum term_role role = ROLE_NORMALISATION; role < ROLE_COUNT; role++) {
        if (!scan->paths[role])
            continue;
        if (term_input_open(settings, scan, role, &inputs->files[role], err))
            return -1;
        inputs->terms[role] = term_input_term(inputs->files[role], layout, diagnostics, err);
        if (!inputs->terms[role])
            return -1;
    }

    const struct factor_sources sources = {
        .normalisation = inputs->terms[ROLE_NORMALISATION],
        .multiplicative = inputs->terms[ROLE_MULTIPLICATIVE],
        .survival = inputs->terms[ROLE_ACF],
        .per_event = scan_per_event_file(scan, ROLE_NORMALISATION, ROLE_ACF) != NULL,
        .pairs = scan_has_sinograms(scan) ? NULL : &scan->pairs,
        .solid_angle = scan->solid_angle,
        .live_pattern = frame->live_pattern,
        .maps = maps->maps,
        .map_count = maps->count};
    return factors_compose(layout, &sources, &inputs->factors, err);
}

void model_inputs_release(struct model_inputs *inputs)
{
    factors_release(&inputs->factors);
    for (int role = 0; role < ROLE_COUNT; role++)
        term_input_close(inputs->files[role]);
    *inputs = (struct model_inputs){0};
}
