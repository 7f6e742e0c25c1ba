#include "app/plan/maps_input.h"

#include "app/plan/doubts.h"
#include "app/plan/factor_check.h"
#include "app/plan/map_cover.h"
#include "recon/corrections/attenuation.h"
#include "recon/study/survey.h"

static int count_maps(const struct data_settings *data)
{
    return data->mu_map.count + (data->ct.file != NULL);
}

static struct volume_input map_input(const struct settings *settings,
                                     const struct placement *placement, int n,
                                     struct diagnostics *diagnostics)
{
    const struct volume_list *maps = &settings->data.mu_map;

    if (n == maps->count)
        return volume_input_of(settings, &settings->data.ct, placement, diagnostics);
    return (struct volume_input){settings, maps, &maps->items[n], placement, diagnostics, NULL};
}

static int patient_map(const struct data_settings *data)
{
    return data->ct.file ? data->mu_map.count : 0;
}

int maps_input_check(const struct plan *plan, const struct scan *scan, struct workload *workload,
                     struct error *err)
{
    const struct settings *settings = plan->settings;

    for (int n = 0; n < count_maps(&settings->data); n++) {
        const struct volume_input input = map_input(settings, &scan->placement, n, NULL);
        struct placed_volume placed;

        if (volume_input_locate(&input, &placed, err))
            return -1;
        if (n == patient_map(&settings->data) &&
            volume_input_check_cover(&input, &placed.grid, &scan->system.grid, err))
            return -1;
        workload->mu_maps++;
        for (int axis = 0; axis < 2; axis++)
            workload->map_reach_mm =
                fmax(workload->map_reach_mm,
                     fmaxf(placed.grid.voxel_mm[axis] - placed.grid.origin_mm[axis],
                           grid_position_mm(&placed.grid, axis, placed.grid.size[axis])));
        workload->held_bytes += grid_voxels(&placed.grid) * (int64_t)sizeof(float);
    }
    return 0;
}

int map_check_values(const struct volume_input *input, const struct mu_map *map, bool shows_patient,
                     struct error *err)
{
    struct map_survey survey;
    const char *path = input->volume->file, *key = settings_key(input->settings, input->field);

    if (survey_map(map, shows_patient, &survey, err))
        return -1;
    if (survey.doubt == MAP_EMPTY)
        diagnostics_doubt(input->diagnostics, "map-empty", key,
                          "%s holds no matter, so it corrects nothing; for a source in air, remove "
                          "it and set corrections.attenuation = \"none\"",
                          path);
    else if (survey.doubt == MAP_MOSTLY_FOAM)
        diagnostics_doubt(input->diagnostics, "map-foam", key,
                          "most of the matter in %s is about 0.01; unless that is foam, is it in "
                          "1/mm? A mu-map is in 1/cm, where water has 0.096",
                          path);
    else if (survey.doubt == MAP_TOO_FAINT)
        diagnostics_doubt(input->diagnostics, "map-faint", key,
                          "the values in %s are about %.2g, so they seem to be in 1/mm; multiply "
                          "them by 10, since a mu-map is in 1/cm, where water has 0.096",
                          path, survey.typical_per_cm);
    else if (survey.doubt == MAP_TOO_DENSE)
        diagnostics_doubt(input->diagnostics, "map-dense", key,
                          "the values in %s are about %.2g; is it a mask, or for another energy? A "
                          "mu-map is in 1/cm at 511 keV, where water has 0.096",
                          path, survey.typical_per_cm);
    return 0;
}

static int convert(struct maps_input *maps, const struct plan *plan, int n,
                   const struct volume_input *input, struct read_volume *read, struct error *err)
{
    const struct data_settings *data = &input->settings->data;
    struct affine_image own = volume_input_affine(input, &read->header, read->values);
    const int64_t count = volume_voxels(&read->header);
    struct mu_map *map = &maps->maps[n];

    if (input->volume == &data->ct &&
        (survey_check_hounsfield(read->values, count, err) ||
         hounsfield_to_mu_per_cm(data->ct_kvp, read->values, count, err)))
        return -1;

    /* As the file has them, since repeated slices would count as often. */
    const struct mu_map stored = {
        .grid = placement_locate(input->placement, &read->header, input->volume->align).grid,
        .mu_per_cm = read->values};
    if (map_check_values(input, &stored, n == maps->patient, err))
        return -1;
    if (input->volume == &data->ct && plan->ct_is_zoomed && survey_map_fills_rim(&stored))
        diagnostics_doubt(
            input->diagnostics, "ct-narrow", "data.ct",
            "%s shows only the middle of the field that was scanned, and cuts through the body or "
            "the table, so the image would be too low; export the CT at its full width",
            data->ct.file);
    if (n == maps->patient &&
        map_cover_carry_on(plan, input, &own, maps->maps + (n == 0), count_maps(data) - 1,
                           &maps->measured, &read->pool, err))
        return -1;
    if (resample_own_grid(&own, &map->grid, err))
        return -1;
    maps->origins_mm[n] = map->grid.origin_mm[2];

    float *values = pool_host(&maps->pool, grid_voxels(&map->grid), sizeof *values, err);
    map->mu_per_cm = values;
    return values ? resample(&own, &map->grid, RESAMPLE_LINEAR, values, NULL, err) : -1;
}

