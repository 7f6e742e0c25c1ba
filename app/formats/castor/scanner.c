/* CASToR's scanners: sectors of nested blocks (.geom), or a table of crystals (.hscan and .lut). */
#include "app/files/path.h"
#include "app/files/text.h"
#include "app/formats/castor/castor.h"

#include <stdio.h>
#include <strings.h>

enum {
    MAX_LAYERS = 16,
    MAX_SHIFTS = 1024,
    LEVELS = 4, /* crystals, submodules, modules and sectors */
};

static const struct castor_range count_range = {1, CASTOR_MAX_CRYSTALS, true};
static const struct castor_range size_range = {0, 1e4, false};
static const struct castor_range signed_range = {-1e4, 1e4, false};

struct building {
    struct castor_keys keys;
    int layers, crystals;
    double depth_mm[MAX_LAYERS], interaction_mm[MAX_LAYERS];
    float (*table_mm)[3], (*normal)[3];
};

/* How crystals nest across a sector, or along it. */
struct nesting {
    double size_mm[MAX_LAYERS];
    double count[LEVELS][MAX_LAYERS], gap_mm[LEVELS][MAX_LAYERS];
};

static void read_nesting(struct building *b, bool axial, struct nesting *nesting)
{
    static const char *const levels[LEVELS] = {"crystal", "submodule", "module", "rsector"};
    const char *direction = axial ? "axial" : "transaxial";
    char key[64];

    castor_numbers(&b->keys, axial ? "crystals size axial" : "crystals size trans", CASTOR_REQUIRED,
                   size_range, b->layers, nesting->size_mm);
    for (int level = 0; level < LEVELS; level++) {
        snprintf(key, sizeof key, "number of %ss %s", levels[level], direction);
        castor_numbers(&b->keys, key, level == 0 ? CASTOR_REQUIRED : 1, count_range, b->layers,
                       nesting->count[level]);
        snprintf(key, sizeof key, "%s gap %s", levels[level], direction);
        castor_numbers(&b->keys, key, 0, signed_range, b->layers, nesting->gap_mm[level]);
    }
}

static double nested_count(const struct nesting *nesting, int layer)
{
    double count = 1;

    for (int level = 0; level < LEVELS; level++)
        count *= nesting->count[level][layer];
    return count;
}

/* From the middle of the whole. Gaps are from edge to edge. */
static double nested_place_mm(const struct nesting *nesting, int layer, int index)
{
    double size_mm = nesting->size_mm[layer], place_mm = 0;

    for (int level = 0; level < LEVELS; level++) {
        const int count = (int)nesting->count[level][layer];
        const double gap_mm = nesting->gap_mm[level][layer], pitch_mm = size_mm + gap_mm;

        place_mm += (index % count - (count - 1) / 2.0) * pitch_mm;
        index /= count;
        size_mm = count * pitch_mm - gap_mm;
    }
    return place_mm;
}

struct sectors {
    struct nesting across, along;
    double count[MAX_LAYERS], radius_mm[MAX_LAYERS], first_deg[MAX_LAYERS], span_deg[MAX_LAYERS];
    double shift_mm[MAX_SHIFTS];
    int shifts, turn; /* 1 for clockwise, or -1 */
};

static int read_sectors(struct building *b, struct sectors *s)
{
    struct castor_keys *keys = &b->keys;
    const char *direction = castor_find(keys, "rotation direction");

    read_nesting(b, false, &s->across);
    read_nesting(b, true, &s->along);
    castor_numbers(keys, "number of rsectors", CASTOR_REQUIRED, count_range, b->layers, s->count);
    castor_numbers(keys, "scanner radius", CASTOR_REQUIRED, size_range, b->layers, s->radius_mm);
    castor_numbers(keys, "rsectors first angle", 0, signed_range, b->layers, s->first_deg);
    castor_numbers(keys, "rsectors angular span", 360, signed_range, b->layers, s->span_deg);
    s->shifts = (int)castor_number(keys, "rsectors nbZShift", 0,
                                   (struct castor_range){0, MAX_SHIFTS, true});
    if (s->shifts > 0)
        castor_numbers(keys, "rsectors ZShift", CASTOR_REQUIRED, signed_range, s->shifts,
                       s->shift_mm);
    if (keys->failed)
        return -1;
    s->turn = direction && strcasecmp(direction, "CCW") == 0 ? -1 : 1;
    if (direction && s->turn == 1 && strcasecmp(direction, "CW") != 0)
        return error_input(keys->err, "%s: \"rotation direction\" must be CW or CCW", keys->path);

    double crystals = 0;
    for (int layer = 0; layer < b->layers; layer++)
        crystals +=
            s->count[layer] * nested_count(&s->across, layer) * nested_count(&s->along, layer);
    if (crystals != b->crystals)
        return error_input(keys->err,
                           "%s: its sectors hold %.0f crystals, but \"number of elements\" is %d",
                           keys->path, crystals, b->crystals);
    return 0;
}

