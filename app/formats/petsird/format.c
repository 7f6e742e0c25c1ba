/* PETSIRD, the list-mode format of the Emission Tomography Standardization Initiative. */
#include "app/formats/petsird/petsird.h"

#include <stdio.h>

static const char text_form[] = "{\"yardl\"";

static bool starts_with(const struct mapped_file *file, const char *text)
{
    return file->size >= (int64_t)strlen(text) && memcmp(file->bytes, text, strlen(text)) == 0;
}

static bool recognises(const struct probe *probe)
{
    return starts_with(&probe->file, YARDL_MAGIC) || starts_with(&probe->file, text_form);
}

static int read_header(const struct mapped_file *file, struct scan_header *header,
                       struct pool *pool, struct error *err)
{
    struct crystal_details *details = pool_host(pool, 1, sizeof *details, err);
    struct petsird *petsird = pool_host(pool, 1, sizeof *petsird, err);
    struct pair_model *pairs = pool_host(pool, 1, sizeof *pairs, err);

    if (!details || !petsird || !pairs || petsird_parse(file, pool, petsird, err))
        return -1;
    if (petsird_read_scanner(petsird, pool, &header->scanner, err) ||
        petsird_read_efficiencies(petsird, pool, pairs, err))
        return -1;
    petsird_read_exam(petsird, &header->acquisition);
    snprintf(header->system, sizeof header->system, "%s", header->scanner.name);
    header->has_scanner = header->has_binning = header->has_time_tags = true;
    header->tof = petsird->tof;
    /* The model lays down no axes. Its makers cite x right, y down and z into the gantry. */
    details->frame = FRAME_RIGHT_HANDED;
    details->tof_is_unusable = petsird->has_tof_bins && petsird->tof.bins == 0;
    header->crystals = details;
    header->pairs = pairs;
    return 0;
}

static int open_file(const struct probe *probe, struct dataset *dataset, struct pool *pool,
                     struct error *err)
{
    if (starts_with(&probe->file, text_form))
        return error_input(err,
                           "%s: PETSIRD as NDJSON is not read; copy it to the binary form with the "
                           "petsird package's NDJsonPETSIRDReader and BinaryPETSIRDWriter",
                           probe->path);
    if (read_header(&probe->file, &dataset->header, pool, err))
        return error_context(err, "%s", probe->path);
    return 0;
}

const struct format petsird_format = {
    .name = "PETSIRD list mode",
    .content = CONTENT_EVENTS,
    .suffixes = {".petsird"},
    .recognises = recognises,
    .open = open_file,
    .open_events = petsird_open_events,
};
