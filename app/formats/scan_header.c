#include "app/formats/scan_header.h"

#include "app/files/path.h"
#include "app/formats/interfile/acquisition.h"
#include "app/formats/interfile/scanner.h"

static int read_format(struct interfile *header, struct scan_header *scan)
{
    if (interfile_is(header, "data format", "CoincidenceList") ||
        interfile_has(header, "LM event and tag words format (bits)"))
        scan->format = SCAN_PETLINK;
    else if (interfile_is(header, "matrix axis label [1]", "tangential coordinate"))
        scan->format = SCAN_STIR_SINOGRAM;
    else if (interfile_has(header, "axial compression") &&
             !interfile_is(header, "PET data type", "normalization"))
        scan->format = SCAN_SIEMENS_SINOGRAM;
    else
        return interfile_refuse(header, "this header describes neither a PET sinogram (whose first "
                                        "axis is the tangential coordinate) nor list mode");
    return 0;
}

static int read_tof_bins(struct interfile *header, enum scan_format format)
{
    const char *key = format == SCAN_STIR_SINOGRAM               ? "matrix size [5]"
                      : interfile_has(header, "matrix size [4]") ? "matrix size [4]"
                                                                 : "number of TOF time bins";
    const int bins = (int)interfile_integer(header, key, 0, SCAN_MAX_TOF_BINS, 0);

    if (format != SCAN_STIR_SINOGRAM && bins > 0 && bins % 2 == 0)
        interfile_set_error(header, "there are %d TOF bins; Siemens' order needs an odd number",
                            bins);
    /* Only a fifth axis says that a single bin is a TOF bin. */
    return bins > 1 || format == SCAN_STIR_SINOGRAM ? bins : 0;
}

int scan_header_parse(struct interfile *header, struct scan_header *scan)
{
    *scan = (struct scan_header){0};
    if (read_format(header, scan))
        return -1;
    if (interfile_is(header, "horizontal bed translation", "continuous*"))
        return interfile_refuse(header, "continuous bed motion is not supported; only scans with "
                                        "fixed bed positions are");
    interfile_data_path(header, scan->data_path);
    scan->tof.bins = read_tof_bins(header, scan->format);
    interfile_read_scanner(header, scan);
    interfile_read_acquisition(header, &scan->acquisition);
    for (int edge = 0; edge < 2; edge++)
        scan->scanner.energy_window_kev[edge] = scan->acquisition.energy_window_kev[edge];
    scan->has_randoms = scan->format == SCAN_SIEMENS_SINOGRAM &&
                        interfile_is(header, "scan data type description [2]", "randoms|delayed*");
    return header->failed ? -1 : 0;
}

int scan_header_read(const char *path, struct scan_header *header, struct error *err)
{
    struct interfile text;

    if (path_ends_with(path, ".npy")) {
        *header = (struct scan_header){.format = SCAN_NPY_EVENTS};
        return path_beside("", path, header->data_path, err);
    }
    if (path_ends_with(path, ".npz"))
        return error_input(err, "%s is an archive; save the events alone, with numpy.save", path);
    const bool failed = interfile_read(path, &text, err) || scan_header_parse(&text, header);
    interfile_release(&text);
    return failed ? -1 : 0;
}
