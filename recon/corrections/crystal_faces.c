#include "recon/corrections/crystal_faces.h"

#include "core/triple.h"

#include <stdlib.h>

enum {
    NEIGHBOURS = 24,
    SPANNING = 12, /* the nearest ones, of which each two may span the face */
};

/* Crystals are sorted along a skew direction, so that a search for neighbours can stop early. */
struct sorted_crystal {
    double along_mm;
    struct triple place_mm; /* from the scanner's middle */
    int crystal;
};

static int compare_along(const void *first, const void *second)
{
    const struct sorted_crystal *a = first, *b = second;

    return a->along_mm != b->along_mm ? (a->along_mm > b->along_mm) - (a->along_mm < b->along_mm)
                                      : a->crystal - b->crystal;
}

struct neighbours {
    struct triple offset_mm[NEIGHBOURS]; /* nearest first */
    double distance_mm[NEIGHBOURS];
    int count;
};

static void consider(struct neighbours *near, struct triple offset_mm)
{
    const double distance_mm = triple_length(offset_mm);
    int n = near->count;

    /* Some tables have a row for each energy window or layer, all in one place. */
    if (distance_mm < 0.01 || (n == NEIGHBOURS && distance_mm >= near->distance_mm[n - 1]))
        return;
    near->count = min_int(n + 1, NEIGHBOURS);
    for (n = near->count - 1; n > 0 && near->distance_mm[n - 1] > distance_mm; n--) {
        near->offset_mm[n] = near->offset_mm[n - 1];
        near->distance_mm[n] = near->distance_mm[n - 1];
    }
    near->offset_mm[n] = offset_mm;
    near->distance_mm[n] = distance_mm;
}

static struct neighbours find_neighbours(const struct sorted_crystal *all, int count, int own)
{
    struct neighbours near = {0};

    for (int step = 1, sides = 1; sides > 0; step++) {
        sides = 0;
        for (int other = own - step; other <= own + step; other += 2 * step) {
            if (other < 0 || other >= count ||
                (near.count == NEIGHBOURS &&
                 fabs(all[other].along_mm - all[own].along_mm) > near.distance_mm[NEIGHBOURS - 1]))
                continue;
            consider(&near, triple_add(all[other].place_mm, -1, all[own].place_mm));
            sides++;
        }
    }
    return near;
}

static bool is_in_plane(const struct neighbours *near, int n, struct triple normal)
{
    return fabs(triple_dot(normal, near->offset_mm[n])) < 0.05 * near->distance_mm[n];
}

static bool span_a_plane(const struct neighbours *near, int i, int j)
{
    return triple_length(triple_cross(near->offset_mm[i], near->offset_mm[j])) >
           0.5 * near->distance_mm[i] * near->distance_mm[j];
}

/* The normal of the plane that holds most neighbours; zeros if they all lie in a row. Layers make a
 * lattice in three dimensions, so a plane counts more the more it faces the middle. */
static struct triple best_plane(const struct neighbours *near, struct triple outward)
{
    struct triple best = {0};
    double best_score = 0;

    for (int i = 0; i < min_int(near->count, SPANNING); i++)
        for (int j = 0; j < i; j++) {
            if (!span_a_plane(near, i, j))
                continue;

            const struct triple cell = triple_cross(near->offset_mm[i], near->offset_mm[j]);
            const struct triple normal = triple_unit(cell);
            const double facing = fabs(triple_dot(normal, outward));
            double score = 0;
            for (int n = 0; n < near->count && facing > 0.05; n++)
                score += is_in_plane(near, n, normal) ? 0.1 + facing : 0;
            if (score > best_score) {
                best_score = score;
                best = normal;
            }
        }
    return best;
}

/* The step to a neighbour. On a curve, with one as far on the other side, it is the tangent. */
static struct triple lattice_step(const struct neighbours *near, int n)
{
    const struct triple step = near->offset_mm[n];

    for (int other = 0; other < near->count; other++)
        if (fabs(near->distance_mm[other] / near->distance_mm[n] - 1) < 1e-3 &&
            triple_dot(step, near->offset_mm[other]) < -0.9 * triple_dot(step, step)) {
            const struct triple tangent = triple_add(step, -1, near->offset_mm[other]);

            return triple_scale(tangent, triple_length(step) / triple_length(tangent));
        }
    return step;
}

static struct triple face_of(const struct neighbours *near, struct triple place_mm)
{
    const struct triple outward = triple_scale(place_mm, 1 / fmax(triple_length(place_mm), 1e-9));
    const struct triple plane = best_plane(near, outward);
    int first = -1;

