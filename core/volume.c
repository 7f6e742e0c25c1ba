#include "core/volume.h"

#include "core/pool.h"

#include <stdlib.h>
#include <strings.h>

/* Far beyond any scanner, and well within the floats of a grid. */
#define MIN_VOXEL_MM 1e-6
#define MAX_DISTANCE_MM 1e7

static const char *const position_names[] = {"",     "HFS",  "HFP",  "FFS", "FFP",
                                             "HFDR", "HFDL", "FFDR", "FFDL"};

const char *patient_position_name(enum patient_position position)
{
    return position_names[position];
}

enum patient_position patient_position_of_name(const char *name)
{
    for (int position = POSITION_HFS; position < COUNT_OF(position_names); position++)
        if (strcasecmp(name, position_names[position]) == 0)
            return (enum patient_position)position;
    return POSITION_UNKNOWN;
}

double volume_voxel_mm(const struct volume *volume, int axis)
{
    return hypot(hypot(volume->affine[0][axis], volume->affine[1][axis]), volume->affine[2][axis]);
}

bool volume_has_place(const struct volume *volume)
{
    const double(*m)[4] = volume->affine;
    double determinant = 0, box = 1;
    bool sane = true;

    for (int axis = 0; axis < 3; axis++) {
        const int next = (axis + 1) % 3, last = (axis + 2) % 3;
        const double voxel_mm = volume_voxel_mm(volume, axis);

        determinant += m[0][axis] * (m[1][next] * m[2][last] - m[1][last] * m[2][next]);
        box *= voxel_mm;
        sane = sane && voxel_mm >= MIN_VOXEL_MM && voxel_mm <= MAX_DISTANCE_MM &&
               fabs(m[axis][3]) <= MAX_DISTANCE_MM;
    }
    return sane && fabs(determinant) > 1e-3 * box;
}

int volume_allocate(struct volume *volume, struct error *err)
{
    volume->values = reallocarray(NULL, (size_t)volume_voxels(volume),
                                  (size_t)volume->frames * sizeof *volume->values);
    if (!volume->values)
        return error_failure(err, "out of host memory for %d frame(s) of %d x %d x %d voxels",
                             volume->frames, volume->size[0], volume->size[1], volume->size[2]);
    pool_advise_huge_pages(volume->values,
                           (size_t)volume_voxels(volume) * (size_t)volume->frames * sizeof(float));
    return 0;
}

void volume_release(struct volume *volume)
{
    free(volume->values);
    volume->values = NULL;
}
