#include "app/formats/format.h"

#include "app/files/path.h"
#include "app/formats/siemens/container.h"

#include <string.h>
#include <sys/stat.h>

extern const struct format petlink_format, stir_sinogram_format, siemens_sinogram_format,
    mmr_normalisation_format, interfile_image_format, npy_format, nifti_format, dicom_series_format;
extern const struct format petsird_format, castor_list_format, castor_histogram_format,
    castor_normalisation_format, castor_scanner_format;

/* Of several formats that recognise a file, the one with its suffix wins, or else the first. */
static const struct format *const formats[] = {
    &petlink_format,
    &stir_sinogram_format,
    &siemens_sinogram_format,
    &mmr_normalisation_format,
    &interfile_image_format,
    &npy_format,
    &nifti_format,
    &dicom_series_format,
    &petsird_format,
    &castor_list_format,
    &castor_histogram_format,
    &castor_normalisation_format,
    &castor_scanner_format,
};

/* What to tell the user about a file that no format recognises. */
static const struct {
    const char *suffixes[4], *advice;
} hints[] = {
    {{".s", ".l", ".n", ".v"}, "this is a data file; name its header (.hs, .hv or .hdr)"},
    {{".nii", ".nii.gz"}, "this is not a NIfTI file, or it is truncated or corrupt"},
    {{".npy"}, "this is not a .npy file, as numpy.save writes one"},
    {{".cdf", ".lut"}, "this is a data file of CASToR; name its header (.Cdh or .hscan)"},
    {{".cdh"}, "this is not a header of CASToR, which has the key \"Data filename\""},
    {{".petsird.gz", ".bin.gz", ".cdf.gz"}, "this is compressed; unpack it with gunzip"},
    {{".petsird"}, "this is not a PETSIRD file, which begins with \"yardl\""},
    {{".npz"}, "this is an archive; save the array alone, with numpy.save"},
    {{".dcm", ".ima"}, "this is not a DICOM file, or it is truncated or corrupt"},
    {{".bf"}, "this is a data file; name the .dcm file beside it"},
    {{".ptd"},
     "this .ptd file does not end in LARGE_PET_LM_RAWDATA: it is truncated, or is one of the "
     "parts (PETCT_SPL) that Siemens' tools must join first"},
    {{".blf", ".rdf"}, GE_RAW_ADVICE},
};

/* The same by a file's first bytes, which come before its name. */
static const struct {
    char start[6];
    const char *advice;
} foreign[] = {
    {"root",
     "this is a ROOT file; petrecon-convert gate FILE FOLDER turns GATE's coincidences into "
     "a scan and a config"},
    {"\x89HDF\r", "this is an HDF5 file, as GE's scanners write (RDF). " GE_RAW_ADVICE
                  ". Save other arrays as .npy or NIfTI"},
};

static bool has_suffix(const char *path, const char *const *suffixes, int count)
{
    for (int n = 0; n < count && suffixes[n]; n++)
        if (path_ends_with(path, suffixes[n]))
            return true;
    return false;
}

static bool is_named_like(const char *path, const struct format *format)
{
    return has_suffix(path, format->suffixes, COUNT_OF(format->suffixes));
}

static int refuse_unknown(const struct probe *probe, const struct error *not_interfile,
                          struct error *err)
{
    if (probe->interfile && interfile_is_spect(probe->interfile))
        return error_input(err, "%s holds SPECT projections, which petrecon does not reconstruct",
                           probe->path);
    if (probe->interfile)
        return error_input(err,
                           "%s: this header describes neither a PET sinogram (whose first axis is "
                           "the tangential coordinate), nor list mode, a normalisation or an image "
                           "(which has \"scaling factor (mm/pixel) [1]\")",
                           probe->path);
    for (int n = 0; n < COUNT_OF(foreign); n++) {
        const size_t length = sizeof foreign[n].start - 1;

        if (probe->file.size > (int64_t)length &&
            memcmp(probe->file.bytes, foreign[n].start, length) == 0)
            return error_input(err, "%s: %s", probe->path, foreign[n].advice);
    }
    for (int n = 0; n < COUNT_OF(hints); n++)
        if (has_suffix(probe->path, hints[n].suffixes, COUNT_OF(hints[n].suffixes)))
            return error_input(err, "%s: %s", probe->path, hints[n].advice);
    *err = *not_interfile;
    return error_context(err, "the file is neither NIfTI, DICOM, .npy nor an Interfile header");
}

