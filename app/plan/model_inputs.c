#include "app/plan/model_inputs.h"

#include "app/checks/map_checks.h"
#include "app/plan/volume_input.h"
#include "app/report/log.h"
#include "recon/corrections/hounsfield.h"
#include "recon/model/composite_term.h"

static int count_maps(const struct data_settings *data)
{
    return data->mu_map.count + (data->ct.file != NULL);
}

/* The CT comes last. */
static struct volume_input map_input(const struct settings *settings, const struct scan *scan,
                                     int n)
{
    const struct volume_list *maps = &settings->data.mu_map;

    if (n == maps->count)
        return volume_input_of(settings, &settings->data.ct, &scan->placement);
    return (struct volume_input){settings, maps, &maps->items[n], &scan->placement};
}

static int check_maps(const struct settings *settings, const struct scan *scan,
                      struct workload *workload, struct error *err)
{
    for (int n = 0; n < count_maps(&settings->data); n++) {
        const struct volume_input input = map_input(settings, scan, n);
        struct placed_volume placed;

        if (volume_input_locate(&input, &placed, err))
            return -1;
        workload->mu_maps++;
        workload->held_bytes += grid_voxels(&placed.grid) * (int64_t)sizeof(float);
    }
    return 0;
}

static void warn_of_doubtful_terms(const struct settings *settings, const struct scan *scan)
{
    const enum term_role offsets[] = {ROLE_BACKGROUND, ROLE_ADDITIVE};

    for (int n = 0; n < COUNT_OF(offsets); n++)
        if (term_input_is_per_event(settings, offsets[n]) && scan->tof.bins == 0 &&
            listmode_summary(scan->events)->max_tof_bin > 0)
            log_warning("with tof.bins = 0, %s must hold the sum over all TOF bins of each event's "
                        "line; values for the event's own bin correct far too little",
                        term_input_path(settings, offsets[n]));
    if (settings->data.sensitivity.file && !scan->listmode && settings->recon.subsets != 1)
        log_warning("data.sensitivity only approximates that of each subset of views; remove it, "
                    "as a sinogram's own are computed, or set recon.subsets = 1");
}

bool model_inputs_count_pairs(const struct settings *settings, const struct scan *scan)
{
    return !settings->data.normalisation && !settings->data.multiplicative &&
           scan->convention != LINES_STIR;
}

int model_inputs_check(const struct settings *settings, const struct scan *scan,
                       struct workload *workload, struct error *err)
{
    int factors = count_maps(&settings->data) > 0;

    for (enum term_role role = ROLE_NORMALISATION; role < ROLE_COUNT; role++) {
        struct term_input *input = NULL;

        if (!term_input_path(settings, role))
            continue;
        if (term_input_open(settings, scan, role, &input, err))
            return -1;
        const bool has_tof = term_input_has_tof(input);
        term_input_close(input);

        if (role > ROLE_ACF) {
            workload->has_offset = true;
            *(has_tof ? &workload->tof_terms : &workload->flat_terms) += 1;
        } else if (term_input_is_per_event(settings, role) && !settings->data.sensitivity.file) {
            return settings_error(
                settings, &settings->data.sensitivity, err,
                "%s has a factor for each event, which cannot give the sensitivity "
                "image; name one here, or give factors for all crystal pairs",
                term_input_path(settings, role));
        } else {
            factors++;
            workload->tof_factor |= has_tof;
        }
    }
    warn_of_doubtful_terms(settings, scan);
    /* A product holds one part beside its result. */
    *(workload->tof_factor ? &workload->tof_terms : &workload->flat_terms) +=
        1 + (factors > 1 && !workload->has_offset);
    return check_maps(settings, scan, workload, err);
}

static int read_map(const struct volume_input *input, bool is_ct, bool shows_patient,
                    struct pool *pool, struct mu_map *map, struct error *err)
{
    const struct settings *settings = input->settings;
    struct pool scratch = {0};
    struct affine_image own;
    float *values = volume_input_read(input, &scratch, &own, err), *placed = NULL;
    int rc = -1;

