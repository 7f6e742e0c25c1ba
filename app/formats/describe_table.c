#include "app/formats/describe_table.h"

#include "app/files/text.h"
#include "recon/corrections/pair_efficiency.h"

static void put_crystals(const struct fact_sink *sink, const struct scan_header *header)
{
    const struct scanner *scanner = &header->scanner;

    if (!header->has_scanner) {
        fact_put(sink, "geometry",
                 "not beside the data; set `scanner` to its .geom or .hscan file");
        return;
    }

    const struct table_box box = scanner_table_box(scanner);
    fact_put(sink, "geometry", "%d crystals within %.1f x %.1f x %.1f mm, about (%.1f, %.1f, %.1f)",
             scanner_crystals(scanner), 2 * box.half_mm[0], 2 * box.half_mm[1], 2 * box.half_mm[2],
             box.middle_mm[0], box.middle_mm[1], box.middle_mm[2]);
    fact_number(sink, "crystals", scanner_crystals(scanner));
    if (scanner->energy_window_kev[1] > 0)
        fact_put(sink, "energies", "%g to %g keV", scanner->energy_window_kev[0],
                 scanner->energy_window_kev[1]);
}

static void put_corrections(const struct fact_sink *sink, const struct dataset *dataset)
{
    const struct included_terms *own = &dataset->included;
    const struct pair_model *pairs = dataset->header.pairs;
    const bool has_modules = pairs && pairs->modules.places && pairs->is_normalisation;
    const bool held[] = {own->has_normalisation || has_modules, own->has_attenuation,
                         own->randoms != NULL, own->scatter != NULL};
    static const char *const names[] = {"normalisation", "attenuation", "randoms", "scatter"};
    char list[64] = "";

    for (int n = 0; n < COUNT_OF(names); n++)
        if (held[n])
            text_append(list, sizeof list, "%s%s", *list ? ", " : "", names[n]);
    fact_put(sink, "corrections", "%s", *list ? list : "none");
}

static void put_tof(const struct fact_sink *sink, const struct scan_header *header)
{
    const double bin_ps = header->tof.bin_mm / TOF_MM_PER_PS;
    const double fwhm_ps = header->tof.sigma_mm * FWHM_PER_SIGMA / TOF_MM_PER_PS;

    fact_number(sink, "tof_bins", header->tof.bins);
    if (header->crystals && header->crystals->tof_is_unusable)
        fact_put(sink, "TOF", "not used: its types of module differ in their windows");
    if (header->tof.bins == 0)
        return;
    fact_put(sink, "TOF", "%d bins of %.5g ps, resolution %.5g ps", header->tof.bins, bin_ps,
             fwhm_ps);
    fact_number(sink, "tof_bin_ps", bin_ps);
    fact_number(sink, "tof_fwhm_ps", fwhm_ps);
}

void describe_table(const struct fact_sink *sink, const struct dataset *dataset)
{
    const struct scan_header *header = &dataset->header;
    const struct module_efficiencies *modules = &header->pairs->modules;
    const double scale = header->pairs->scale;

    put_crystals(sink, header);
    if (modules->places) {
        fact_put(sink, "modules", "%d, with %lld detection bins", modules->modules,
                 (long long)modules->bins);
        fact_number(sink, "modules", modules->modules);
        fact_number(sink, "detection_bins", (double)modules->bins);
    }
    put_tof(sink, header);
    put_corrections(sink, dataset);
    if (scale > 0 && scale != 1) {
        fact_put(sink, "calibration", "the efficiencies are multiplied by %g", scale);
        fact_number(sink, "efficiency_scale", scale);
    }
}

int describe_table_part(const struct fact_sink *sink, const struct dataset *dataset,
                        struct pool *pool, struct error *err)
{
    if (dataset->content == CONTENT_SCANNER) {
        fact_put(sink, "scanner", "%s", dataset->header.scanner.name);
        put_crystals(sink, &dataset->header);
        return 0;
    }

    const char *data_path = dataset->files->next->path;
    put_corrections(sink, dataset);
    fact_put(sink, "data file", "%s%s", data_path, file_exists(data_path) ? "" : " (missing)");
    if (!file_exists(data_path))
        return 0;
    return dataset->format->read_pairs(dataset, SCANNER_MAX_TABLE_CRYSTALS, pool, NULL, err);
}
