/* The few compiler hints and helper macros that the sources share. */
#ifndef BASE_COMPILER_H
#define BASE_COMPILER_H

#define LIKELY(x) __builtin_expect(!!(x), 1)
#define UNLIKELY(x) __builtin_expect(!!(x), 0)
/* Without optimisation, inlined calls share no stack slots, and one frame could outgrow a thread's stack. */
#ifdef __OPTIMIZE__
#define ALWAYS_INLINE inline __attribute__((always_inline))
#else
#define ALWAYS_INLINE inline
#endif
#define NEVER_INLINE __attribute__((noinline))
#define COLD __attribute__((cold))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* A hot function may have a second version, compiled for newer processors and chosen at run time. */
#if defined(__x86_64__)
#define FOR_NEWER_CPU __attribute__((target("avx2,bmi,bmi2")))
#define CPU_IS_NEWER()                                                                                       \
    (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2"))
/* Newer still: they can pick any of 128 bytes for each byte of a vector. */
#define FOR_BYTE_VECTORS __attribute__((target("avx512bw,avx512vbmi")))
#define CPU_HAS_BYTE_VECTORS()                                                                               \
    (CPU_IS_NEWER() && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vbmi"))
#else
#define CPU_HAS_BYTE_VECTORS() 0
#define FOR_NEWER_CPU
#define CPU_IS_NEWER() 0
#endif

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b))) /* Negative, zero or positive, as qsort() expects. */

#endif
