/* What nvcc declares and Clang's CUDA headers lack, for clang-tidy. */
__device__ void __stcs(float *address, float value); /* NOLINT(bugprone-reserved-identifier) */
