#include "app/formats/dicom/stack.h"

#include "app/files/path.h"
#include "app/files/text.h"

#include <stdio.h>
#include <stdlib.h>

/* Headers round their numbers, some to a tenth of a millimetre. */
#define SAME_PLACE_MM 0.01
#define SAME_COSINE 1e-3
#define STRAY_STEPS 0.1

static void cross(const double a[3], const double b[3], double product[3])
{
    for (int axis = 0; axis < 3; axis++)
        product[axis] =
            a[(axis + 1) % 3] * b[(axis + 2) % 3] - a[(axis + 2) % 3] * b[(axis + 1) % 3];
}

static double dot(const double a[3], const double b[3])
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static const char *name(const struct dicom_slice *slice)
{
    return path_name(slice->image->path);
}

static int check_alike(const char *path, const struct dicom_slice *first,
                       const struct dicom_slice *slice, struct error *err)
{
    const struct toolkit_pixels *a = &first->image->pixels, *b = &slice->image->pixels;

    if (slice->image->unusable)
        return error_input(err, "%s is %s, which is not read; convert it to NIfTI",
                           slice->image->path, slice->image->unusable);
    if (!slice->is_placed)
        return error_input(err,
                           "%s does not say where it lies: it needs a position (0020,0032), an "
                           "orientation (0020,0037) and a pixel spacing (0028,0030)",
                           slice->image->path);
    for (int n = 0; n < 6; n++)
        if (fabs(slice->direction[n / 3][n % 3] - first->direction[n / 3][n % 3]) > SAME_COSINE)
            return error_input(err,
                               "%s has mixed orientations (0020,0037), as in %s and %s, so it is "
                               "no volume; keep the slices of one orientation",
                               path, name(first), name(slice));
    for (int axis = 0; axis < 2; axis++)
        if (a->columns != b->columns || a->rows != b->rows ||
            fabs(slice->spacing_mm[axis] / first->spacing_mm[axis] - 1) > 1e-3)
            return error_input(err,
                               "%s has slices of different sizes: %s has %d x %d pixels of %g x %g "
                               "mm, and %s has %d x %d of %g x %g mm",
                               path, name(first), a->columns, a->rows, first->spacing_mm[0],
                               first->spacing_mm[1], name(slice), b->columns, b->rows,
                               slice->spacing_mm[0], slice->spacing_mm[1]);
    return 0;
}

static double rise_mm(const struct dicom_slice *from, const struct dicom_slice *to,
                      const double normal[3])
{
    return dot(to->position_mm, normal) - dot(from->position_mm, normal);
}

static int by_height(const void *first, const void *second, void *normal)
{
    const double rise =
        rise_mm(*(struct dicom_slice *const *)second, *(struct dicom_slice *const *)first, normal);

    return (rise > 0) - (rise < 0);
}

static int by_pet_index(const void *first, const void *second)
{
    const int a = (*(struct dicom_slice *const *)first)->image->pet_index;
    const int b = (*(struct dicom_slice *const *)second)->image->pet_index;

    return (a > b) - (a < b);
}

static int refuse_repeat(const char *path, const struct dicom_slice *a, const struct dicom_slice *b,
                         struct error *err)
{
    char which[2 * NAME_MAX + 16] = "two of its frames";

    if (a->image != b->image)
        snprintf(which, sizeof which, "%.255s and %.255s", name(a), name(b));
    for (int n = 0; n < DICOM_MARKS; n++)
        if (a->marks[n] != b->marks[n])
            return error_input(err,
                               "%s holds several volumes: %s have the same position, and differ in "
                               "their %s; keep the files of one volume, or convert it to NIfTI",
                               path, which, dicom_mark_name(n));
    return error_input(err, "%s has a repeated position, in %s; remove the copies", path, which);
}

/* Only a dynamic PET series may have several slices in a place: as many in each. Returns how many,
 * with each place's slices in order of time, or -1. */
