"""Which instruction sets this processor and operating system can run."""

cimport cython


cdef extern from *:
    """
    #if defined(__GNUC__) && defined(__x86_64__)
    #define supports(feature) __builtin_cpu_supports(feature)  /* reads CPUID and XGETBV */
    #else
    #define supports(feature) 0
    #endif
    #define HAS_AVX2 (supports("avx2") && supports("fma") && supports("bmi2"))
    #define HAS_AVX512 (HAS_AVX2 && supports("avx512f") && supports("avx512dq") \
                        && supports("avx512vl") && supports("avx512bw"))
    """
    const bint HAS_AVX2
    const bint HAS_AVX512


@cython.binding(True)  # or Python would report a parameter named self
def supported_isas():
    """The usable instruction sets, slowest first."""
    usable = {"baseline": True, "avx2": HAS_AVX2, "avx512": HAS_AVX512}
    return [isa for isa in usable if usable[isa]]