    if (!values)
        goto done;
    const int64_t count = (int64_t)own.size[0] * own.size[1] * own.size[2];
    const bool unusable =
        is_ct && (map_check_hounsfield(values, count, err) ||
                  hounsfield_to_mu_per_cm(settings->data.ct_kvp, values, count, err));
    if (!unusable && resample_own_grid(&own, &map->grid, err) == 0)
        map->mu_per_cm = placed = pool_host(pool, grid_voxels(&map->grid), sizeof *placed, err);
    if (placed && resample(&own, &map->grid, RESAMPLE_LINEAR, placed, NULL, err) == 0)
        rc = map_check_unit(input->volume->file, map, shows_patient, err);
    if (rc != 0) {
        error_add_context(err, "%s", input->volume->file);
        settings_add_context(settings, input->field, err);
    }
done:
    pool_release(&scratch);
    return rc;
}

static int load_maps(const struct settings *settings, const struct scan *scan,
                     const struct layout *layout, const struct grid *grid,
                     struct model_inputs *inputs, struct error *err)
{
    const int count = count_maps(&settings->data);
    /* Further maps show the bed and coils, which need not be in the image. */
    const int patient = settings->data.ct.file ? count - 1 : 0;

    if (count == 0)
        return 0;
    inputs->maps = pool_host(&inputs->pool, count, sizeof *inputs->maps, err);
    if (!inputs->maps)
        return -1;
    inputs->map_count = count;
    for (int n = 0; n < count; n++) {
        const struct volume_input input = map_input(settings, scan, n);
        const bool shows_patient = n == patient;

        if (read_map(&input, n == settings->data.mu_map.count, shows_patient, &inputs->pool,
                     &inputs->maps[n], err) ||
            (shows_patient && volume_input_check_cover(&input, &inputs->maps[n].grid, grid, err)))
            return -1;
    }
    map_check_length(map_input(settings, scan, patient).volume->file, &inputs->maps[patient],
                     &scan->model.geometry);
    for (int n = 0; n < count; n++)
        if (n != patient)
            map_check_overlap(settings->data.mu_map.items[n].file, &inputs->maps[n],
                              &inputs->maps[patient]);
    return attenuation_create(layout, inputs->maps, count, &inputs->map_attenuation, err);
}

static int multiply(const struct layout *layout, struct term *a, struct term *b, struct term *c,
                    struct term **product, struct error *err)
{
    return product_term_create(layout, (struct term *[]){a, b, c}, 3, product, err);
}

int model_inputs_load(const struct settings *settings, const struct scan *scan,
                      const struct layout *layout, const struct grid *grid,
                      struct model_inputs *inputs, struct error *err)
{
    struct term *terms[ROLE_COUNT] = {0};

    *inputs = (struct model_inputs){0};
    for (enum term_role role = ROLE_NORMALISATION; role < ROLE_COUNT; role++) {
        if (!term_input_path(settings, role))
            continue;
        if (term_input_open(settings, scan, role, &inputs->inputs[role], err))
            return -1;
        terms[role] = term_input_term(inputs->inputs[role], layout, err);
        if (!terms[role])
            return -1;
    }
    inputs->background = terms[ROLE_BACKGROUND];
    inputs->randoms = terms[ROLE_RANDOMS];
    inputs->additive = terms[ROLE_ADDITIVE];

    if (load_maps(settings, scan, layout, grid, inputs, err) ||
        (model_inputs_count_pairs(settings, scan) &&
         pair_count_term_create(layout, &inputs->pair_count, err)) ||
        multiply(layout, terms[ROLE_NORMALISATION], terms[ROLE_MULTIPLICATIVE], inputs->pair_count,
                 &inputs->efficiency, err) ||
        ((terms[ROLE_ACF] || inputs->map_attenuation) &&
         multiply(layout, terms[ROLE_ACF], inputs->map_attenuation, NULL, &inputs->attenuation,
                  err)))
        return -1;
    return multiply(layout, inputs->efficiency, inputs->attenuation, NULL, &inputs->factor, err);
}

void model_inputs_release(struct model_inputs *inputs)
{
    term_destroy(inputs->factor);
    term_destroy(inputs->attenuation);
    term_destroy(inputs->efficiency);
    term_destroy(inputs->map_attenuation);
    term_destroy(inputs->pair_count);
    for (int role = 0; role < ROLE_COUNT; role++)
        term_input_close(inputs->inputs[role]);
    pool_release(&inputs->pool);
    *inputs = (struct model_inputs){0};
}