static int count_frames(const char *path, struct dicom_slice **slices, int count,
                        const double normal[3], struct error *err)
{
    int frames = 0;

    for (int first = 0, end = 1; first < count; first = end++) {
        while (end < count && rise_mm(slices[first], slices[end], normal) < SAME_PLACE_MM)
            end++;
        qsort(slices + first, (size_t)(end - first), sizeof(struct dicom_slice *), by_pet_index);
        for (int n = first + 1; n < end; n++)
            if (!slices[n]->image->facts.is_dynamic ||
                by_pet_index(slices + n - 1, slices + n) == 0)
                return refuse_repeat(path, slices[n - 1], slices[n], err);
        if (frames > 0 && end - first != frames)
            return error_input(err,
                               "%s has a gap: there are %d frames at the place of %s, and %d at "
                               "that of %s; copy the whole series",
                               path, frames, name(slices[0]), end - first, name(slices[first]));
        frames = end - first;
    }
    return frames;
}

static int refuse_steps(const char *path, struct dicom_slice *const *slices, int count, int frames,
                        const double normal[3], struct error *err)
{
    double least_mm = INFINITY, most_mm = 0;
    int widest = frames;

    for (int n = frames; n < count; n += frames) {
        const double step_mm = rise_mm(slices[n - frames], slices[n], normal);

        least_mm = fmin(least_mm, step_mm);
        widest = step_mm > most_mm ? n : widest;
        most_mm = fmax(most_mm, step_mm);
    }
    if (most_mm < 1.01 * least_mm)
        return error_input(err, "%s: its slices do not lie along a straight line", path);
    return error_input(err,
                       "%s has a gap or uneven steps: %s and %s are %.4g mm apart, and other "
                       "slices %.4g mm. Copy the whole series, or resample it to NIfTI",
                       path, name(slices[widest - frames]), name(slices[widest]), most_mm,
                       least_mm);
}

static bool are_even(struct dicom_slice *const *slices, int count, int frames,
                     const double step_mm[3])
{
    const double slack_mm = STRAY_STEPS * sqrt(dot(step_mm, step_mm));

    for (int n = 0; n < count; n++)
        for (int axis = 0, plane = n / frames; axis < 3; axis++)
            if (fabs(slices[n]->position_mm[axis] - slices[0]->position_mm[axis] -
                     plane * step_mm[axis]) > slack_mm)
                return false;
    return true;
}

int dicom_stack(const char *path, struct dicom_slice **slices, int count, struct volume *volume,
                struct error *err)
{
    double normal[3], step_mm[3];

    for (int n = 0; n < count; n++)
        if (check_alike(path, slices[0], slices[n], err))
            return -1;
    cross(slices[0]->direction[0], slices[0]->direction[1], normal);
    if (fabs(dot(normal, normal) - 1) > 0.02)
        return error_input(err,
                           "%s: its orientation (0020,0037) is not two perpendicular directions",
                           slices[0]->image->path);
    qsort_r(slices, (size_t)count, sizeof(struct dicom_slice *), by_height, normal);

    const int frames = count_frames(path, slices, count, normal, err);
    if (frames < 1)
        return -1;
    const struct dicom_slice *first = slices[0], *last = slices[count - 1];
    const int planes = count / frames;
    for (int axis = 0; axis < 3; axis++)
        step_mm[axis] = planes > 1
                            ? (last->position_mm[axis] - first->position_mm[axis]) / (planes - 1)
                            : normal[axis] * (first->thickness_mm > 0 ? first->thickness_mm : 1);
    if (planes > 1 && !are_even(slices, count, frames, step_mm))
        return refuse_steps(path, slices, count, frames, normal, err);

    for (int n = 0; n < count; n++)
        slices[n]->place = (int64_t)(n % frames) * planes + n / frames;
    for (int row = 0; row < 3; row++) {
        const double to_ras = row < 2 ? -1 : 1;
        const double lps[4] = {first->direction[0][row] * first->spacing_mm[0],
                               first->direction[1][row] * first->spacing_mm[1], step_mm[row],
                               first->position_mm[row]};

        for (int column = 0; column < 4; column++)
            volume->affine[row][column] = to_ras * lps[column] + 0.0; /* never -0 */
    }
    volume->position = first->image->facts.position;
    return volume_set_size(
        path, (int64_t[]){first->image->pixels.columns, first->image->pixels.rows, planes, frames},
        volume, err);
}

double dicom_stack_tilt_deg(const struct volume *volume)
{
    double edges[3][3], normal[3], aside[3];

    for (int n = 0; n < 9; n++)
        edges[n / 3][n % 3] = volume->affine[n % 3][n / 3];
    cross(edges[0], edges[1], normal);
    cross(normal, edges[2], aside);
    return atan2(sqrt(dot(aside, aside)), dot(normal, edges[2])) * 180 / M_PI;
}
