/* The CUDA interface of parallelproj 1.x, served by petrecon.
 *
 * The work is split over all visible GPUs, or over the comma-separated devices in the environment
 * variable PETRECON_PARALLELPROJ_DEVICES, such as "0,2" or "cpu". These signatures cannot report a
 * failure, so one prints its cause and ends the program with status 1.
 *
 * `images` lists one device array for each device, with voxel (x, y, z) at
 * (x * size[1] + y) * size[2] + z. Every other array is on the host. `origin` is the centre of
 * voxel (0, 0, 0); `starts` and `ends` hold x, y and z for each line. All lengths share one unit.
 *
 * Forward projection overwrites `values`. Back projection adds each device's share of the lines to
 * that device's image. `block_threads` is ignored.
 *
 * TOF bin b is centred offset + b * bin_width from a line's middle, towards its end point. A
 * sinogram holds `bins` values for each line, bins fastest, starting with b = -(bins / 2).
 * `sigma` and `offset` have a value for each line if their flag is 1, and else a single one. */
#ifndef PETRECON_PARALLELPROJ_CUDA_H
#define PETRECON_PARALLELPROJ_CUDA_H

#ifdef __cplusplus
extern "C" {
#endif

int get_cuda_device_count(void);

/* Makes such a list of `count` floats on each device. */
float **copy_float_array_to_all_devices(const float *host, long long count);
/* Frees the arrays and the list, which copy_float_array_to_all_devices must have made. */
void free_float_array_on_all_devices(float **arrays);
/* Adds the other devices' arrays to the first one's. */
void sum_float_arrays_on_first_device(float **arrays, long long count);
void get_float_array_from_device(float **arrays, long long count, int device, float *host);

void joseph3d_fwd_cuda(const float *starts, const float *ends, float **images, const float *origin,
                       const float *voxel_size, float *values, long long lines, const int *size,
                       int block_threads);
void joseph3d_back_cuda(const float *starts, const float *ends, float **images, const float *origin,
                        const float *voxel_size, const float *values, long long lines,
                        const int *size, int block_threads);

void joseph3d_fwd_tof_sino_cuda(const float *starts, const float *ends, float **images,
                                const float *origin, const float *voxel_size, float *values,
                                long long lines, const int *size, float bin_width,
                                const float *sigma, const float *offset, float sigmas, short bins,
                                unsigned char sigma_per_line, unsigned char offset_per_line,
                                int block_threads);
void joseph3d_back_tof_sino_cuda(const float *starts, const float *ends, float **images,
                                 const float *origin, const float *voxel_size, const float *values,
                                 long long lines, const int *size, float bin_width,
                                 const float *sigma, const float *offset, float sigmas, short bins,
                                 unsigned char sigma_per_line, unsigned char offset_per_line,
                                 int block_threads);

void joseph3d_fwd_tof_lm_cuda(const float *starts, const float *ends, float **images,
                              const float *origin, const float *voxel_size, float *values,
                              long long lines, const int *size, float bin_width, const float *sigma,
                              const float *offset, float sigmas, const short *bin,
                              unsigned char sigma_per_line, unsigned char offset_per_line,
                              int block_threads);
void joseph3d_back_tof_lm_cuda(const float *starts, const float *ends, float **images,
                               const float *origin, const float *voxel_size, const float *values,
                               long long lines, const int *size, float bin_width,
                               const float *sigma, const float *offset, float sigmas,
                               const short *bin, unsigned char sigma_per_line,
                               unsigned char offset_per_line, int block_threads);

#ifdef __cplusplus
}
#endif

#endif
