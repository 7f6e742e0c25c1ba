#include "app/plan/maps_input.h"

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

int maps_input_check(const struct settings *settings, const struct placement *placement,
                     struct workload *workload, struct error *err)
{
    for (int n = 0; n < count_maps(&settings->data); n++) {
        const struct volume_input input = map_input(settings, placement, n, NULL);
        struct placed_volume placed;

        if (volume_input_locate(&input, &placed, err))
            return -1;
        workload->mu_maps++;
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
        diagnostics_warn(input->diagnostics, "map-empty", key,
                         "%s holds no matter, so it corrects nothing", path);
    else if (survey.doubt == MAP_MOSTLY_FOAM)
        diagnostics_warn(input->diagnostics, "map-foam", key,
                         "most of the matter in %s is about 0.01; unless that is foam, is it in "
                         "1/mm? A mu-map is in 1/cm, where water has 0.096",
                         path);
    else if (survey.doubt != MAP_PLAUSIBLE)
        diagnostics_warn(
            input->diagnostics, survey.doubt == MAP_TOO_FAINT ? "map-faint" : "map-dense", key,
            "the values in %s are about %.2g; is it %s? A mu-map is in 1/cm, where "
            "water has 0.096",
            path, survey.typical_per_cm, survey.doubt == MAP_TOO_FAINT ? "in 1/mm" : "a mask");
    return 0;
}

static int convert(struct maps_input *maps, int n, const struct volume_input *input,
                   struct read_volume *read, struct error *err)
{
    const struct data_settings *data = &input->settings->data;
    const struct affine_image own = volume_input_affine(input, &read->header, read->values);
    const int64_t count = volume_voxels(&read->header);
    struct mu_map *map = &maps->maps[n];

    if (input->volume == &data->ct &&
        (survey_check_hounsfield(read->values, count, err) ||
         hounsfield_to_mu_per_cm(data->ct_kvp, read->values, count, err)))
        return -1;
    if (resample_own_grid(&own, &map->grid, err))
        return -1;

    float *values = pool_host(&maps->pool, grid_voxels(&map->grid), sizeof *values, err);
    map->mu_per_cm = values;
    if (!values || resample(&own, &map->grid, RESAMPLE_LINEAR, values, NULL, err))
        return -1;
    return map_check_values(input, map, n == maps->patient, err);
}

static int read_map(struct maps_input *maps, int n, const struct volume_input *input,
                    struct error *err)
{
    struct read_volume read = {0};
    int rc = volume_input_read(input, &read, err);

    maps->headers[n] = read.header;
    if (rc == 0 && convert(maps, n, input, &read, err)) {
        error_add_context(err, "%s", input->volume->file);
        rc = settings_context(input->settings, input->field, err);
    }
    read_volume_release(&read);
    return rc;
}

int maps_input_load(struct maps_input *input, const struct plan *plan,
                    struct diagnostics *diagnostics, struct error *err)
{
    const struct data_settings *data = &plan->settings->data;
    const int count = count_maps(data);

    if (input->count == count)
        return 0;
    input->maps = pool_host(&input->pool, count, sizeof *input->maps, err);
    input->headers = pool_host(&input->pool, count, sizeof *input->headers, err);
    input->patient = data->ct.file ? count - 1 : 0;
    if (input->pool.failed)
        return -1;
    for (int n = 0; n < count; n++) {
        const struct volume_input volume =
            map_input(plan->settings, &plan->placement, n, diagnostics);

        if (read_map(input, n, &volume, err))
            return -1;
    }
    for (int n = 0; n < count; n++) {
        const double share =
            n == input->patient ? 0
                                : survey_map_overlap(&input->maps[n], &input->maps[input->patient]);

        if (share > 0.25)
            diagnostics_warn(diagnostics, "maps-overlap", "data.mu_map",
                             "%s covers %.0f %% of the patient again; maps add up, so that "
                             "attenuation counts twice. Remove it from data.mu_map",
                             data->mu_map.items[n].file, 100 * share);
    }
    input->count = count;
    return 0;
}

int maps_input_place(struct maps_input *input, const struct settings *settings,
                     const struct placement *placement, struct error *err)
{
    for (int n = 0; n < input->count; n++) {
        const struct volume_input volume = map_input(settings, placement, n, NULL);
        const struct affine_image own = volume_input_affine(&volume, &input->headers[n], NULL);

        if (resample_own_grid(&own, &input->maps[n].grid, err))
            return -1;
    }
    return 0;
}

int maps_input_check_cover(const struct maps_input *input, const struct settings *settings,
                           const struct scan *scan, struct diagnostics *diagnostics,
                           struct error *err)
{
    if (input->count == 0)
        return 0;

    const struct volume_input volume =
        map_input(settings, &scan->placement, input->patient, diagnostics);
    const struct mu_map *map = &input->maps[input->patient];
    const double short_mm = survey_map_shortfall_mm(map, &scan->model.geometry);
    if (volume_input_check_cover(&volume, &map->grid, &scan->system.grid, err))
        return -1;
    if (short_mm > 0)
        diagnostics_warn(
            diagnostics, "map-short", settings_key(settings, volume.field),
            "%s ends in tissue, and the scanner sees %.3g mm further; if the body goes "
            "on, the planes near that end come out too low. Extend the map by "
            "repeating its last slice",
            volume.volume->file, short_mm);
    return 0;
}

void maps_input_release(struct maps_input *input)
{
    pool_release(&input->pool);
    *input = (struct maps_input){0};
}
