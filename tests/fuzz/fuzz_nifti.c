/* The input is a NIfTI file, plain or gzipped. */
#include "app/formats/volume.h"
#include "core/placement.h"
#include "tests/fuzz/scratch.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct volume volume;
    struct error err = {0};

    if (!accepted(volume_read(scratch_save("v.nii", bytes, size), &volume, &err), &err))
        return 0;
    const struct placed_volume placed = placement_locate(&(struct placement){0}, &volume, true);
    float *image = malloc((size_t)grid_voxels(&placed.grid) * sizeof *image);

    require(image);
    for (int axis = 0; axis < 3; axis++)
        require(placed.grid.voxel_mm[axis] > 0 && isfinite(placed.grid.origin_mm[axis]));
    placement_to_image(&placed, &volume, volume.frames - 1, image);
    free(image);
    volume_release(&volume);
    return 0;
}