/* Unmap the probe's file whether or not this succeeds. */
static const struct format *recognise(struct probe *probe, struct pool *pool, struct error *err)
{
    const struct format *found = NULL;
    struct error not_interfile = {0};
    struct stat status;

    probe->is_folder = stat(probe->path, &status) == 0 && S_ISDIR(status.st_mode);
    if (!probe->is_folder) {
        if (file_map(probe->path, &probe->file, err))
            return NULL;
        probe->interfile = interfile_parse(probe->path, &probe->file, pool, &not_interfile);
        if (!probe->interfile &&
            siemens_container_open(probe->path, &probe->file, &probe->interfile, pool, err))
            return NULL;
    }
    for (int n = 0; n < COUNT_OF(formats); n++)
        if ((!found || is_named_like(probe->path, formats[n])) && formats[n]->recognises(probe))
            found = formats[n];
    if (!found)
        refuse_unknown(probe, &not_interfile, err);
    return found;
}

bool path_holds(const char *path, unsigned content)
{
    struct probe probe = {.path = path};
    struct pool pool = {0};
    const struct format *format = recognise(&probe, &pool, &(struct error){0});

    file_unmap(&probe.file);
    pool_release(&pool);
    for (int n = 0; n < COUNT_OF(formats) && !format; n++)
        if (is_named_like(path, formats[n]))
            format = formats[n];
    return format && (format->content & content);
}

struct content_name {
    char text[192];
};

static struct content_name name_content(unsigned content)
{
    static const char *const names[] = {"list mode",
                                        "a sinogram",
                                        "a component normalisation",
                                        "a volume",
                                        "a value for each event",
                                        "a normalisation of crystal pairs",
                                        "a scanner"};
    struct content_name name = {""};
    char *end = name.text;

    for (int n = 0; n < COUNT_OF(names); n++)
        if (content & (1U << n))
            end = stpcpy(stpcpy(end, end > name.text ? " or " : ""), names[n]);
    return name;
}

int dataset_add_file(struct dataset *dataset, const char *path, struct pool *pool,
                     struct error *err)
{
    const size_t bytes = strlen(path) + 1;
    struct dataset_file **last = &dataset->files;

    while (*last)
        last = &(*last)->next;
    *last = pool_host(pool, 1, sizeof **last + bytes, err);
    if (!*last)
        return -1;
    memcpy((*last)->path, path, bytes);
    return 0;
}

static int open_probed(struct probe *probe, unsigned wanted, struct dataset *dataset,
                       struct pool *pool, struct error *err)
{
    const struct format *format = recognise(probe, pool, err);

    if (!format)
        return -1;
    if (probe->is_folder && !(format->content & wanted))
        return error_input(err, "%s is a folder; name the file that holds %s", probe->path,
                           name_content(wanted).text);
    if (!(format->content & wanted))
        return error_input(err, "%s: this is %s, where %s is needed", probe->path,
                           name_content(format->content).text, name_content(wanted).text);
    dataset->format = format;
    dataset->content = format->content & wanted;
    if (probe->is_folder)
        dataset->files = NULL; /* its format lists the files in it */
    if (format->open && format->open(probe, dataset, pool, err))
        return -1;
    dataset->header.has_events = dataset->content == CONTENT_EVENTS;
    return 0;
}

const struct dataset *dataset_open(const char *path, unsigned wanted, struct pool *pool,
                                   struct error *err)
{
    struct dataset *dataset = pool_host(pool, 1, sizeof *dataset, err);

    if (!dataset || dataset_add_file(dataset, path, pool, err))
        return NULL;
    dataset->path = dataset->files->path;

    struct probe probe = {.path = dataset->path};
    const int status = open_probed(&probe, wanted, dataset, pool, err);
    file_unmap(&probe.file);
    return status ? NULL : dataset;
}

int scan_header_read(const char *path, struct scan_header *header, struct error *err)
{
    struct pool pool = {0};
    const struct dataset *dataset = dataset_open(path, CONTENT_SCAN, &pool, err);

    if (dataset)
        *header = dataset->header;
    pool_release(&pool);
    return dataset ? 0 : -1;
}