/* Within a layer, crystals are numbered ring by ring. Returns the next layer's first. */
static int place_layer(const struct building *b, const struct sectors *s, int layer, int crystal)
{
    const int across = (int)nested_count(&s->across, layer), sectors = (int)s->count[layer];
    const int rings = (int)nested_count(&s->along, layer);
    const double radius_mm = s->radius_mm[layer] + b->interaction_mm[layer];

    for (int n = 0; n < rings * sectors * across; n++, crystal++) {
        const int sector = n / across % sectors, ring = n / across / sectors;
        const double angle_rad =
            (s->first_deg[layer] + sector * s->span_deg[layer] / sectors) * M_PI / 180;
        const double sine = sin(angle_rad), cosine = cos(angle_rad);
        const double across_mm = nested_place_mm(&s->across, layer, n % across);

        b->table_mm[crystal][0] = (float)(s->turn * (radius_mm * sine + across_mm * cosine));
        b->table_mm[crystal][1] = (float)(radius_mm * cosine - across_mm * sine);
        b->table_mm[crystal][2] = (float)(nested_place_mm(&s->along, layer, ring) +
                                          s->shift_mm[sector % max_int(1, s->shifts)]);
        b->normal[crystal][0] = (float)(s->turn * sine);
        b->normal[crystal][1] = (float)cosine;
    }
    return crystal;
}

static int allocate(struct building *b, struct pool *pool)
{
    b->table_mm = pool_host(pool, b->crystals, sizeof *b->table_mm, b->keys.err);
    b->normal = pool_host(pool, b->crystals, sizeof *b->normal, b->keys.err);
    return b->table_mm && b->normal ? 0 : -1;
}

static int build_from_sectors(struct building *b, struct pool *pool)
{
    struct sectors sectors = {0};

    if (read_sectors(b, &sectors) || allocate(b, pool))
        return -1;
    for (int layer = 0, crystal = 0; layer < b->layers; layer++)
        crystal = place_layer(b, &sectors, layer, crystal);
    return 0;
}

/* A row is a crystal's centre and its outward normal, in floats or in doubles. */
static int copy_table(struct building *b, const char *path, const struct mapped_file *file,
                      const double *in_layer, struct pool *pool)
{
    const int real_bytes = file->size == 48 * (int64_t)b->crystals ? 8 : 4;
    const struct castor_records rows = {.real_bytes = real_bytes};

    if (file->size != (int64_t)b->crystals * 6 * real_bytes)
        return error_input(b->keys.err,
                           "%s holds %lld bytes, but %d crystals need %lld: it is cut short, or "
                           "belongs to another scanner",
                           path, (long long)file->size, b->crystals, 24LL * b->crystals);
    if (allocate(b, pool))
        return -1;
    for (int layer = 0, crystal = 0; layer < b->layers; layer++)
        for (int n = 0; n < 3 * (int)in_layer[layer]; n++, crystal += n % 3 == 0) {
            const uint8_t *row = file->bytes + (int64_t)crystal * 6 * real_bytes;
            const double centre_mm = castor_real(&rows, row, n % 3 * real_bytes, 0);
            const double normal = castor_real(&rows, row, (3 + n % 3) * real_bytes, 0);

            if (!(fabs(centre_mm) <= SCANNER_MAX_REACH_MM && fabs(normal) <= 1.01))
                return error_input(b->keys.err,
                                   "%s is damaged: crystal %d has no sound place and direction",
                                   path, crystal);
            b->normal[crystal][n % 3] = (float)normal;
            b->table_mm[crystal][n % 3] =
                (float)(centre_mm + normal * (b->interaction_mm[layer] - b->depth_mm[layer] / 2));
        }
    return 0;
}