static int read_map(struct maps_input *maps, const struct plan *plan, int n,
                    const struct volume_input *input, struct error *err)
{
    struct read_volume read = {0};
    int rc = volume_input_read(input, &read, err);

    if (rc == 0 && convert(maps, plan, n, input, &read, err)) {
        error_add_context(err, "%s", input->volume->file);
        rc = settings_context(input->settings, input->field, err);
    }
    read_volume_release(&read);
    /* Wrong values would mislead the checks that follow. */
    if (rc == 0)
        rc = doubts_refuse(input->settings, input->diagnostics, err);
    if (rc != 0 || n != maps->patient)
        return rc;

    const struct mu_map *others = maps->maps + (n == 0);
    const int count = count_maps(&plan->settings->data) - 1;
    if (map_cover_carry_on_sides(plan, input, &maps->maps[n], others, count, &maps->pool, err))
        return -1;
    return map_cover_check_sides(plan, input, &maps->maps[n], others, count, err);
}

int maps_input_load(struct maps_input *input, const struct plan *plan,
                    struct diagnostics *diagnostics, struct error *err)
{
    const struct data_settings *data = &plan->settings->data;
    const int count = count_maps(data);

    if (input->count == count)
        return 0;
    input->maps = pool_host(&input->pool, count, sizeof *input->maps, err);
    input->origins_mm = pool_host(&input->pool, count, sizeof *input->origins_mm, err);
    input->patient = patient_map(data);
    if (input->pool.failed)
        return -1;
    /* The patient's comes last, since another may take over where it ends. */
    for (int k = 1; k <= count; k++) {
        const int n = (input->patient + k) % count;
        const struct volume_input volume =
            map_input(plan->settings, &plan->placement, n, diagnostics);

        if (n == input->patient && map_cover_check_place(plan, &volume, err))
            return -1;
        if (n != input->patient &&
            map_cover_check_further(
                &volume, map_input(plan->settings, NULL, input->patient, NULL).volume, err))
            return -1;
        if (read_map(input, plan, n, &volume, err))
            return -1;
    }
    for (int n = 0; n < count; n++) {
        const double share =
            n == input->patient ? 0
                                : survey_map_overlap(&input->maps[n], &input->maps[input->patient]);

        if (share > 0.25)
            return settings_error(
                plan->settings, &data->mu_map, err,
                "%s covers %.0f %% of the patient in %s again; maps add up, so that "
                "attenuation would count twice. Remove one; data.mu_map = \"\" clears an inherited "
                "map",
                data->mu_map.items[n].file, 100 * share,
                data->ct.file ? data->ct.file : data->mu_map.items->file);
    }
    if (factor_check_attenuation(plan, &input->maps[input->patient], diagnostics, err) ||
        doubts_refuse(plan->settings, diagnostics, err))
        return -1;
    input->count = count;
    return 0;
}

void maps_input_place(struct maps_input *input, const struct placement *placement)
{
    for (int n = 0; n < input->count; n++)
        input->maps[n].grid.origin_mm[2] = (float)(input->origins_mm[n] - placement->bed_shift_mm);
}

int maps_input_check_cover(const struct maps_input *input, const struct plan *plan,
                           const struct scan *scan, struct diagnostics *diagnostics,
                           struct error *err)
{
    struct placed_volume placed;

    if (input->count == 0)
        return 0;

    const struct volume_input volume =
        map_input(plan->settings, &scan->placement, input->patient, diagnostics);
    if (volume_input_locate(&volume, &placed, err) ||
        volume_input_check_cover(&volume, &placed.grid, &scan->system.grid, err))
        return -1;
    return map_cover_check_image(plan, &volume, input->measured, err);
}

void maps_input_release(struct maps_input *input)
{
    pool_release(&input->pool);
    *input = (struct maps_input){0};
}
