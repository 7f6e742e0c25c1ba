#include "app/report/nema_report.h"

#include "app/files/text.h"
#include "recon/study/nema.h"

/* In the coordinates of the image's affine. */
static json_t *describe_place(const struct volume *image, const double *mm, int axes)
{
    json_t *place = json_array();

    for (int axis = 0; axis < axes; axis++)
        json_array_append_new(place, json_real(image->affine[axis][3] +
                                               copysign(1, image->affine[axis][axis]) * mm[axis]));
    return place;
}

static json_t *describe_regions(const struct volume *image, const struct nema_regions *regions)
{
    json_t *spheres = json_array(), *circles = json_array(), *planes = json_array();

    for (int n = 0; n < NEMA_SPHERES; n++)
        json_array_append_new(spheres, describe_place(image, regions->spheres_mm[n], 3));
    for (int n = 0; n < NEMA_BACKGROUND_CIRCLES; n++)
        json_array_append_new(circles, describe_place(image, regions->background_mm[n], 2));
    for (int n = 0; n < NEMA_BACKGROUND_PLANES; n++)
        json_array_append_new(planes, json_integer(regions->background_planes[n]));
    return json_pack("{s:o, s:i, s:o, s:o, s:o, s:[i, i]}", "SpheresMM", spheres, "ColdSpheres",
                     regions->cold_spheres, "BackgroundMM", circles, "BackgroundPlanes", planes,
                     "LungMM", describe_place(image, regions->lung_mm, 2), "LungPlanes",
                     regions->lung_planes[0], regions->lung_planes[1]);
}

static json_t *describe_figures(const struct nema_figures *figures)
{
    json_t *spheres = json_array();

    for (int n = 0; n < NEMA_SPHERES; n++)
        json_array_append_new(
            spheres,
            json_pack("{s:i, s:o, s:o}", "DiameterMM", (int)nema_diameters_mm[n],
                      "ContrastRecovery", result_number(figures->contrast_recovery[n]),
                      "BackgroundVariability", result_number(figures->background_variability[n])));
    return json_pack("{s:o, s:o}", "Spheres", spheres, "LungResidual",
                     result_number(figures->lung_residual));
}

static void log_figures(const struct log *log, const struct nema_figures *figures)
{
    char recovery[128] = "", variability[128] = "";

    for (int n = 0; n < NEMA_SPHERES; n++) {
        text_append(recovery, sizeof recovery, " %.1f", 100 * figures->contrast_recovery[n]);
        text_append(variability, sizeof variability, " %.1f",
                    100 * figures->background_variability[n]);
    }
    log_info(log, "NEMA, 10 to 37 mm, in %%: contrast%s; background variability%s; lung %.1f",
             recovery, variability, 100 * figures->lung_residual);
}

int nema_report_add(const struct volume *image, double ratio, json_t *frames, json_t *details,
                    const struct log *log, struct diagnostics *diagnostics, struct error *err)
{
    struct nema_regions regions = {0};
    const char *missing = NULL;

    if (nema_find(image, ratio, &regions, &missing, err))
        return -1;
    if (missing) {
        diagnostics_add(diagnostics, DIAGNOSTIC_WARNING, "nema-not-found", "metrics.nema.ratio",
                        "there are no NEMA figures, because the image does not show %s", missing);
        return 0;
    }

    int status = json_object_set_new(details, "NEMARegions", describe_regions(image, &regions));
    for (int n = 0; n < image->frames; n++) {
        const struct nema_figures figures = nema_measure(image, n, &regions, ratio);

        status |= json_object_set_new(json_array_get(frames, (size_t)n), "NEMA",
                                      describe_figures(&figures));
        if (image->frames == 1)
            log_figures(log, &figures);
    }
    return status == 0 ? 0 : error_failure(err, "out of memory");
}