static int build_from_table(struct building *b, struct dataset *dataset, struct pool *pool)
{
    struct error *err = b->keys.err;
    double in_layer[MAX_LAYERS], total = 0;
    struct mapped_file file = {0};
    char path[PATH_MAX];

    castor_numbers(&b->keys, "number of crystals in layer", CASTOR_REQUIRED, count_range, b->layers,
                   in_layer);
    if (b->keys.failed)
        return -1;
    for (int layer = 0; layer < b->layers; layer++)
        total += in_layer[layer];
    if (total != b->crystals)
        return error_input(err,
                           "%s: its layers hold %.0f crystals, but \"number of elements\" is %d",
                           b->keys.path, total, b->crystals);
    if (path_with_suffix(b->keys.path, path_ends_with(b->keys.path, ".ghscan") ? ".glut" : ".lut",
                         path, err) ||
        dataset_add_file(dataset, path, pool, err) || file_map(path, &file, err))
        return -1;

    const int status = copy_table(b, path, &file, in_layer, pool);
    file_unmap(&file);
    return status;
}

/* The image that the file suggests, if it states all of it. */
static void read_grid(struct castor_keys *keys, struct crystal_details *details)
{
    const struct castor_range voxels_range = {0, 1 << 16, true};
    const double across = castor_number(keys, "voxels number transaxial", 0, voxels_range);
    const double along = castor_number(keys, "voxels number axial", 0, voxels_range);
    const double width_mm = castor_number(keys, "field of view transaxial", 0, size_range);
    const double length_mm = castor_number(keys, "field of view axial", 0, size_range);

    for (int axis = 0; axis < 3 && across * along * width_mm * length_mm > 0; axis++)
        details->voxel_mm[axis] = axis < 2 ? width_mm / across : length_mm / along;
    details->radius_mm = width_mm / 2;
}

static int read_common(struct building *b, struct crystal_details *details)
{
    struct castor_keys *keys = &b->keys;
    const char *modality = castor_text(keys, "modality");

    if (!keys->failed && strcasecmp(modality, "PET") != 0)
        return error_input(keys->err, "%s describes a scanner that is not PET", keys->path);
    b->layers = (int)castor_number(keys, "number of layers", CASTOR_REQUIRED,
                                   (struct castor_range){1, MAX_LAYERS, true});
    b->crystals = (int)castor_number(keys, "number of elements", CASTOR_REQUIRED, count_range);
    castor_numbers(keys, "crystals size depth", CASTOR_REQUIRED, size_range, b->layers,
                   b->depth_mm);
    castor_numbers(keys, "mean depth of interaction", -1, signed_range, b->layers,
                   b->interaction_mm);
    for (int layer = 0; layer < b->layers; layer++)
        if (b->interaction_mm[layer] < 0)
            b->interaction_mm[layer] = b->depth_mm[layer] / 2;
    details->min_angle_deg =
        castor_number(keys, "min angle difference", 0, (struct castor_range){0, 180, false});
    read_grid(keys, details);
    return keys->failed ? -1 : 0;
}

int castor_read_scanner(const char *path, struct dataset *dataset, struct pool *pool,
                        struct error *err)
{
    struct scan_header *header = &dataset->header;
    struct crystal_details *details = pool_host(pool, 1, sizeof *details, err);
    struct building b = {0};
    struct mapped_file file = {0};

    if (!details || file_map(path, &file, err))
        return -1;

    const int status = castor_keys_parse(path, &file, pool, &b.keys, err);
    file_unmap(&file);
    if (status || read_common(&b, details))
        return -1;

    const bool is_table = path_ends_with(path, "hscan") ||
                          (!path_ends_with(path, ".geom") && !castor_find(&b.keys, "rsectors"));
    if (is_table ? build_from_table(&b, dataset, pool) : build_from_sectors(&b, pool))
        return -1;

    const char *name = castor_find(&b.keys, "scanner name");
    details->frame = FRAME_CASTOR;
    details->normal = (const float(*)[3])b.normal;
    header->crystals = details;
    header->has_scanner = true;
    header->scanner = scanner_of_table((const float(*)[3])b.table_mm, b.crystals);
    text_copy_printable(header->scanner.name, sizeof header->scanner.name,
                        name ? name : path_name(path));
    return scanner_check(&header->scanner, err) ? error_context(err, "%s", path) : 0;
}

static bool recognises(const struct probe *probe)
{
    return castor_has_keys(&probe->file, (const char *[]){"modality", "number of elements", NULL});
}

static int open_scanner(const struct probe *probe, struct dataset *dataset, struct pool *pool,
                        struct error *err)
{
    return castor_read_scanner(probe->path, dataset, pool, err);
}

const struct format castor_scanner_format = {
    .name = "CASToR scanner",
    .content = CONTENT_SCANNER,
    .suffixes = {".geom", ".hscan"},
    .recognises = recognises,
    .open = open_scanner,
};
