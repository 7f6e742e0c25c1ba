#include "app/formats/interfile/scan.h"

#include <string.h>

enum interfile_scan interfile_scan_kind(const struct interfile *header)
{
    if (!header)
        return INTERFILE_NO_SCAN;
    if (interfile_is(header, "data format", "CoincidenceList") ||
        interfile_has(header, "LM event and tag words format (bits)"))
        return INTERFILE_LISTMODE;
    if (interfile_is(header, "matrix axis label [1]", "tangential coordinate"))
        return INTERFILE_STIR_SINOGRAM;
    if (interfile_has(header, "axial compression") &&
        !interfile_is(header, "PET data type", "normalization|image"))
        return INTERFILE_SIEMENS_SINOGRAM;
    return INTERFILE_NO_SCAN;
}

/* The mMR lists prompts and randoms. The mCT lists the prompts of each TOF bin, and then those. */
int interfile_randoms_part(const struct interfile *header)
{
    char key[64];

    for (int part = 2; part <= SCAN_MAX_TOF_BINS + 1; part++) {
        snprintf(key, sizeof key, "scan data type description [%d]", part);
        if (!interfile_is(header, key, "prompts"))
            return interfile_is(header, key, "randoms|delayed*") ? part : 0;
    }
    return 0;
}

static int read_tof_bins(struct interfile *header, enum interfile_scan kind)
{
    /* Only STIR's fifth axis says that a single bin is a TOF bin. */
    if (kind == INTERFILE_STIR_SINOGRAM)
        return (int)interfile_integer(header, "matrix size [5]", 0, SCAN_MAX_TOF_BINS, 0);

    const char *key =
        interfile_has(header, "matrix size [4]") ? "matrix size [4]" : "number of TOF time bins";
    const int bins = (int)interfile_integer(header, key, 0, SCAN_MAX_TOF_BINS, 0);
    if (bins > 0 && bins % 2 == 0)
        interfile_set_error(header, "there are %d TOF bins; Siemens' order needs an odd number",
                            bins);
    return bins > 1 ? bins : 0;
}

/* Writers spell them in many ways, such as "measured attenuation correction" and "deadtime". */
static void read_applied_corrections(const struct interfile *header, struct scan_header *scan)
{
    static const char *const stems[CORRECTION_COUNT] = {
        [CORRECTION_NORMALISATION] = "norm", [CORRECTION_ATTENUATION] = "atten",
        [CORRECTION_RANDOMS] = "random",     [CORRECTION_SCATTER] = "scat",
        [CORRECTION_DECAY] = "decay",        [CORRECTION_DEAD_TIME] = "dead"};

    for (enum correction n = 0; n < CORRECTION_COUNT; n++)
        scan->applied[n] = strcasestr(interfile_text(header, "applied corrections"), stems[n]);
}

/* Simulations of 0.1, which wrote no end position, have a bed position of the wrong sign. */
static bool is_old_simulation(const struct probe *probe, const struct interfile *header)
{
    return !interfile_has(header, "end horizontal bed position (mm)") &&
           memmem(probe->file.bytes, (size_t)min_int64(probe->file.size, 256), INTERFILE_SIGNATURE,
                  strlen(INTERFILE_SIGNATURE));
}

int interfile_scan_open(const struct probe *probe, struct dataset *dataset, struct pool *pool,
                        struct error *err)
{
    const enum interfile_scan kind = interfile_scan_kind(probe->interfile);
    struct scan_header *scan = &dataset->header;

    if (interfile_open(probe, dataset, pool, err))
        return -1;
    struct interfile header = interfile_of(dataset, err);
    if (interfile_is(&header, "horizontal bed translation", "continuous*"))
        return interfile_refuse(&header, "continuous bed motion is not supported; only scans with "
                                         "fixed bed positions are");
    scan->tof.bins = read_tof_bins(&header, kind);
    interfile_read_scanner(&header, dataset, pool);
    interfile_read_acquisition(&header, &scan->acquisition);
    if (is_old_simulation(probe, &header))
        scan->acquisition.bed_position_mm = 0;
    for (int edge = 0; edge < 2; edge++)
        scan->scanner.energy_window_kev[edge] = scan->acquisition.energy_window_kev[edge];
    read_applied_corrections(&header, scan);
    scan->has_binning = true;
    scan->has_time_tags = kind == INTERFILE_LISTMODE;
    scan->has_randoms = kind == INTERFILE_SIEMENS_SINOGRAM && interfile_randoms_part(&header) > 0;
    return header.failed ? -1 : 0;
}

int interfile_scan_shape(const struct dataset *dataset, const struct scanner *scanner,
                         struct sinogram_shape *shape, struct error *err)
{
    struct interfile header = interfile_of(dataset, err);
    struct sinogram_storage storage;

    if (sinogram_storage_parse(&header, &dataset->header, scanner, &storage))
        return -1;
    *shape = storage.shape;
    return 0;
}
