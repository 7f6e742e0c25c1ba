/* A program written for parallelproj 1.x. Exits with 0 if its line integrals are right. */
#include <parallelproj_cuda.h>
#include <stdio.h>

int main(void)
{
    const int size[3] = {2, 1, 2};
    const float image[4] = {1, 2, 3, 4}, origin[3] = {0, 0, 0}, voxel_size[3] = {2, 2, 4};
    const float starts[6] = {-9, 0, 0, 2, 0, -9}, ends[6] = {9, 0, 0, 2, 0, 9};
    float values[2];
    float **images = copy_float_array_to_all_devices(image, 4);

    joseph3d_fwd_cuda(starts, ends, images, origin, voxel_size, values, 2, size, 64);
    free_float_array_on_all_devices(images);
    printf("%g and %g on %d devices\n", values[0], values[1], get_cuda_device_count());
    return values[0] == 2 * (1 + 3) && values[1] == 4 * (3 + 4) ? 0 : 1;
}
