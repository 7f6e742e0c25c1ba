/* The Siemens mMR's component normalisation. */
#include "app/formats/interfile/interfile.h"
#include "recon/corrections/component_efficiency.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    RINGS = 64,
    CRYSTALS_PER_RING = 504,
    BLOCK_CRYSTALS = 9,
    TANGENTIAL_BINS = 344,
    /* The axial component has a value for each plane of this binning. */
    SPAN = 11,
    MAX_RING_DIFFERENCE = 60,
    PLANES = 837,
};

/* The two outer rings of a block count a tenth less. The file's crystal efficiencies average 1 in
 * every ring, so these were fitted to the axial component of a real file. */
static const float ring_in_block[] = {0.894f, 1.030f, 1.019f, 1.057f,
                                      1.057f, 1.019f, 1.030f, 0.894f};

/* Siemens' quantification factor is for line integrals in units of about a bin. This length is the
 * one that NiftyPET fitted. */
static const double quantification_length_mm = 2.05;

struct component {
    const char *name;
    int size[2]; /* the fastest axis first; the second is 0 for a vector */
    const float **values;
    bool is_signed;
};

static int read_component(struct interfile *header, const struct mapped_file *file, int part,
                          const struct component *component, struct pool *pool)
{
    const int64_t count = (int64_t)component->size[0] * max_int(component->size[1], 1);
    struct interfile_data data;
    int size[2] = {0, 0};
    char key[64];

    snprintf(key, sizeof key, "normalization component [%d]", part);
    if (!interfile_is(header, key, component->name))
        return interfile_refuse(header,
                                "\"%s\" must be \"%s\", as in an mMR normalisation; for other "
                                "scanners, give the normalisation as a sinogram",
                                key, component->name);
    snprintf(key, sizeof key, "matrix size [%d]", part);
    interfile_integers(header, key, component->size[1] ? 2 : 1, size);
    if (size[0] != component->size[0] || size[1] != component->size[1])
        return interfile_refuse(header,
                                "the size of \"%s\" is not the mMR's; for other scanners, give the "
                                "normalisation as a sinogram",
                                component->name);
    interfile_data(header, part, part == 1 ? 0 : -1, &data);
    if (header->failed || file_check_length(data.path, file->size, data.offset,
                                            (double)count * data.format.bytes, header->err))
        return -1;

    float *values = pool_host(pool, count, sizeof *values, header->err);
    if (!values)
        return -1;
    *component->values = values;
    numbers_load(&data.format, file->bytes + data.offset, count, values);
    for (int64_t i = 0; i < count; i++)
        if (!isfinite(values[i]) || (values[i] < 0 && !component->is_signed))
            return error_input(header->err, "%s: value %lld of \"%s\" is %g", data.path,
                               (long long)i, component->name, values[i]);
    return 0;
}

/* The last components are not used, but a file that lacks them is damaged. */
static int check_last_component(struct interfile *header, const char *path, int64_t file_bytes)
{
    const int last = (int)interfile_integer(header, "number of normalization components", 0, 99, 0);
    char key[64];

    snprintf(key, sizeof key, "matrix size [%d]", last);
    const char *sizes = interfile_text(header, key);
    const double fastest = strtod(sizes + strspn(sizes, "{ "), NULL);
    const int64_t offset = interfile_data_offset(header, last, 0);
    const double bytes = fastest * interfile_size(header, "number of bytes per pixel");
    return header->failed ? -1 : file_check_length(path, file_bytes, offset, bytes, header->err);
}

static int read_normalisation(const struct dataset *dataset, struct pool *pool,
                              struct efficiency_components *out, struct error *err)
{
    const struct component components[] = {
        {"geometric effects", {TANGENTIAL_BINS, 2 * RINGS - 1}, &out->geometry, false},
        {"crystal interference", {BLOCK_CRYSTALS, TANGENTIAL_BINS}, &out->interference, false},
        {"crystal efficiencies", {CRYSTALS_PER_RING, RINGS}, &out->crystal, false},
        {"axial effects", {PLANES, 0}, &out->axial, false},
        {"paralyzing ring DT parameters", {RINGS, 0}, &out->dead_time_linear, true},
        {"non-paralyzing ring DT parameters", {RINGS, 0}, &out->dead_time_quadratic, true},
    };
    struct interfile header = interfile_of(dataset, err);
    struct mapped_file file = {0};
    char data_path[PATH_MAX];

    *out = (struct efficiency_components){.rings = RINGS,
                                          .crystals_per_ring = CRYSTALS_PER_RING,
                                          .tangential_bins = TANGENTIAL_BINS,
                                          .block_crystals = BLOCK_CRYSTALS,
                                          .span = SPAN,
                                          .max_ring_difference = MAX_RING_DIFFERENCE,
                                          .axial_planes = PLANES,
                                          .ring_in_block = ring_in_block,
                                          .block_rings = COUNT_OF(ring_in_block)};
    out->calibration =
        quantification_length_mm * interfile_number(&header, "scanner quantification factor*", 0);

    const bool has_dead_time =
        interfile_is(&header, "normalization component [5]", components[4].name) &&
        interfile_is(&header, "normalization component [6]", components[5].name);
    int status = interfile_map_data(&header, data_path, &file);
    for (int n = 0; n < (has_dead_time ? 6 : 4) && status == 0; n++)
        status = read_component(&header, &file, n + 1, &components[n], pool);
    if (status == 0)
        status = check_last_component(&header, data_path, file.size);
    file_unmap(&file);
    return status;
}

static bool recognises(const struct probe *probe)
{
    return probe->interfile && interfile_has(probe->interfile, "normalization component [1]");
}

const struct format mmr_normalisation_format = {
    .name = "Siemens mMR component normalisation",
    .content = CONTENT_NORMALISATION,
    .suffixes = {".n.hdr"},
    .recognises = recognises,
    .open = interfile_open,
    .read_normalisation = read_normalisation,
};
