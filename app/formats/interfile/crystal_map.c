/* Scanners whose rings are alike, but whose crystals lie anywhere in a ring. */
#include "app/files/path.h"
#include "app/formats/interfile/scanner_keys.h"
#include "app/formats/table.h"

/* Maps are written with two or three decimals. */
static const double tolerance_mm = 0.02;

/* A row holds a ring, a detector, perhaps a layer, and x, y and z. */
static int place_rows(const struct table *rows, const struct scanner *s, float (*table_mm)[3],
                      struct error *err)
{
    for (int n = 0; n < scanner_crystals(s); n++)
        table_mm[n][0] = NAN;
    for (int64_t n = 0; n < rows->rows; n++) {
        const double *row = rows->values + n * rows->columns;
        const bool fits = row[0] >= 0 && row[0] < s->rings && row[1] >= 0 &&
                          row[1] < s->crystals_per_ring && (rows->columns == 5 || row[2] == 0);
        float *xyz_mm = fits ? table_mm[(int)row[0] * s->crystals_per_ring + (int)row[1]] : NULL;

        if (!xyz_mm || !isnan(xyz_mm[0]))
            return error_input(err,
                               "ring %g, detector %g is listed twice, or is not in a single layer "
                               "of %d rings of %d, counted from 0",
                               row[0], row[1], s->rings, s->crystals_per_ring);
        for (int axis = 0; axis < 3; axis++)
            xyz_mm[axis] = (float)row[rows->columns - 3 + axis];
    }
    return 0;
}

/* A sinogram's lines are all the combinations of a chord and a pair of rings. */
static int check_rings_are_alike(const struct scanner *s, struct error *err)
{
    const int count = s->crystals_per_ring;

    for (int n = 0; n < scanner_crystals(s); n++) {
        const float *own = s->table_mm[n], *first_ring = s->table_mm[n % count];
        const double across_mm = hypotf(own[0] - first_ring[0], own[1] - first_ring[1]);

        if (!(fmax(across_mm, fabsf(own[2] - s->table_mm[n - n % count][2])) <= tolerance_mm))
            return error_input(err,
                               "ring %d, detector %d is out of line: a sinogram needs flat rings "
                               "that differ only in z. For any other shape, give the counts as "
                               "events.npy and the x, y and z as scanner.crystals",
                               n / count, n % count);
    }
    return 0;
}

static int read_file(const char *path, struct scanner *s, struct pool *pool, struct error *err)
{
    struct table rows;

    if (table_read(path, 0, pool, &rows, err))
        return -1;
    if ((rows.columns != 5 && rows.columns != 6) || rows.rows != scanner_crystals(s))
        return error_input(
            err,
            "%s has %lld rows of %d numbers; it needs one for each of %d rings of %d "
            "detectors, with the ring, the detector, perhaps the layer, x, y and z",
            path, (long long)rows.rows, rows.columns, s->rings, s->crystals_per_ring);
    float(*table_mm)[3] = pool_host(pool, rows.rows, sizeof *table_mm, err);
    s->table_mm = (const float(*)[3])table_mm;
    if (!table_mm)
        return -1;
    if (place_rows(&rows, s, table_mm, err) || check_rings_are_alike(s, err))
        return error_context(err, "%s", path);
    return 0;
}

static int read_keys(struct interfile *header, struct scanner *s, struct pool *pool)
{
    const int count = s->crystals_per_ring;
    double *x_mm = pool_host(pool, 2 * count + s->rings, sizeof *x_mm, header->err);

    if (!x_mm)
        return -1;
    double *y_mm = x_mm + count, *z_mm = y_mm + count;
    interfile_numbers(header, KEY_CRYSTAL_X, count, x_mm);
    interfile_numbers(header, KEY_CRYSTAL_Y, count, y_mm);
    interfile_numbers(header, KEY_RING_Z, s->rings, z_mm);
    float(*table_mm)[3] =
        header->failed ? NULL : pool_host(pool, scanner_crystals(s), sizeof *table_mm, header->err);
    if (!table_mm)
        return -1;
    for (int n = 0; n < scanner_crystals(s); n++) {
        table_mm[n][0] = (float)x_mm[n % count];
        table_mm[n][1] = (float)y_mm[n % count];
        table_mm[n][2] = (float)z_mm[n / count];
    }
    s->table_mm = (const float(*)[3])table_mm;
    return 0;
}

/* STIR lets the header's radius and ring distance contradict the map. They set the default grid. */
static void measure(struct scanner *s)
{
    double radius_mm = INFINITY, pitch_mm = s->rings > 1 ? INFINITY : s->ring_pitch_mm;

    for (int n = 0; n < s->crystals_per_ring; n++)
        radius_mm = fmin(radius_mm, hypotf(s->table_mm[n][0], s->table_mm[n][1]));
    for (int ring = 1; ring < s->rings; ring++)
        pitch_mm =
            fmin(pitch_mm, fabs(scanner_ring_z_mm(s, ring) - scanner_ring_z_mm(s, ring - 1)));
    s->radius_mm = round((radius_mm - s->depth_mm) * 1e3) / 1e3;
    s->ring_pitch_mm = round(pitch_mm * 1e3) / 1e3;
}

void crystal_map_read(struct interfile *header, struct dataset *dataset, struct pool *pool)
{
    const char *name = interfile_text(header, "name of crystal map");
    struct scanner *s = &dataset->header.scanner;
    char path[PATH_MAX];

    if (!*name && !interfile_has(header, KEY_CRYSTAL_X))
        interfile_set_error(header, "the Generic geometry needs the key \"Name of crystal map\"");
    if (header->failed)
        return;
    if (!*name) {
        header->failed = read_keys(header, s, pool);
    } else if (path_beside(header->path, name, path, header->err) ||
               read_file(path, s, pool, header->err) ||
               dataset_add_file(dataset, path, pool, header->err)) {
        error_add_context(header->err, "%s: Name of crystal map", header->path);
        header->failed = true;
    }
    if (header->failed)
        return;
    s->shape = SCANNER_MAPPED;
    measure(s);
}