    for (int n = 0; n < near->count && triple_length(plane) > 0; n++) {
        if (!is_in_plane(near, n, plane))
            continue;
        if (first < 0) {
            first = n;
        } else if (span_a_plane(near, first, n)) {
            const struct triple cell =
                triple_cross(lattice_step(near, first), lattice_step(near, n));

            return triple_scale(cell, copysign(1, triple_dot(cell, outward)));
        }
    }
    if (near->count == 0)
        return outward;

    /* A crystal of a single ring is taken to be as long as it is wide. */
    const struct triple row = lattice_step(near, 0);
    const struct triple normal =
        triple_add(outward, -triple_dot(outward, row) / triple_dot(row, row), row);
    return triple_scale(normal, triple_dot(row, row) / fmax(triple_length(normal), 1e-9));
}

static void store(struct triple face, float face_mm2[3])
{
    face_mm2[0] = (float)face.x;
    face_mm2[1] = (float)face.y;
    face_mm2[2] = (float)face.z;
}

static int find_in_table(const struct scanner *scanner, float (*face_mm2)[3], double *bore_mm,
                         struct error *err)
{
    const int count = scanner_crystals(scanner);
    const struct table_box box = scanner_table_box(scanner);
    const struct triple skew = {0.48, 0.6, 0.64};
    struct pool pool = {0};
    struct sorted_crystal *all = pool_host(&pool, count, sizeof *all, err);

    if (!all)
        return -1;
    for (int n = 0; n < count; n++) {
        const float *mm = scanner->table_mm[n];
        const struct triple place_mm = {mm[0] - box.middle_mm[0], mm[1] - box.middle_mm[1],
                                        mm[2] - box.middle_mm[2]};

        all[n] = (struct sorted_crystal){triple_dot(place_mm, skew), place_mm, n};
    }
    qsort(all, (size_t)count, sizeof *all, compare_along);
#pragma omp parallel for schedule(dynamic, 256)
    for (int n = 0; n < count; n++) {
        const struct neighbours near = find_neighbours(all, count, n);

        store(face_of(&near, all[n].place_mm), face_mm2[all[n].crystal]);
    }
    *bore_mm = 0;
    for (int n = 0; n < count; n++) {
        const float *stored = face_mm2[all[n].crystal];
        const struct triple face = {stored[0], stored[1], stored[2]};

        *bore_mm += 2 * triple_dot(face, all[n].place_mm) / fmax(triple_length(face), 1e-9) / count;
    }
    pool_release(&pool);
    return 0;
}

/* All crystals of rings have one size, so their area counts as 1. */
static void find_in_rings(const struct scanner *scanner, float (*face_mm2)[3])
{
    const int around = scanner->crystals_per_ring;
    const int flat = scanner->shape == SCANNER_POLYGON ? scanner_side_crystals(scanner) : 1;

    for (int position = 0; position < around; position++) {
        double first_mm[2], last_mm[2];

        scanner_position_mm(scanner, position - position % flat, first_mm);
        scanner_position_mm(scanner, position - position % flat + flat - 1, last_mm);

        const struct triple outward = {first_mm[0] + last_mm[0], first_mm[1] + last_mm[1], 0};
        for (int ring = 0; ring < scanner->rings; ring++)
            if (scanner_position_is_real(scanner, position) && scanner_ring_is_real(scanner, ring))
                store(triple_unit(outward), face_mm2[ring * around + position]);
    }
}

int crystal_faces_find(const struct scanner *scanner, struct pool *pool,
                       struct crystal_faces *faces, struct error *err)
{
    const int count = scanner_crystals(scanner);
    float(*face_mm2)[3] = pool_host(pool, count, sizeof *face_mm2, err);

    if (!face_mm2)
        return -1;
    *faces = (struct crystal_faces){(const float(*)[3])face_mm2, 1,
                                    2 * (scanner->radius_mm + scanner->depth_mm)};
    if (scanner->shape != SCANNER_TABLE) {
        find_in_rings(scanner, face_mm2);
        return 0;
    }
    if (find_in_table(scanner, face_mm2, &faces->bore_mm, err))
        return -1;
    faces->mean_area_mm2 = 0;
    for (int n = 0; n < count; n++)
        faces->mean_area_mm2 +=
            triple_length((struct triple){face_mm2[n][0], face_mm2[n][1], face_mm2[n][2]}) / count;
    return 0;
}
