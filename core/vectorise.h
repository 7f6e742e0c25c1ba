/* Help for CPU loops that the compiler vectorises. */
#pragma once

#include "core/portable.h"

/* Compiles a function once for each vector width; the loader picks the widest that the CPU has. */
#if defined(__x86_64__) && defined(__linux__)
#define VECTOR_CLONES __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define VECTOR_CLONES
#endif

/* Gives each caller its own copy of a loop, without the branches that its constants decide. */
#ifdef __CUDACC__
#define SPECIALISED PORTABLE
#else
#define SPECIALISED static inline __attribute__((always_inline))
#endif
