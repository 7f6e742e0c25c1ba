#include "app/formats/siemens/mmr_normalisation.h"

#include "app/files/path.h"
#include "app/formats/interfile/interfile.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct component {
    const char *name;
    int size[2]; /* the fastest axis first; the second is 0 for a vector */
    float *values;
};

bool mmr_normalisation_named(const char *path)
{
    return path_ends_with(path, ".n.hdr") || path_ends_with(path, ".n");
}

static int read_component(struct interfile *header, const struct mapped_file *file, int part,
                          const struct component *component)
{
    const int64_t count = (int64_t)component->size[0] * max_int(component->size[1], 1);
    struct interfile_data data;
    int size[2] = {0, 0};
    char key[64];

    snprintf(key, sizeof key, "normalization component [%d]", part);
    if (!interfile_is(header, key, component->name))
        return interfile_refuse(header, "\"%s\" must be \"%s\", as in an mMR normalisation", key,
                                component->name);
    snprintf(key, sizeof key, "matrix size [%d]", part);
    interfile_list(header, key, component->size[1] ? 2 : 1, size);
    if (size[0] != component->size[0] || size[1] != component->size[1])
        return interfile_refuse(header,
                                "the size of \"%s\" is not the mMR's; for other scanners, give the "
                                "normalisation as a sinogram",
                                component->name);
    interfile_data(header, part, part == 1 ? 0 : -1, &data);
    if (header->failed || file_check_length(data.path, file->size, data.offset,
                                            (double)count * data.format.bytes, header->err))
        return -1;

    numbers_load(&data.format, file->bytes + data.offset, count, component->values);
    for (int64_t i = 0; i < count; i++)
        if (!isfinite(component->values[i]) || component->values[i] < 0)
            return error_input(header->err, "%s: value %lld of \"%s\" is %g", data.path,
                               (long long)i, component->name, component->values[i]);
    return 0;
}

/* The later components are not used, but a file that lacks them is damaged. */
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

int mmr_normalisation_read(const char *path, struct mmr_normalisation *normalisation,
                           struct error *err)
{
    const struct component components[] = {
        {"geometric effects",
         {MMR_TANGENTIAL_BINS, 2 * MMR_RINGS - 1},
         (float *)normalisation->geometry},
        {"crystal interference",
         {MMR_BLOCK_CRYSTALS, MMR_TANGENTIAL_BINS},
         (float *)normalisation->interference},
        {"crystal efficiencies",
         {MMR_CRYSTALS_PER_RING, MMR_RINGS},
         (float *)normalisation->crystals},
        {"axial effects", {MMR_SPAN11_PLANES, 0}, normalisation->axial},
    };
    struct interfile header;
    struct mapped_file file = {0};

    bool failed = interfile_read(path, &header, err) ||
                  interfile_map_data(&header, normalisation->data_path, &file);
    for (int part = 1; part <= COUNT_OF(components) && !failed; part++)
        failed = read_component(&header, &file, part, &components[part - 1]);
    failed = failed || check_last_component(&header, normalisation->data_path, file.size);
    file_unmap(&file);
    interfile_release(&header);
    return failed ? -1 : 0;
}
